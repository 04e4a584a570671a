//! Failures, each with a kind for code and a text for a person or a model.

use band_mcp_api::{Error as ApiError, Refusal};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// An operation that failed. Its text is the cause, then what to do next, and holds no key.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{text}")]
pub struct Error {
    kind: ErrorKind,
    text: String,
    request: Option<ApiError>,
}

/// Why an operation failed. After any kind but [`MayBeStored`](Self::MayBeStored), a write was not stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Band did not confirm a write, and may have stored it. Look before you repeat it.
    MayBeStored,
    /// The input breaks a rule, so nothing was sent.
    InvalidInput,
    /// A mention names nobody in the room, several people, or the sender.
    Misaddressed,
    /// There is no key for the scope, or the base URL or the TLS set-up is wrong.
    Misconfigured,
    /// The key is wrong or revoked.
    Unauthorized,
    /// The Band plan does not include this.
    NotInPlan,
    /// A person has stopped the agent in this room.
    Stopped,
    /// Band does not know the room or the id, or the caller is not in that room.
    NotFound,
    /// Band refused for another reason, and would again.
    Refused,
    /// There is more to read than a limit allows.
    TooLarge,
    /// Band is out of reach, failing or throttling. Trying again later may succeed.
    Unavailable,
    /// The deadline passed.
    TimedOut,
    /// The caller cancelled, or the server is shutting down.
    Cancelled,
}

impl Error {
    /// Why the operation failed.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// How the request to Band failed, if one did: its status, request id and `Retry-After`.
    pub fn request_error(&self) -> Option<&ApiError> {
        self.request.as_ref()
    }

    pub(crate) fn new(kind: ErrorKind, text: impl Into<String>) -> Self {
        Self { kind, text: text.into(), request: None }
    }

    /// The input of this `name` breaks `rule`.
    pub(crate) fn invalid(name: &str, rule: &impl std::fmt::Display) -> Self {
        Self::new(ErrorKind::InvalidInput, format!("`{name}` {rule}."))
    }

    pub(crate) fn of_read(error: ApiError) -> Self {
        Self::of_request(error, "")
    }

    /// `check` says how to find out whether the write was stored.
    pub(crate) fn of_write(error: ApiError, check: &str) -> Self {
        if !matches!(error, ApiError::Unconfirmed(_)) {
            return Self::of_request(error, "Nothing was changed. ");
        }
        let text =
            format!("{error}. It may have gone through, so do not simply repeat it: {check}.");
        Self { kind: ErrorKind::MayBeStored, text, request: Some(error) }
    }

    fn of_request(error: ApiError, effect: &str) -> Self {
        let (kind, advice) = classify(&error);
        let text = match error.retry_after().map(|wait| wait.as_secs_f64().ceil()) {
            Some(seconds) => format!("{error}. {effect}Try again in {seconds:.0} s."),
            None => format!("{error}. {effect}{advice}"),
        };
        Self { kind, text, request: Some(error) }
    }

    /// The same failure, with a sentence before its text.
    pub(crate) fn prefixed(self, sentence: &str) -> Self {
        Self { text: format!("{sentence} {}", self.text), ..self }
    }

    /// The same failure, with a sentence after its text.
    pub(crate) fn suffixed(self, sentence: &str) -> Self {
        Self { text: format!("{} {sentence}", self.text), ..self }
    }

    pub(crate) fn caused_by(self, request: ApiError) -> Self {
        Self { request: Some(request), ..self }
    }

    /// What went wrong, without the advice on what to do next, which is written for a model.
    pub fn reason(&self) -> String {
        let text = self.request.as_ref().map_or_else(|| self.text.clone(), ToString::to_string);
        text.trim_end_matches('.').into()
    }

    /// Whether nothing was stored, and trying again later may succeed.
    pub fn is_transient(&self) -> bool {
        matches!(self.kind, ErrorKind::Unavailable | ErrorKind::TimedOut)
    }

    pub(crate) fn status(&self) -> Option<u16> {
        self.request.as_ref()?.status()
    }
}

fn classify(error: &ApiError) -> (ErrorKind, &'static str) {
    match error {
        ApiError::Refused(refusal) => classify_refusal(refusal),
        ApiError::TooLarge => (ErrorKind::TooLarge, "Ask for less at a time."),
        ApiError::HoldsSecret => (ErrorKind::InvalidInput, "Take the secret out first."),
        ApiError::NotJson(_) => {
            (ErrorKind::Misconfigured, "Ask the operator to check Band's base URL.")
        }
        ApiError::Unprepared(_) => {
            (ErrorKind::Misconfigured, "Ask the operator to check the server's settings.")
        }
        ApiError::TimedOut => (ErrorKind::TimedOut, "Try again shortly."),
        ApiError::Abandoned => (ErrorKind::Cancelled, "Try again shortly."),
        _ => (ErrorKind::Unavailable, "Try again shortly."),
    }
}

fn classify_refusal(refusal: &Refusal) -> (ErrorKind, &'static str) {
    use ErrorKind::{
        Misconfigured, NotFound, NotInPlan, Refused, Stopped, Unauthorized, Unavailable,
    };
    match refusal.status {
        300..=399 => (
            Misconfigured,
            "Redirects are not followed: ask the operator to check Band's base URL.",
        ),
        401 => (Unauthorized, "The key is wrong or revoked: ask whoever set it for a new one."),
        403 if refusal.names("plan_required") => {
            (NotInPlan, "The Band plan does not include this; go on without it.")
        }
        403 if refusal.names("limit_reached") => {
            (Refused, "A quota of the Band plan is used up; waiting will not help.")
        }
        403 if refusal.names("execution is stopped") => (
            Stopped,
            "A person has stopped this agent in this room; it can post again once they resume it.",
        ),
        403 => (Refused, "This key or role is not allowed to do that; repeating it will not help."),
        404 => (NotFound, "Check the ids. Band also answers so for a room that you are not in."),
        409 => {
            (Refused, "It conflicts with what is there already; look at the current state first.")
        }
        422 if refusal.names("org_scope_requires_organization") => {
            (Refused, "The agent's owner has no organization: use the scope `agent` instead.")
        }
        408 | 429 | 500.. => (Unavailable, "Try again shortly."),
        _ => (Refused, "Correct the arguments and try again."),
    }
}
