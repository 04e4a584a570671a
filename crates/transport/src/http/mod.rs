//! The HTTP server that both front doors share.

mod accept;
mod access;
mod allow;
mod answer;
mod config;
mod connection;
mod endpoint;
mod guard;
mod keys;
mod path_tokens;
mod refusal;
mod routes;
mod socket;
mod sse;
mod state;
mod streamable;
mod usage;

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
};

use band_mcp_engine::{Engine, RoomId};
use dashmap::DashMap;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

pub use self::{access::Access, allow::InvalidPattern, config::HttpConfig};
use self::{endpoint::Endpoint, state::ServerState, usage::Capacity};
use crate::{lifetime::Lifetime, streams::Streams};

/// A running HTTP server. Dropping it starts a [shutdown](Self::shutdown) in the background.
///
/// | Route | Serves |
/// | --- | --- |
/// | `/mcp` | Streamable HTTP, without sessions |
/// | `/sse`, `/messages/` | The legacy transport |
/// | `/rooms/{room}/…` | The same three, for an [open room](Self::open_room) |
/// | `/healthz`, `/readyz` | Probes, unguarded |
/// | `/metrics` | What [`HttpConfig::metrics`] renders |
#[derive(derive_more::Debug)]
#[debug("HttpServer {{ address: {address:?}, .. }}")]
pub struct HttpServer {
    state: Arc<ServerState>,
    address: SocketAddr,
    stopped: CancellationToken,
}

impl HttpServer {
    /// Serves `engine` on `listener`, on the current runtime.
    ///
    /// # Errors
    /// If the listener cannot tell its address.
    ///
    /// # Panics
    /// Outside a tokio runtime.
    pub fn start(engine: Engine, listener: TcpListener, config: HttpConfig) -> io::Result<Self> {
        let address = listener.local_addr()?;
        let HttpConfig { token, tokens_in_paths, allowed, keys, metrics, grace, setting_names } =
            config;
        let capacity = Capacity::of_process();
        let lifetime =
            Lifetime { streams: Streams::within(capacity.limit), ..Lifetime::new(grace) };
        let state = Arc::new(ServerState {
            allowed: allowed.bound_to(address.ip(), token.is_some()),
            root: Endpoint::root(engine, lifetime, Access::root(token, tokens_in_paths)),
            rooms: DashMap::new(),
            keys,
            capacity: capacity.into(),
            metrics,
            setting_names,
        });
        let stopped = CancellationToken::new();
        accept::spawn(listener, &state, stopped.clone());
        Ok(Self { state, address, stopped })
    }

    /// The address that the server listens on.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The endpoint for clients that are not pinned to a room.
    pub fn access(&self) -> Access {
        self.state.root.access.clone()
    }

    /// An endpoint that is pinned to `room`, with a new token that is good for nothing else.
    /// A room that is open already keeps its token.
    pub fn open_room(&self, room: &RoomId) -> Access {
        self.open_room_with(room, self.state.engine())
    }

    /// Like [`open_room`](Self::open_room), with `engine` in place of the server's own.
    pub fn open_room_with(&self, room: &RoomId, engine: &Engine) -> Access {
        self.state.open_room(room, engine).access.clone()
    }

    /// Revokes the room's token and ends its streams; its calls in flight get the grace period.
    /// Returns whether it was open.
    pub fn close_room(&self, room: &RoomId) -> bool {
        let closed = self.state.rooms.remove(room);
        closed.inspect(|(_, endpoint)| endpoint.handler.lifetime.closing.cancel()).is_some()
    }

    /// Frees the port, ends waits and idle streams, and gives calls in flight the grace period.
    /// It may be called more than once, also at the same time.
    pub async fn shutdown(&self) {
        let lifetime = self.state.lifetime();
        lifetime.closing.cancel();
        // The serving task has a timeout of its own, but its runtime may have stopped running it.
        let bound = lifetime.grace.saturating_add(2 * accept::FLUSH_TIME);
        let _ = tokio::time::timeout(bound, self.stopped.cancelled()).await;
    }
}

impl Drop for HttpServer {
    fn drop(&mut self) {
        self.state.lifetime().closing.cancel();
    }
}

/// The start of the URLs by which this machine reaches a server at `address`, such as `http://127.0.0.1:8000`.
pub fn local_origin(address: SocketAddr) -> String {
    let host: IpAddr = match address.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
        bound => bound,
    };
    format!("http://{}", SocketAddr::new(host, address.port()))
}
