//! The key, and the room, that a request brings to a server that many share.

use std::sync::Once;

use band_mcp_engine::{Engine, RoomId, Tenant};
use http::{HeaderMap, HeaderName, StatusCode};

use super::refusal::Refusal;

const KEY: HeaderName = HeaderName::from_static("x-api-key");
const ROOM: HeaderName = HeaderName::from_static("x-band-room-id");
const MAX_KEY_BYTES: usize = 1024;

const NO_KEY: Refusal = Refusal::new(
    StatusCode::UNAUTHORIZED,
    "This server has no key of its own. Send your Band key with every request, in one `X-API-Key` header.",
)
.with_challenge("ApiKey");
const BAD_ROOM: Refusal = Refusal::new(
    StatusCode::BAD_REQUEST,
    "Send at most one `X-Band-Room-Id`, with a room's id: ASCII letters, digits, `_` and `-`.",
);

pub(super) enum Keys {
    /// The server acts with its own, and warns once if a client expects otherwise.
    Own(Once),
    PerRequest,
}

impl Keys {
    /// The handle that serves a request with these headers, if it is not `engine` itself.
    pub(super) fn engine_for(
        &self,
        engine: &Engine,
        headers: &HeaderMap,
    ) -> Result<Option<Engine>, Refusal> {
        if let Self::Own(warning) = self {
            if headers.contains_key(KEY) || headers.contains_key(ROOM) {
                warning.call_once(|| {
                    tracing::warn!(
                        "A client sends X-API-Key or X-Band-Room-Id. Both are ignored, since this server \
                         takes no key per request: every call acts with the server's own key"
                    );
                });
            }
            return Ok(None);
        }
        let is_key = |key: &&str| {
            (1..=MAX_KEY_BYTES).contains(&key.len()) && key.bytes().all(|it| it.is_ascii_graphic())
        };
        let key = only_value(headers, KEY).filter(is_key).ok_or(NO_KEY)?;
        let engine = engine.for_tenant(Tenant::new(key));
        if engine.pin().is_some() || !headers.contains_key(ROOM) {
            return Ok(Some(engine));
        }
        let is_id =
            |room: &&str| room.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it));
        let room =
            only_value(headers, ROOM).filter(is_id).and_then(|room| room.parse::<RoomId>().ok());
        Ok(Some(engine.pinned(room.ok_or(BAD_ROOM)?)))
    }
}

/// Of two values, a proxy might have checked one while we used the other.
fn only_value(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    let mut values = headers.get_all(name).into_iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}
