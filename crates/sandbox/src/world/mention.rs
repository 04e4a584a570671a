//! Whom a message names, and how far each has come with it.

use super::{PersonId, Stamp};

pub(crate) struct Mention {
    pub person: PersonId,
    /// A reference names someone without delivering to them.
    pub is_reference: bool,
    pub attempts: Vec<Attempt>,
}

/// One try of a recipient at processing a message.
pub(crate) struct Attempt {
    pub state: DeliveryState,
    pub started_at: Stamp,
    pub ended_at: Option<Stamp>,
    pub error: Option<String>,
}

#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) enum DeliveryState {
    Untouched,
    Processing,
    Processed,
    Failed,
}

impl Mention {
    pub(crate) fn of(person: PersonId) -> Self {
        Self { person, is_reference: false, attempts: Vec::new() }
    }
}

impl DeliveryState {
    pub(crate) const ALL: &[Self] =
        &[Self::Untouched, Self::Processing, Self::Failed, Self::Processed];
    pub(crate) const UNPROCESSED: &[Self] = &[Self::Untouched, Self::Processing, Self::Failed];

    pub(crate) fn after(attempts: &[Attempt]) -> Self {
        attempts.last().map_or(Self::Untouched, |attempt| attempt.state)
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Untouched => "delivered",
            Self::Processing => "processing",
            Self::Processed => "processed",
            Self::Failed => "failed",
        }
    }
}
