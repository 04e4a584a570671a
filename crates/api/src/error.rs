//! What can go wrong, in words that are safe to show.

use std::{fmt, time::Duration};

use serde_json::Value;

/// A request that did not succeed. Its text is short, and holds no key, header or URL.
///
/// After any variant but [`Unconfirmed`](Self::Unconfirmed), a write was not stored. One that was
/// made [`repeatable`](crate::Request::repeatable) fails like a read, and may have been.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Band answered with something other than a success. Redirects are not followed.
    #[error("{0}")]
    Refused(Box<Refusal>),
    /// A write failed in a way that leaves open whether Band stored it.
    #[error("{0}")]
    Unconfirmed(Box<Error>),
    /// No connection could be made, or Band turned the request away unread.
    #[error("Band could not be reached: {0}")]
    Unreachable(String),
    /// The connection ended before the answer did.
    #[error("The connection to Band broke: {0}")]
    Interrupted(String),
    /// The time ran out.
    #[error("Band did not answer in time")]
    TimedOut,
    /// The answer is over the limit.
    #[error("Band's reply is larger than the limit of 16 MiB, or of 200,000 JSON keys and values")]
    TooLarge,
    /// The answer, with this status, is not JSON.
    #[error("Band's reply (HTTP {0}) is not JSON")]
    NotJson(u16),
    /// The answer to a request for a list holds none.
    #[error("Band's reply holds no list")]
    NoList,
    /// The caller gave up before the next attempt.
    #[error("The request was abandoned before it was sent")]
    Abandoned,
    /// A file or an id holds a secret. Neither can be altered, so nothing was sent.
    #[error("It holds a key, a token or a password of this process, so it was not sent to Band")]
    HoldsSecret,
    /// A file is over this limit, in bytes.
    #[error("The file is larger than the limit of {} MiB", .0 >> 20)]
    FileTooLarge(u64),
    /// The file of a request or of its answer could not be read or written.
    #[error("The disk failed: {0}")]
    Disk(String),
    /// The request could not be put together.
    #[error("No request was made: {0}")]
    Unprepared(String),
}

impl Error {
    /// What Band answered, if it did.
    pub fn refusal(&self) -> Option<&Refusal> {
        match self {
            Self::Refused(refusal) => Some(refusal),
            Self::Unconfirmed(cause) => cause.refusal(),
            _ => None,
        }
    }

    /// The HTTP status that Band answered with.
    pub fn status(&self) -> Option<u16> {
        self.refusal().map(|refusal| refusal.status)
    }

    /// How long Band asked the client to wait before it tries again.
    pub fn retry_after(&self) -> Option<Duration> {
        self.refusal()?.retry_after
    }

    /// Whether Band asked for fewer requests.
    pub fn is_throttling(&self) -> bool {
        self.status() == Some(429)
    }

    /// Whether the same request is safe to send again, and may then succeed.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Refused(refusal) => matches!(refusal.status, 408 | 429 | 500 | 502..),
            Self::Unreachable(_) | Self::Interrupted(_) | Self::TimedOut | Self::NoList => true,
            _ => false,
        }
    }

    pub(crate) fn may_be_stored(&self) -> bool {
        match self {
            // Some servers answer a stored write with 303, and a proxy may give 408 after forwarding it.
            Self::Refused(refusal) => matches!(refusal.status, 303 | 408 | 500..),
            Self::Interrupted(_) | Self::TimedOut => true,
            _ => false,
        }
    }
}

/// Band's own account of a failure, read leniently: any part but the status may be missing.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Refusal {
    /// The HTTP status.
    pub status: u16,
    /// Such as `not_found` or `plan_required`.
    pub code: Option<String>,
    /// Band's message, followed by what it says about single fields.
    pub message: Option<String>,
    /// The id that Band gave the request, which its support would ask for.
    pub request_id: Option<String>,
    /// The `Retry-After` header.
    pub retry_after: Option<Duration>,
}

impl Refusal {
    pub(crate) fn new(
        status: u16,
        body: &Value,
        id: Option<&str>,
        retry_after: Option<Duration>,
    ) -> Self {
        // Band also has a flat form, in which `error` is only a text.
        let envelope = if body["error"].is_object() { &body["error"] } else { body };
        let (message, flat) = (envelope["message"].as_str(), body["error"].as_str());
        let details =
            envelope["details"].as_object().into_iter().flatten().map(|(field, faults)| {
                let fault = faults.get(0).unwrap_or(faults);
                format!(
                    "{field}: {}",
                    fault.as_str().map_or_else(|| fault.to_string(), str::to_owned)
                )
            });
        let parts: Vec<_> =
            message.or(flat).map(str::to_owned).into_iter().chain(details.take(8)).collect();
        Self {
            status,
            code: one_line(envelope["code"].as_str().or(flat.filter(|_| message.is_some())), 64),
            message: one_line(Some(&parts.join("; ")), 320),
            request_id: one_line(envelope["request_id"].as_str().or(id), 80),
            retry_after,
        }
    }

    /// Whether the code or the message holds `token`. Band puts its tokens in either.
    pub fn names(&self, token: &str) -> bool {
        self.code.iter().chain(&self.message).any(|text| text.contains(token))
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Band answered {}", self.status)?;
        if let Some(code) = &self.code {
            write!(f, " {code}")?;
        }
        if let Some(message) = &self.message {
            write!(f, ": {}", message.trim_end_matches('.'))?;
        }
        self.request_id.iter().try_for_each(|id| write!(f, " (request {id})"))
    }
}

/// `text` on one line and cut to `limit` characters; `None` if it is blank.
pub(crate) fn one_line(text: Option<&str>, limit: usize) -> Option<String> {
    let characters = text?.trim().chars().take(limit);
    let text: String = characters.map(|c| if c.is_control() { ' ' } else { c }).collect();
    (!text.is_empty()).then_some(text)
}
