//! The server as a value.

use std::net::SocketAddr;

use band_mcp_engine::{Engine, RoomId};
use band_mcp_transport::{Access, HttpServer};

use crate::Endpoint;

/// A running MCP server. Dropping it stops it, in the background.
#[derive(Debug)]
#[must_use = "the server stops when it is dropped"]
pub struct LocalServer {
    pub(crate) http: HttpServer,
    pub(crate) engine: Engine,
    /// The scheme, host and port by which clients reach it.
    pub(crate) origin: String,
}

impl LocalServer {
    /// The address that it listens on.
    pub fn address(&self) -> SocketAddr {
        self.http.address()
    }

    /// The endpoint that all rooms share. Every tool but the mounted ones asks for `chat_id` there.
    pub fn endpoint(&self) -> Endpoint {
        self.endpoint_for(self.http.access())
    }

    /// An endpoint that is pinned to `room`, with a token that is good for no other.
    /// A room that is open already keeps its endpoint.
    pub fn open_room(&self, room: &RoomId) -> Endpoint {
        self.endpoint_for(self.http.open_room(room))
    }

    /// Like [`open_room`](Self::open_room), with `engine` in place of the server's own, such as one that
    /// has an [extension](Engine::with_extension).
    pub fn open_room_with(&self, room: &RoomId, engine: &Engine) -> Endpoint {
        Endpoint::new(engine, &self.origin, self.http.open_room_with(room, engine))
    }

    /// Revokes the room's token, ends its streams and forgets it. Its calls in flight get the grace
    /// period. Returns whether it was open.
    pub fn close_room(&self, room: &RoomId) -> bool {
        self.http.close_room(room)
    }

    /// Stops the server and frees its port. Waits and idle streams end at once; calls in flight get the
    /// grace period, and are then cut off. It may be called more than once, also at the same time.
    pub async fn shutdown(&self) {
        self.http.shutdown().await;
    }

    fn endpoint_for(&self, access: Access) -> Endpoint {
        Endpoint::new(&self.engine, &self.origin, access)
    }
}
