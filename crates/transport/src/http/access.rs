//! The path and the token of an endpoint.

use band_mcp_engine::RoomId;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::{ExposeSecret, SecretString};
use subtle::ConstantTimeEq;
use uuid::Uuid;

use super::path_tokens;

const PATH_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

/// Where a client connects, and the token that it needs there.
#[derive(Debug, Clone)]
pub struct Access {
    /// Empty for the root endpoint.
    room_prefix: String,
    token: Option<SecretString>,
    is_token_in_path: bool,
}

impl Access {
    pub(super) fn root(token: Option<SecretString>, is_token_in_path: bool) -> Self {
        Self { room_prefix: String::new(), token, is_token_in_path }
    }

    /// The access to `room`, on the server whose root has this one.
    pub(super) fn for_room(&self, room: &RoomId) -> Self {
        let segment = utf8_percent_encode(room.as_str(), PATH_SEGMENT);
        // Clients remove `.` and `..` from a path, even escaped. The added space is trimmed on reading.
        let padding = if matches!(room.as_str(), "." | "..") { "%20" } else { "" };
        let derived = self.path_token().and_then(|token| path_tokens::derive(token, room));
        Self {
            room_prefix: format!("/rooms/{segment}{padding}"),
            is_token_in_path: derived.is_some(),
            token: Some(derived.unwrap_or_else(random_token)),
        }
    }

    /// The token, if the path holds it.
    pub(super) fn path_token(&self) -> Option<&str> {
        self.token().filter(|_| self.is_token_in_path)
    }

    /// What each of the endpoint's paths starts with.
    pub(super) fn prefix(&self) -> String {
        let Some(token) = self.path_token() else { return self.room_prefix.clone() };
        format!("/token/{}{}", utf8_percent_encode(token, PATH_SEGMENT), self.room_prefix)
    }

    /// Like [`prefix`](Self::prefix), but a client that came by `path` without a token is shown none.
    pub(super) fn prefix_for(&self, path: &str) -> String {
        if path.starts_with("/token/") { self.prefix() } else { self.room_prefix.clone() }
    }

    /// The path of streamable HTTP.
    pub fn path(&self) -> String {
        format!("{}/mcp", self.prefix())
    }

    /// The path of the legacy event stream.
    pub fn sse_path(&self) -> String {
        format!("{}/sse", self.prefix())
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

/// A token of 122 bits from the operating system's generator.
pub(super) fn random_token() -> SecretString {
    Uuid::new_v4().simple().to_string().into()
}
