//! The path and the token of an endpoint.

use secrecy::{ExposeSecret, SecretString};
use subtle::ConstantTimeEq;
use uuid::Uuid;

/// Where a client connects, and the token that it needs there.
#[derive(Debug, Clone)]
pub struct Access {
    pub(super) prefix: String,
    pub(super) token: Option<SecretString>,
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

/// A token of 122 bits from the operating system's generator.
pub(super) fn random_token() -> SecretString {
    Uuid::new_v4().simple().to_string().into()
}
