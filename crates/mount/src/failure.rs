//! The failures of a mounted server. The libraries' own messages are not used: they hold addresses.

use std::{io, process::ExitStatus, time::Duration};

use http::StatusCode;
use rmcp::{
    ErrorData, ServiceError,
    model::ErrorCode,
    service::ClientInitializeError,
    transport::{DynamicTransportError, streamable_http_client::StreamableHttpError},
};

use crate::secrets::Secrets;

/// The most that is read of one reply, and of all the pages of a listing.
pub(crate) const MAX_REPLY_BYTES: usize = 16 * 1024 * 1024;
pub(crate) const MAX_PAGES: usize = 1000;
/// A tool's error has at most 1,000 characters, and our own advice must fit in too.
const MAX_MESSAGE_LENGTH: usize = 600;

/// Why a request has no result, or a server is not up. Each reads as a clause about the server.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Failure {
    #[error("it has not answered yet")]
    Connecting,
    #[error("it has been unmounted")]
    Unmounted,
    #[error("its connection has ended")]
    Disconnected,
    #[error("{0}")]
    Unreachable(&'static str),
    #[error("its command {}", cannot_start(*.0))]
    CannotStart(io::ErrorKind),
    #[error("the value of its header `{name}` could not be read ({kind})")]
    Header { name: String, kind: io::ErrorKind },
    #[error("it no longer knows our session")]
    SessionLost,
    #[error("it answered HTTP {}{}", .0.as_u16(), hint(*.0))]
    Status(StatusCode),
    #[error("it answered with error {}: {message}", code.0)]
    Rpc { code: ErrorCode, message: String },
    #[error("its reply is over the limit of {} MiB", MAX_REPLY_BYTES >> 20)]
    TooLarge,
    #[error("its reply is over the limit of 200,000 JSON keys and values")]
    TooManyValues,
    #[error("its listing did not end within {MAX_PAGES} pages")]
    EndlessListing,
    #[error("it gave no answer within {} s", .0.as_secs())]
    TimedOut(Duration),
    #[error("the connection ended before it answered")]
    HungUp,
    #[error("its process ended ({0})")]
    Exited(ExitStatus),
    #[error("its answer is not valid MCP")]
    InvalidReply,
    #[error("its answer cannot be read as JSON")]
    Unreadable,
    #[error("it answers pings, but does not list its tools")]
    ListingUnanswered,
    #[error("it speaks no protocol version from 2024-11-05 to 2026-07-28")]
    NoCommonVersion,
    #[error("it asks for input from the client, which cannot be passed on")]
    NeedsInput,
    /// A failure that does not show, as it otherwise might, that the call never ran.
    #[error("{0}")]
    MayHaveRun(Box<Self>),
}

/// What became of a request that failed.
pub(crate) enum Delivery {
    NotSent,
    Refused,
    Unknown,
}

impl Failure {
    pub(crate) fn delivery(&self) -> Delivery {
        match self {
            Self::Connecting
            | Self::Unmounted
            | Self::Disconnected
            | Self::Unreachable(_)
            | Self::CannotStart(_)
            | Self::Header { .. } => Delivery::NotSent,
            Self::SessionLost
            | Self::Rpc {
                code:
                    ErrorCode::PARSE_ERROR
                    | ErrorCode::INVALID_REQUEST
                    | ErrorCode::METHOD_NOT_FOUND
                    | ErrorCode::INVALID_PARAMS
                    | ErrorCode::HEADER_MISMATCH
                    | ErrorCode::UNSUPPORTED_PROTOCOL_VERSION,
                ..
            } => Delivery::Refused,
            // 408 is left out: a proxy may give it after passing the request on.
            Self::Status(status) if matches!(status.as_u16(), 307 | 308 | 400..=407 | 409..=431) => {
                Delivery::Refused
            }
            _ => Delivery::Unknown,
        }
    }

    /// Whether the server itself answered, which shows that it is alive.
    pub(crate) fn is_answer(&self) -> bool {
        if let Self::MayHaveRun(failure) = self {
            return failure.is_answer();
        }
        matches!(
            self,
            Self::Rpc { .. }
                | Self::InvalidReply
                | Self::Unreadable
                | Self::TooLarge
                | Self::TooManyValues
                | Self::EndlessListing
                | Self::ListingUnanswered
        )
    }

    /// Whether the server refused our credentials or our rate, which a quick retry would not change.
    pub(crate) fn is_denied_or_throttled(&self) -> bool {
        matches!(self, Self::Status(status) if matches!(status.as_u16(), 401 | 403 | 429))
    }

    pub(crate) fn of_request(error: ServiceError, secrets: &Secrets) -> Self {
        match error {
            ServiceError::McpError(error) => Self::rpc(&error, secrets),
            ServiceError::TransportSend(error) => Self::of_transport(&error),
            ServiceError::ResponseTooLarge { .. } => Self::TooLarge,
            ServiceError::TransportClosed | ServiceError::Cancelled { .. } => Self::HungUp,
            _ => Self::InvalidReply,
        }
    }

    pub(crate) fn of_handshake(error: ClientInitializeError, secrets: &Secrets) -> Self {
        use ClientInitializeError as Handshake;
        match error {
            Handshake::LegacyFallbackFailed { fallback, .. } => {
                Self::of_handshake(*fallback, secrets)
            }
            Handshake::JsonRpcError(error) => Self::rpc(&error, secrets),
            Handshake::TransportError { error, .. } => Self::of_transport(&error),
            Handshake::ResponseTooLarge { .. } => Self::TooLarge,
            Handshake::NoCompatibleProtocolVersion { .. } => Self::NoCommonVersion,
            Handshake::ConnectionClosed(_) | Handshake::Cancelled => Self::HungUp,
            _ => Self::InvalidReply,
        }
    }

    fn of_transport(error: &DynamicTransportError) -> Self {
        match error.error.downcast_ref::<StreamableHttpError<Self>>() {
            Some(StreamableHttpError::Client(failure)) => failure.clone(),
            Some(StreamableHttpError::SessionExpired) => Self::SessionLost,
            _ => Self::HungUp,
        }
    }

    pub(crate) fn rpc(error: &ErrorData, secrets: &Secrets) -> Self {
        let details = error.data.as_ref().map(|data| format!(" {data}")).unwrap_or_default();
        // Redacted before it is cut, or the start of a secret could survive.
        let message = (secrets.redact_diagnostic(&format!("{}{details}", error.message)).chars())
            .map(|character| if character.is_control() { ' ' } else { character })
            .take(MAX_MESSAGE_LENGTH)
            .collect::<String>();
        Self::Rpc { code: error.code, message: message.trim_end_matches([' ', '.']).into() }
    }
}

fn cannot_start(kind: io::ErrorKind) -> String {
    match kind {
        io::ErrorKind::NotFound => "was not found".into(),
        kind => format!("could not be started ({kind})"),
    }
}

fn hint(status: StatusCode) -> &'static str {
    match status.as_u16() {
        300..=399 => " (redirects are not followed: give the final URL)",
        401 | 403 => " (check its token or headers)",
        404 | 405 => " (check that the URL is its streamable HTTP endpoint, often `/mcp`)",
        429 => " (too many requests)",
        _ => "",
    }
}
