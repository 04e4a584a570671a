//! Band's socket: Phoenix Channels over a WebSocket. `api::push` says what goes out on it.

mod channels;
mod connection;
mod handshake;
mod registry;
mod topic;

pub(crate) use self::{
    handshake::upgrade,
    registry::{SocketId, Sockets},
    topic::Topic,
};

pub(crate) const PATH: &str = "/api/v1/socket/websocket";
