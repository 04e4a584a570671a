//! Describing a request, and making one attempt at it.

use std::{fmt::Display, path::PathBuf, pin::pin, sync::Arc, time::Duration};

use futures::future::{Either, select};
use reqwest::{
    Method,
    header::{ACCEPT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderValue, RANGE},
};
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use tokio::time::{Instant, timeout, timeout_at};

use crate::{
    Client, Error, Path, Response,
    attempt::{Attempt, Observer, WriteState},
    cause,
    disk::Destination,
    filter::{Filter, Payload},
    response,
};

/// After this long without an answer, a read is sent on a new connection too.
const SILENCE: Duration = Duration::from_secs(5);

/// A request that has not been sent yet.
#[derive(Debug, Clone)]
#[must_use = "a request does nothing until it is sent"]
pub struct Request {
    client: Client,
    method: Method,
    path: Path,
    query: String,
    headers: HeaderMap,
    body: Payload,
    destination: Option<Destination>,
    pub(crate) repeatable: bool,
    pub(crate) retries: bool,
    pub(crate) observer: Option<Observer>,
    /// The first part that could not be encoded; reported on sending, so that calls can be chained.
    fault: Option<String>,
}

impl Client {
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

    /// Starts a `PATCH`.
    pub fn patch(&self, path: impl Into<Path>) -> Request {
        Request::new(self, Method::PATCH, path.into())
    }

    /// Starts a `DELETE`.
    pub fn delete(&self, path: impl Into<Path>) -> Request {
        Request::new(self, Method::DELETE, path.into())
    }
}

impl Request {
    fn new(client: &Client, method: Method, path: Path) -> Self {
        Self {
            client: client.clone(),
            method,
            path,
            query: String::new(),
            headers: HeaderMap::new(),
            body: Payload::default(),
            destination: None,
            repeatable: false,
            retries: true,
            observer: None,
            fault: None,
        }
    }

    /// Adds the fields of a struct, or a list of pairs, to the query. A `None` is left out.
    pub fn query(mut self, parameters: &impl Serialize) -> Self {
        match serde_urlencoded::to_string(parameters) {
            Ok(more) if more.is_empty() => {}
            Ok(more) => self.query.extend([if self.query.is_empty() { "" } else { "&" }, &more]),
            Err(error) => return self.with_encoding_error("the query", error),
        }
        self
    }

    /// Sends `body` as JSON, with `[redacted]` in place of any secret.
    pub fn json(self, body: &impl Serialize) -> Self {
        match serde_json::to_vec(body) {
            Ok(json) => self.with_body(Payload::Json(json.into()), "application/json"),
            Err(error) => self.with_encoding_error("the body", error),
        }
    }

    /// Sends `body` as it is. If it holds a secret, the request fails with [`Error::HoldsSecret`].
    pub fn bytes(self, body: Vec<u8>, content_type: &str) -> Self {
        self.with_body(Payload::File(body.into()), content_type)
    }

    /// Like [`bytes`](Self::bytes), for the `length` bytes of the file at `path`, which are read as they are sent.
    pub fn file(self, path: PathBuf, length: u64, content_type: &str) -> Self {
        self.with_body(Payload::OnDisk { path, length }, content_type)
    }

    /// Writes the body of a successful answer to the file at `path` as it comes, and keeps none of it in the
    /// response. Past `max_bytes`, the request fails with [`Error::FileTooLarge`].
    pub fn save_to(mut self, path: PathBuf, max_bytes: u64) -> Self {
        self.destination = Some(Destination { path, max_bytes });
        self
    }

    /// Sets a header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        match (name.parse::<reqwest::header::HeaderName>(), value.parse::<HeaderValue>()) {
            (Ok(name), Ok(value)) => drop(self.headers.insert(name, value)),
            _ => return self.with_encoding_error(name, "it is not valid in a header"),
        }
        self
    }

    /// Says that sending this twice does no harm, so it is retried like a read.
    pub fn repeatable(mut self) -> Self {
        self.repeatable = true;
        self
    }

    /// Makes one attempt only, for a caller that paces itself.
    pub fn once(mut self) -> Self {
        self.retries = false;
        self
    }

    /// Tells `observer` how far each attempt at this write has come, so that a caller who drops the future
    /// still knows whether anything may have changed.
    pub fn observed(mut self, observer: impl Fn(WriteState) + Send + Sync + 'static) -> Self {
        self.observer = Some(Observer(Arc::new(observer)));
        self
    }

    pub(crate) async fn attempt(
        &self,
        deadline: Instant,
        attempt: &Attempt,
    ) -> Result<Response, Error> {
        let key = self.current_key()?;
        let filtered = self.filtered(key.expose_secret()).await?;
        let request = filtered.as_deref().unwrap_or(self);
        let mut head = request.head(deadline, request.send_on_pool(&key, attempt)).await?;
        self.client.note_use_of(&key);
        if let Some(destination) = self.destination.as_ref().filter(|_| head.status().is_success())
        {
            let filled = Box::pin(destination.fill(&mut head, key.expose_secret()));
            timeout_at(deadline, filled).await.map_err(|_| Error::TimedOut)??;
            return Ok(Response::without_body(head, key));
        }
        let mut response =
            response::read(head, &self.client, deadline, key, !self.repeatable).await?;
        response.was_filtered = filtered.is_some();
        Ok(response)
    }

    /// The request without its secrets, or `None` if it has none. Every attempt passes through here.
    async fn filtered(&self, key: &str) -> Result<Option<Box<Self>>, Error> {
        let filter = Filter::with_key(key);
        if filter.finds_any(self.path.as_str().as_bytes()) {
            return Err(Error::HoldsSecret);
        }
        let body = filter.payload(&self.body).await?;
        let query = filter.query(&self.query);
        let headers = filter.headers(&self.headers)?;
        if body.is_none() && query.is_none() && headers.is_none() {
            return Ok(None);
        }
        let unfiltered = self.clone();
        Ok(Some(Box::new(Self {
            body: body.unwrap_or(unfiltered.body),
            query: query.unwrap_or(unfiltered.query),
            headers: headers.unwrap_or(unfiltered.headers),
            ..unfiltered
        })))
    }

    /// Sends it on an HTTP/1.1 connection of its own. Returns the head of the response, and the key that
    /// was sent.
    #[cfg(feature = "socket")]
    pub(crate) async fn upgrade(
        &self,
        deadline: Instant,
    ) -> Result<(reqwest::Response, SecretString), Error> {
        let (key, pool) = (self.current_key()?, self.client.pool());
        let request = self.build(&pool.http1()?, &key, &Attempt::new(None))?;
        let head = timeout_at(deadline, request.send()).await.map_err(|_| Error::TimedOut)?;
        Ok((head.map_err(|error| cause::classify(&error, &pool.base_url))?, key))
    }

    fn current_key(&self) -> Result<SecretString, Error> {
        if let Some(fault) = &self.fault {
            return Err(Error::Unprepared(fault.clone()));
        }
        self.client.current_key().map_err(Error::Unprepared)
    }

    /// A connection that a firewall has forgotten says nothing, just like a slow server. So a read that
    /// hears nothing is also sent on a new connection, and the first answer counts.
    async fn send_on_pool(
        &self,
        key: &SecretString,
        attempt: &Attempt,
    ) -> Result<reqwest::Response, Error> {
        let pool = self.client.pool();
        let send = async |http: Arc<reqwest::Client>| {
            self.build(&http, key, attempt)?.send().await.map_err(|error| {
                if cause::is_unknown_authority(&error) {
                    pool.replace(&http);
                }
                cause::classify(&error, &pool.base_url)
            })
        };
        let http = pool.http()?;
        let mut first = pin!(send(Arc::clone(&http)));
        if self.method != Method::GET {
            return first.await;
        }
        if let Ok(head) = timeout(SILENCE, &mut first).await {
            return head;
        }
        // A caller that paces itself makes the next attempt, which then gets a new connection.
        let Some(fresh) = pool.after_silence(&http).filter(|_| self.retries) else {
            return first.await;
        };
        metrics::counter!("band_mcp_band_retries_total").increment(1);
        // Boxed, since it would double the size of every request's future.
        let second = Box::pin(send(fresh));
        match select(first, second).await {
            Either::Left((Err(_), second)) => second.await,
            Either::Right((Err(_), first)) => first.await,
            Either::Left((head, _)) | Either::Right((head, _)) => head,
        }
    }

    fn build(
        &self,
        http: &reqwest::Client,
        key: &SecretString,
        attempt: &Attempt,
    ) -> Result<reqwest::RequestBuilder, Error> {
        let mut credential = HeaderValue::from_str(key.expose_secret())
            .map_err(|_| Error::Unprepared("the key is not valid in a header".into()))?;
        credential.set_sensitive(true);

        let url = self.client.base_url().join(&self.path, &self.query);
        let mut request = http.request(self.method.clone(), url);
        request = request.headers(self.headers.clone()).header("x-api-key", credential);
        if self.headers.contains_key(RANGE) {
            // A range would count compressed bytes.
            request = request.header(ACCEPT_ENCODING, "identity");
        }
        if self.method != Method::GET {
            // Some proxies refuse a write without a length, also when it has no body.
            let (body, length) = attempt.body(&self.body);
            request = request.header(CONTENT_LENGTH, length).body(body);
        }
        Ok(request)
    }

    /// Awaits the head of the response, and records how that went.
    async fn head(
        &self,
        deadline: Instant,
        sending: impl Future<Output = Result<reqwest::Response, Error>>,
    ) -> Result<reqwest::Response, Error> {
        let head = timeout_at(deadline, sending).await.unwrap_or(Err(Error::TimedOut));
        let answer = head.as_ref().map(|head| head.status().as_u16());
        self.client.pool().outage.note(answer);
        let status = answer.ok().inspect(|&status| self.client.key_status().note(status));
        tracing::debug!(method = %self.method, path = %self.path, status, "request to Band");
        let label = status.map_or_else(|| "none".into(), |status| status.to_string());
        metrics::counter!("band_mcp_band_requests_total", "status" => label).increment(1);
        head
    }

    fn with_body(mut self, body: Payload, content_type: &str) -> Self {
        self.body = body;
        self.header(CONTENT_TYPE.as_str(), content_type)
    }

    fn with_encoding_error(mut self, part: &str, cause: impl Display) -> Self {
        self.fault.get_or_insert_with(|| format!("{part} could not be encoded: {cause}"));
        self
    }
}
