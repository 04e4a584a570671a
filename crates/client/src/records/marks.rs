//! The marks that an agent has put on a message.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::{Lenient, LenientList};
use crate::text::time;

/// The mark that a message has.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Delivery {
    /// An attempt is open.
    Processing,
    /// The last attempt succeeded.
    Processed,
    /// The last attempt failed.
    Failed,
}

/// One attempt of an agent at a message. Its times are by Band's clock.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "StoredAttempt")]
#[non_exhaustive]
pub struct Attempt {
    /// When it was marked as `processing`.
    pub started: Option<SystemTime>,
    /// When it ended, unless it is open.
    pub ended: Option<SystemTime>,
    /// Whether it ended as `failed`.
    pub has_failed: bool,
    /// The reason that was given for that.
    pub error: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredAttempt {
    #[serde(with = "Lenient")]
    started_at: Option<String>,
    #[serde(with = "Lenient")]
    completed_at: Option<String>,
    #[serde(with = "Lenient")]
    status: Option<Delivery>,
    #[serde(with = "Lenient")]
    error: Option<String>,
}

impl From<StoredAttempt> for Attempt {
    fn from(stored: StoredAttempt) -> Self {
        Self {
            started: time::system_time(stored.started_at.as_deref()),
            ended: time::system_time(stored.completed_at.as_deref()),
            has_failed: stored.status == Some(Delivery::Failed),
            error: stored.error,
        }
    }
}

/// How far one agent is with a message.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Marks {
    /// `None` while the message is untouched.
    #[serde(with = "Lenient")]
    pub(super) status: Option<Delivery>,
    /// Band promises no order.
    #[serde(with = "LenientList")]
    pub(super) attempts: Vec<Attempt>,
}
