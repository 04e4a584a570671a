//! Band's socket: Phoenix Channels over a WebSocket. `api::push` says what goes out on it.

mod channels;
mod connection;
mod handshake;

pub(crate) use self::handshake::upgrade;

pub(crate) const PATH: &str = "/api/v1/socket/websocket";
