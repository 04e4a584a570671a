//! One endpoint of a server: an engine handle, its token and its sessions.

use std::sync::Arc;

use band_mcp_engine::{Engine, RoomId};
use band_mcp_sanitize::Secret;
use dashmap::DashMap;
use rmcp::{
    model::ClientJsonRpcMessage,
    transport::{
        StreamableHttpServerConfig, StreamableHttpService,
        streamable_http_server::session::never::NeverSessionManager,
    },
};
use tokio::sync::mpsc;
use uuid::Uuid;

use super::access::Access;
use crate::{handler::Handler, lifetime::Lifetime, wire::MAX_REQUEST_BYTES};

pub(super) struct Endpoint {
    pub(super) access: Access,
    pub(super) handler: Handler,
    pub(super) streamable: Streamable,
    /// Each endpoint has its own legacy sessions, so that no other endpoint's token can reach them.
    pub(super) sessions: DashMap<Uuid, Session>,
    /// Keeps the token out of what the process sends to Band, and out of its log.
    _hidden_token: Option<Secret>,
}

pub(super) type Streamable = StreamableHttpService<Handler, NeverSessionManager>;

#[derive(Clone)]
pub(super) struct Session {
    /// It knows the key and the pin of the stream.
    pub(super) engine: Engine,
    pub(super) inbox: mpsc::Sender<ClientJsonRpcMessage>,
}

impl Endpoint {
    pub(super) fn root(engine: Engine, lifetime: Lifetime, access: Access) -> Arc<Self> {
        Self::new(Handler::new(engine, lifetime), access)
    }

    /// An endpoint below this root, with the tools of `engine` pinned to `room`.
    pub(super) fn for_room(&self, room: &RoomId, engine: &Engine) -> Arc<Self> {
        let handler = Handler::new(engine.pinned(room.clone()), self.handler.lifetime.child());
        Self::new(handler, self.access.for_room(room))
    }

    /// A handler like the endpoint's own, for the engine of one request.
    pub(super) fn handler_with(&self, engine: Engine) -> Handler {
        Handler::new(engine, self.handler.lifetime.clone())
    }

    fn new(handler: Handler, access: Access) -> Arc<Self> {
        let streamable = streamable(handler.clone());
        Arc::new(Self {
            _hidden_token: access.token().map(Secret::new),
            sessions: DashMap::with_shard_amount(2),
            access,
            handler,
            streamable,
        })
    }
}

pub(super) fn streamable(handler: Handler) -> Streamable {
    // The guard checks Host and Origin, for the legacy routes too.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(MAX_REQUEST_BYTES)
        .disable_allowed_hosts()
        .disable_allowed_origins();
    StreamableHttpService::new(move || Ok(handler.clone()), Arc::default(), config)
}
