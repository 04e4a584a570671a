//! The settings of an HTTP server.

use std::{sync::Once, time::Duration};

use secrecy::SecretString;

use super::{
    access::random_token,
    allow::{Allowed, InvalidPattern},
    keys::Keys,
};

pub(super) type Metrics = Box<dyn Fn() -> String + Send + Sync>;

/// The settings of an [`HttpServer`](super::HttpServer). By default it asks for a new, random token.
///
/// Loopback names are always allowed as `Host` and `Origin`. A server bound beyond loopback also takes
/// any IP address as `Host` and, if it has a token and no [hosts](Self::allow_host) are listed, any name.
#[derive(derive_more::Debug)]
#[debug("HttpConfig {{ allowed: {allowed:?}, .. }}")]
#[must_use]
pub struct HttpConfig {
    pub(super) token: Option<SecretString>,
    pub(super) tokens_in_paths: bool,
    pub(super) allowed: Allowed,
    pub(super) keys: Keys,
    pub(super) metrics: Option<Metrics>,
    pub(super) grace: Duration,
    pub(super) setting_names: SettingNames,
}

#[derive(Default)]
pub(super) struct SettingNames {
    pub(super) token: Option<&'static str>,
    pub(super) hosts: Option<&'static str>,
    pub(super) origins: Option<&'static str>,
    pub(super) token_hint: Option<String>,
}

impl Default for HttpConfig {
    fn default() -> Self {
        Self {
            token: Some(random_token()),
            tokens_in_paths: false,
            allowed: Allowed::default(),
            keys: Keys::Own(Once::new()),
            metrics: None,
            grace: crate::GRACE,
            setting_names: SettingNames::default(),
        }
    }
}

impl HttpConfig {
    /// Asks clients for this bearer token, or for none.
    pub fn token(mut self, token: Option<&str>) -> Self {
        self.token = token.map(Into::into);
        self
    }

    /// Starts each endpoint's path with `/token/<its token>`, for clients that send no header.
    ///
    /// A room's token is then the HMAC-SHA-256 of its id under the server's token, in lower-case hex,
    /// and the room opens when that is first used. So whoever holds the server's token can make a
    /// room's URL without asking, and closing a room ends its streams but revokes nothing.
    pub fn tokens_in_paths(mut self) -> Self {
        self.tokens_in_paths = true;
        self
    }

    /// Has each request bring a key in `X-API-Key`, and makes its calls [for that tenant](band_mcp_engine::Engine::for_tenant).
    /// `X-Band-Room-Id` then pins a request, unless its endpoint is pinned. The probes and `/metrics` need no key.
    pub fn key_per_request(mut self) -> Self {
        self.keys = Keys::PerRequest;
        self
    }

    /// Allows a `Host`: `name`, `name:port`, `name:*` for any port or none, or `*`.
    ///
    /// # Errors
    /// If `pattern` is none of these.
    pub fn allow_host(mut self, pattern: &str) -> Result<Self, InvalidPattern> {
        self.allowed.hosts.push(pattern.parse()?);
        Ok(self)
    }

    /// Allows an `Origin`, such as `https://app.example` or `http://devbox:*`, and answers its browser's
    /// CORS requests.
    ///
    /// # Errors
    /// If `pattern` is not a host pattern with an optional scheme.
    pub fn allow_origin(mut self, pattern: &str) -> Result<Self, InvalidPattern> {
        self.allowed.origins.push(pattern.parse()?);
        Ok(self)
    }

    /// Whether to check `Host` and `Origin` at all. They are what stops a web page from reaching a
    /// server that has no token.
    pub fn dns_rebinding_protection(mut self, enabled: bool) -> Self {
        self.allowed.unchecked = !enabled;
        self
    }

    /// Has refusals name the settings, such as variables, by which the program's users choose the
    /// token, the allowed hosts and the allowed origins. By default they name none.
    pub fn setting_names(
        mut self,
        token: &'static str,
        hosts: &'static str,
        origins: &'static str,
    ) -> Self {
        self.setting_names.token = Some(token);
        self.setting_names.hosts = Some(hosts);
        self.setting_names.origins = Some(origins);
        self
    }

    /// Has a refusal for the token say where a client's user finds it. Anyone who reaches the port reads this.
    pub fn token_hint(mut self, hint: impl Into<String>) -> Self {
        self.setting_names.token_hint = Some(hint.into());
        self
    }

    /// Serves what `render` returns at `/metrics`, in Prometheus' text format.
    pub fn metrics(mut self, render: impl Fn() -> String + Send + Sync + 'static) -> Self {
        self.metrics = Some(Box::new(render));
        self
    }

    /// How long calls in flight get to finish at a shutdown: five seconds by default.
    pub fn grace(mut self, grace: Duration) -> Self {
        self.grace = grace;
        self
    }
}
