//! One way into a server: an engine handle, the token that opens it, and its sessions.

use std::sync::Arc;

use band_mcp_engine::{Engine, RoomId};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::{ExposeSecret, SecretString};
use subtle::ConstantTimeEq;
use uuid::Uuid;

use super::{sse, streamable};
use crate::handler::{Handler, Lifetime};

const PATH_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

pub(super) struct Door {
    pub(super) access: Access,
    pub(super) handler: Handler,
    pub(super) streamable: streamable::Service,
    /// Kept by the door, so that no other door's token can reach them.
    pub(super) sessions: sse::Sessions,
}

/// Where a client connects, and the token that it needs there.
#[derive(Debug, Clone)]
pub struct Access {
    pub(super) prefix: String,
    token: Option<SecretString>,
}

impl Access {
    /// The path of streamable HTTP.
    pub fn path(&self) -> String {
        format!("{}/mcp", self.prefix)
    }

    /// The path of the legacy event stream.
    pub fn sse_path(&self) -> String {
        format!("{}/sse", self.prefix)
    }

    /// The bearer token, if one is asked for.
    pub fn token(&self) -> Option<&str> {
        self.token.as_ref().map(ExposeSecret::expose_secret)
    }

    pub(super) fn admits(&self, offered: Option<&[u8]>) -> bool {
        self.token().is_none_or(|token| {
            offered.is_some_and(|offered| token.as_bytes().ct_eq(offered).into())
        })
    }
}

impl Door {
    pub(super) fn front(
        engine: Engine,
        lifetime: Lifetime,
        token: Option<SecretString>,
    ) -> Arc<Self> {
        Self::new(Handler::new(engine, lifetime), Access { prefix: String::new(), token })
    }

    pub(super) fn to_room(engine: &Engine, lifetime: &Lifetime, room: &RoomId) -> Arc<Self> {
        let segment = utf8_percent_encode(room.as_str(), PATH_SEGMENT);
        // Clients resolve these two away, escaped or not. A room's id is read without its spaces.
        let padding = if matches!(room.as_str(), "." | "..") { "%20" } else { "" };
        let prefix = format!("/rooms/{segment}{padding}");
        let handler = Handler::new(engine.pinned(room.clone()), lifetime.child());
        Self::new(handler, Access { prefix, token: Some(random_token()) })
    }

    fn new(handler: Handler, access: Access) -> Arc<Self> {
        let streamable = streamable::service(handler.clone());
        Arc::new(Self {
            access,
            handler,
            streamable,
            sessions: sse::Sessions::with_shard_amount(2),
        })
    }
}

/// 122 bits from the operating system's generator.
pub(super) fn random_token() -> SecretString {
    Uuid::new_v4().simple().to_string().into()
}
