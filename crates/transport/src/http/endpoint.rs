//! One endpoint of a server: an engine handle, its token and its sessions.

use std::sync::Arc;

use band_mcp_engine::{Engine, RoomId};
use dashmap::DashMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rmcp::{
    model::ClientJsonRpcMessage,
    transport::{
        StreamableHttpServerConfig, StreamableHttpService,
        streamable_http_server::session::never::NeverSessionManager,
    },
};
use secrecy::SecretString;
use tokio::sync::mpsc;
use uuid::Uuid;

use super::access::{Access, random_token};
use crate::{
    handler::{Handler, Lifetime},
    wire::MAX_REQUEST_BYTES,
};

const PATH_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

pub(super) struct Endpoint {
    pub(super) access: Access,
    pub(super) handler: Handler,
    pub(super) streamable: StreamableHttpService<Handler, NeverSessionManager>,
    /// Each endpoint has its own legacy sessions, so that no other endpoint's token can reach them.
    pub(super) sessions: DashMap<Uuid, mpsc::Sender<ClientJsonRpcMessage>>,
}

impl Endpoint {
    pub(super) fn root(
        engine: Engine,
        lifetime: Lifetime,
        token: Option<SecretString>,
    ) -> Arc<Self> {
        Self::new(Handler::new(engine, lifetime), Access { prefix: String::new(), token })
    }

    pub(super) fn for_room(engine: &Engine, lifetime: &Lifetime, room: &RoomId) -> Arc<Self> {
        let segment = utf8_percent_encode(room.as_str(), PATH_SEGMENT);
        // Clients remove `.` and `..` from a path, even escaped. The added space is trimmed on reading.
        let padding = if matches!(room.as_str(), "." | "..") { "%20" } else { "" };
        let prefix = format!("/rooms/{segment}{padding}");
        let handler = Handler::new(engine.pinned(room.clone()), lifetime.child());
        Self::new(handler, Access { prefix, token: Some(random_token()) })
    }

    fn new(handler: Handler, access: Access) -> Arc<Self> {
        // The guard checks Host and Origin, for the legacy routes too.
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .with_max_request_body_bytes(MAX_REQUEST_BYTES)
            .disable_allowed_hosts()
            .disable_allowed_origins();
        let cloned = handler.clone();
        let streamable =
            StreamableHttpService::new(move || Ok(cloned.clone()), Arc::default(), config);
        Arc::new(Self { access, handler, streamable, sessions: DashMap::with_shard_amount(2) })
    }
}
