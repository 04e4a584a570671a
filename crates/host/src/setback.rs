//! Why a run gave no answer, which decides what the host does next.

use std::time::SystemTime;

use crate::text::{last_lines, one_line};

const MAX_SUMMARY_CHARACTERS: usize = 500;

/// An [`AgentError`](crate::AgentError) that tells the host what kind of trouble it is. Any other error
/// counts as [`failed`](Self::failed).
///
/// ```
/// use band_mcp_host::{AgentError, Setback, Turn};
///
/// async fn answer(turn: Turn) -> Result<String, AgentError> {
///     Err(Setback::unavailable("the database is being restored").into())
/// }
/// ```
#[derive(Debug, Clone, thiserror::Error)]
#[error("{}", cause.summary)]
#[must_use]
pub struct Setback {
    pub(crate) kind: Kind,
    pub(crate) cause: Cause,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Unavailable {
        until: Option<SystemTime>,
    },
    Failed,
    CutOff,
    /// No turn can work until the user has corrected a setting.
    #[cfg_attr(not(feature = "acp"), expect(dead_code, reason = "only an ACP agent has settings"))]
    Misconfigured,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Cause {
    /// Completes "because …". Everyone in the room may read it.
    pub(crate) summary: String,
    /// The program's own last words, which only the owner and the owner's agents are shown.
    pub(crate) output: Option<String>,
}

impl Setback {
    /// No message can be answered for now, as during a usage limit. The host pauses the agent in all rooms,
    /// tells those who wait, and tries again. `cause` completes "because …".
    pub fn unavailable(cause: &str) -> Self {
        Self::new(Kind::Unavailable { until: None }, cause)
    }

    /// Like [`unavailable`](Self::unavailable), and the host tries again at `time`.
    pub fn unavailable_until(time: SystemTime, cause: &str) -> Self {
        Self::new(Kind::Unavailable { until: Some(time) }, cause)
    }

    /// This message cannot be answered. It uses up an [attempt](crate::Host::attempts).
    pub fn failed(cause: &str) -> Self {
        Self::new(Kind::Failed, cause)
    }

    /// The work was ended from outside, and another run may finish it. A message gets three such runs.
    pub fn cut_off(cause: &str) -> Self {
        Self::new(Kind::CutOff, cause)
    }

    /// Adds the details, which a notice quotes only to the owner and the owner's agents.
    pub fn output(mut self, output: &str) -> Self {
        self.cause.output = Some(last_lines(output)).filter(|lines| !lines.is_empty());
        self
    }

    /// The host knows why, so this cause is never shown.
    pub(crate) fn cancelled() -> Self {
        Self::failed("the turn was cancelled")
    }

    #[expect(clippy::needless_pass_by_value, reason = "it is given to `map_err`")]
    pub(crate) fn no_folders(error: std::io::Error) -> Self {
        Self::unavailable("the folders for the agent's files could not be made")
            .output(&error.to_string())
    }

    pub(crate) fn new(kind: Kind, cause: &str) -> Self {
        Self { kind, cause: Cause::new(cause) }
    }
}

impl Cause {
    pub(crate) fn new(summary: &str) -> Self {
        let summary = one_line(summary, MAX_SUMMARY_CHARACTERS).trim_end_matches('.').to_owned();
        Self { summary, output: None }
    }
}
