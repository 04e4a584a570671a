//! Failures, each with a kind for code and a text that says what happened.

use band_mcp_api::{Error as ApiError, Refusal};

use crate::scope::Scope;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// An operation that failed. Its text says why, and what became of a write. It holds no key.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{text}")]
pub struct Error {
    kind: ErrorKind,
    cause: Cause,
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

/// What went wrong, more finely than its [`ErrorKind`], for whoever advises on what to do next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// The [request](Error::request_error) failed.
    Request,
    /// Band answered 404 in a room, as it does for all of a room that this scope is not in.
    NotFoundInRoom(Scope),
    /// The room's id is missing, or cannot be one.
    InvalidRoomId(Scope),
    /// A name could mean several people.
    AmbiguousName,
    /// Someone is not among this scope's peers.
    NotAPeer(Scope),
    /// The plan lacks a [`Feature`](crate::Feature).
    FeatureOff,
    /// Band took no mark, since a person has stopped the agent.
    MarkWhileStopped,
    /// No such message mentions the agent in this room.
    UnknownMessage,
    /// A message was not found, and the room has too many to search them all.
    TooManyToSearch,
    /// An `after` token is damaged, or from another conversation.
    InvalidToken,
    /// An `after` token is too far behind to catch up.
    TooFarBehind,
    /// An earlier question to the same people is still open.
    QuestionOpen,
    /// Something passing of our own kept it from being done, such as other writes or a shutdown.
    Busy,
    /// The text says all that there is to say.
    Other,
}

impl Error {
    /// Why the operation failed.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What exactly went wrong.
    pub fn precise_cause(&self) -> Cause {
        self.cause
    }

    /// How the request to Band failed, if one did: its status, request id and `Retry-After`.
    pub fn request_error(&self) -> Option<&ApiError> {
        self.request.as_ref()
    }

    /// The HTTP status with which Band refused, if it did.
    pub fn status(&self) -> Option<u16> {
        self.request.as_ref()?.status()
    }

    /// What went wrong, as a clause, without what became of the write.
    pub fn reason(&self) -> String {
        let text = self.request.as_ref().map_or_else(|| self.text.clone(), ToString::to_string);
        text.trim_end_matches('.').into()
    }

    /// Whether nothing was stored, and trying again later may succeed.
    pub fn is_transient(&self) -> bool {
        matches!(self.kind, ErrorKind::Unavailable | ErrorKind::TimedOut)
    }

    pub(crate) fn new(kind: ErrorKind, text: impl Into<String>) -> Self {
        Self { kind, cause: Cause::Other, text: text.into(), request: None }
    }

    /// The input of this `name` breaks `rule`.
    pub(crate) fn invalid(name: &str, rule: &str) -> Self {
        Self::new(ErrorKind::InvalidInput, format!("`{name}` {rule}."))
    }

    pub(crate) fn of_read(error: ApiError) -> Self {
        Self::new(kind_of(&error), format!("{error}.")).because(Cause::Request).with_request(error)
    }

    pub(crate) fn of_write(error: ApiError) -> Self {
        if matches!(error, ApiError::Unconfirmed(_)) {
            let error = Self::of_read(error).suffixed("It may have gone through.");
            return Self { kind: ErrorKind::MayBeStored, ..error };
        }
        Self::of_read(error).suffixed("Nothing was changed.")
    }

    pub(crate) fn because(self, cause: Cause) -> Self {
        Self { cause, ..self }
    }

    pub(crate) fn with_request(self, request: ApiError) -> Self {
        Self { request: Some(request), ..self }
    }

    /// The same failure, with a sentence before its text.
    pub(crate) fn prefixed(self, sentence: &str) -> Self {
        Self { text: format!("{sentence} {}", self.text), ..self }
    }

    /// The same failure, with a sentence after its text.
    pub(crate) fn suffixed(self, sentence: &str) -> Self {
        Self { text: format!("{} {sentence}", self.text), ..self }
    }
}

fn kind_of(error: &ApiError) -> ErrorKind {
    match error {
        ApiError::Refused(refusal) => kind_of_refusal(refusal),
        ApiError::TooLarge | ApiError::FileTooLarge(_) => ErrorKind::TooLarge,
        ApiError::HoldsSecret | ApiError::Disk(_) => ErrorKind::InvalidInput,
        ApiError::NotJson(_) | ApiError::Unprepared(_) => ErrorKind::Misconfigured,
        ApiError::TimedOut => ErrorKind::TimedOut,
        ApiError::Abandoned => ErrorKind::Cancelled,
        _ => ErrorKind::Unavailable,
    }
}

fn kind_of_refusal(refusal: &Refusal) -> ErrorKind {
    match refusal.status {
        300..=399 => ErrorKind::Misconfigured,
        401 => ErrorKind::Unauthorized,
        403 if refusal.names("plan_required") => ErrorKind::NotInPlan,
        403 if refusal.names("execution is stopped") => ErrorKind::Stopped,
        404 => ErrorKind::NotFound,
        408 | 429 | 500.. => ErrorKind::Unavailable,
        _ => ErrorKind::Refused,
    }
}
