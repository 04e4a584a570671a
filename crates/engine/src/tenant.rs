//! Who calls, on a server that many share.

use std::{
    fmt,
    hash::{Hash, Hasher},
    sync::Arc,
};

use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};

/// Whoever brings one credential to a server that many share. Cheap to clone.
///
/// The engine keeps the queues, limits and activity of tenants apart, and leaves the credential to the
/// [resolver](crate::Resolver::resolve_for). A tenant displays as the first 16 hex digits of its
/// credential's SHA-256.
///
/// ```
/// assert_eq!(band_mcp_engine::Tenant::new("abc").to_string(), "ba7816bf8f01cfea");
/// ```
#[derive(derive_more::Debug, Clone)]
#[debug("Tenant({self})")]
pub struct Tenant(Arc<Inner>);

struct Inner {
    digest: [u8; 32],
    credential: SecretString,
}

impl Tenant {
    /// The tenant that `credential` stands for. Nothing has checked it.
    pub fn new(credential: &str) -> Self {
        let digest = Sha256::digest(credential).into();
        Self(Arc::new(Inner { digest, credential: credential.into() }))
    }

    /// The secret that it brought.
    pub fn credential(&self) -> &str {
        self.0.credential.expose_secret()
    }

    /// The span in which work for it is logged. Its level keeps it on whatever the log shows.
    pub fn span(&self) -> tracing::Span {
        tracing::error_span!("key", tenant = %self)
    }
}

impl PartialEq for Tenant {
    fn eq(&self, other: &Self) -> bool {
        self.0.digest == other.0.digest
    }
}

impl Eq for Tenant {}

impl Hash for Tenant {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.digest.hash(state);
    }
}

impl fmt::Display for Tenant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(&self.0.digest[..8]))
    }
}
