//! The text of a `failed` mark, whose start tells the next host how that attempt counts.
//!
//! Band keeps these texts, so later releases must go on reading them.

use band_mcp_local_server::tools::Attempt;

/// How an attempt ended without an answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Failure {
    /// The program failed by itself, and has attempts left.
    ToBeRetried,
    /// A crash or an unknown error ended the run.
    CutOff,
    /// The agent was unavailable.
    Paused,
    /// A shutdown or a person's stop ended the run.
    NotCounted,
    /// There will be no other run.
    GivenUp,
}

impl Failure {
    const ALL: [Self; 5] =
        [Self::ToBeRetried, Self::CutOff, Self::Paused, Self::NotCounted, Self::GivenUp];

    pub(super) fn text(self, cause: &str) -> String {
        format!("{}{cause}", self.start())
    }

    /// The kind and the cause in a mark's text, unless some other program wrote it.
    pub(super) fn read(text: &str) -> Option<(Self, &str)> {
        Self::ALL.into_iter().find_map(|kind| Some((kind, text.strip_prefix(kind.start())?)))
    }

    pub(super) fn of(attempt: &Attempt) -> Option<Self> {
        Self::read(attempt.error.as_deref()?).map(|(kind, _)| kind)
    }

    fn start(self) -> &'static str {
        match self {
            Self::ToBeRetried => "To be retried: ",
            Self::CutOff => "Cut off: ",
            Self::Paused => "Paused: ",
            Self::NotCounted => "Not counted: ",
            Self::GivenUp => "Given up: ",
        }
    }
}

/// Whether another runtime, such as one on Band's SDK, has marked it as failed.
pub(super) fn is_anothers_failure(attempt: &Attempt) -> bool {
    attempt.has_failed && attempt.error.is_some() && Failure::of(attempt).is_none()
}

/// Whether no run follows an attempt that is closed with this text, or as processed.
pub(super) fn is_final(failure: Option<&str>) -> bool {
    failure.and_then(Failure::read).is_none_or(|(kind, _)| kind == Failure::GivenUp)
}
