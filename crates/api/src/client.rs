//! The client, which holds a key, a base URL and a pool of connections.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use reqwest::{Method, redirect};

use crate::{BaseUrl, Error, Key, Path, Request, error::root_cause};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// This is less than servers keep an idle connection. A write on one that the server has just closed
/// would fail as unconfirmed.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_IDLE_CONNECTIONS: usize = 64;

/// Talks to one Band platform with one key. Clones share their connections.
#[derive(Debug, Clone)]
pub struct Client(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    base_url: BaseUrl,
    key: Key,
    /// Built for the first request, since loading the root certificates takes milliseconds.
    http: OnceLock<Result<reqwest::Client, String>>,
}

impl Client {
    /// A client. It does nothing until its first request.
    pub fn new(base_url: BaseUrl, key: Key) -> Self {
        Self(Arc::new(Inner { base_url, key, http: OnceLock::new() }))
    }

    /// Where its requests go.
    pub fn base_url(&self) -> &BaseUrl {
        &self.0.base_url
    }

    /// Starts a read.
    pub fn get(&self, path: impl Into<Path>) -> Request {
        Request::new(self, Method::GET, path.into()).repeatable()
    }

    /// Starts a `POST`.
    pub fn post(&self, path: impl Into<Path>) -> Request {
        Request::new(self, Method::POST, path.into())
    }

    /// Starts a `PUT`.
    pub fn put(&self, path: impl Into<Path>) -> Request {
        Request::new(self, Method::PUT, path.into())
    }

    /// Starts a `DELETE`.
    pub fn delete(&self, path: impl Into<Path>) -> Request {
        Request::new(self, Method::DELETE, path.into())
    }

    pub(crate) fn key(&self) -> &Key {
        &self.0.key
    }

    pub(crate) fn http(&self) -> Result<&reqwest::Client, Error> {
        let http = self.0.http.get_or_init(|| build(&self.0.base_url));
        http.as_ref().map_err(|cause| Error::Unprepared(cause.clone()))
    }
}

fn build(base_url: &BaseUrl) -> Result<reqwest::Client, String> {
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("band-mcp-api/", env!("CARGO_PKG_VERSION")))
        // reqwest would carry `X-API-Key` along to wherever a redirect points.
        .redirect(redirect::Policy::none())
        .retry(reqwest::retry::never())
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(IDLE_TIMEOUT)
        .pool_max_idle_per_host(MAX_IDLE_CONNECTIONS);
    if base_url.is_loopback {
        builder = builder.no_proxy();
    }
    if !base_url.uses_tls() {
        builder = builder.tls_certs_only([]);
    }
    builder.build().map_err(|error| {
        format!("TLS could not be set up ({}); are CA certificates installed?", root_cause(&error))
    })
}
