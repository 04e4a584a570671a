//! Reading what Band answers.

use std::{
    borrow::Cow,
    time::{Duration, SystemTime},
};

use band_mcp_sanitize::{MIN_SECRET_LENGTH, exceeds_value_limit, redact_json};
use reqwest::header::{HeaderMap, RETRY_AFTER};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use crate::{Client, Error, Refusal, cause};

const MAX_REPLY_BYTES: usize = 16 * 1024 * 1024;
/// A larger reply is read only once the pool has memory for it.
const SMALL_REPLY_BYTES: usize = 256 * 1024;
/// A longer `Retry-After` is cut to this, so that adding it to the clock cannot overflow.
const MAX_RETRY_AFTER: Duration = Duration::from_hours(24 * 365);

/// A successful answer.
#[derive(derive_more::Debug)]
#[debug("Response {{ status: {status:?}, .. }}")]
pub struct Response {
    status: u16,
    headers: HeaderMap,
    body: Vec<u8>,
    key: SecretString,
    pub(crate) was_filtered: bool,
}

impl Response {
    pub(crate) fn without_body(mut head: reqwest::Response, key: SecretString) -> Self {
        let (status, headers) = (head.status().as_u16(), std::mem::take(head.headers_mut()));
        Self { status, headers, body: Vec::new(), key, was_filtered: false }
    }

    /// The HTTP status, from 200 to 299.
    pub fn status(&self) -> u16 {
        self.status
    }

    /// Whether the request held a secret, in whose place Band got `[redacted]`.
    pub fn was_filtered(&self) -> bool {
        self.was_filtered
    }

    /// A header's value, if it is there and is text.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The id that Band gave this request.
    pub fn request_id(&self) -> Option<&str> {
        self.header("x-request-id").filter(|id| self.key().is_none_or(|key| !id.contains(key)))
    }

    /// The body as it came, but for the client's own key, which turns into as many asterisks.
    /// After a write it is empty if it broke off, since the status says enough.
    pub fn bytes(&self) -> Cow<'_, [u8]> {
        let mut body = Cow::from(&self.body[..]);
        if let Some(key) = self.key() {
            for start in memchr::memmem::find_iter(&self.body, key) {
                body.to_mut()[start..][..key.len()].fill(b'*');
            }
        }
        body
    }

    /// The body as JSON, with the client's own key hidden wherever Band repeats it.
    ///
    /// # Errors
    /// If the body is empty, not JSON, or has too many values.
    pub fn json(&self) -> Result<Value, Error> {
        if exceeds_value_limit(&self.body) {
            return Err(Error::TooLarge);
        }
        let text = str::from_utf8(&self.body)
            .map_or_else(|_| String::from_utf8_lossy(&self.body), Into::into);
        let mut json = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|_| Error::NotJson(self.status))?;
        // Only an escape could spell the key in a way that the text does not show.
        if let Some(key) = self.key().filter(|key| text.contains('\\') || text.contains(key)) {
            redact_json(&mut json, &[key]);
        }
        Ok(json)
    }

    fn key(&self) -> Option<&str> {
        Some(self.key.expose_secret()).filter(|key| key.len() >= MIN_SECRET_LENGTH)
    }

    fn retry_after(&self) -> Option<Duration> {
        let value = self.header(RETRY_AFTER.as_str())?.trim();
        if let Ok(seconds) = value.parse::<f64>() {
            let wait = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
            return (seconds >= 0.0).then_some(wait.min(MAX_RETRY_AFTER));
        }
        // Counting from Band's `Date` header, if there is one, makes a wrong local clock harmless.
        let now = self.header("date").and_then(|date| httpdate::parse_http_date(date).ok());
        let at = httpdate::parse_http_date(value).ok()?;
        let wait = at.duration_since(now.unwrap_or_else(SystemTime::now)).unwrap_or_default();
        Some(wait.min(MAX_RETRY_AFTER))
    }
}

pub(crate) async fn read(
    mut head: reqwest::Response,
    client: &Client,
    deadline: Instant,
    key: SecretString,
    is_write: bool,
) -> Result<Response, Error> {
    let status = head.status();
    let body =
        timeout_at(deadline, read_body(&mut head, client)).await.unwrap_or(Err(Error::TimedOut));
    let body = if status.is_success() && !is_write { body? } else { body.unwrap_or_default() };
    let response = Response { body, ..Response::without_body(head, key) };
    if status.is_success() {
        return Ok(response);
    }
    let body = response.json().unwrap_or_default();
    let refusal =
        Refusal::new(response.status, &body, response.request_id(), response.retry_after());
    Err(Error::Refused(Box::new(refusal)))
}

/// A compressed body comes unpacked and without a length, so the limit is on what it grows to.
async fn read_body(head: &mut reqwest::Response, client: &Client) -> Result<Vec<u8>, Error> {
    let declared = head.content_length().map(|length| length.try_into().unwrap_or(usize::MAX));
    let at_most = declared.unwrap_or(MAX_REPLY_BYTES);
    if at_most > MAX_REPLY_BYTES {
        return Err(Error::TooLarge);
    }
    let (mut body, mut reserved) = (Vec::new(), None);
    while let Some(chunk) =
        head.chunk().await.map_err(|error| Error::Interrupted(cause::root(&error)))?
    {
        let length = body.len() + chunk.len();
        if length > MAX_REPLY_BYTES {
            return Err(Error::TooLarge);
        }
        if length > SMALL_REPLY_BYTES && reserved.is_none() {
            reserved = Some(client.reserve(at_most).await);
            body.reserve_exact(declared.unwrap_or_default().saturating_sub(body.len()));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}
