//! The newest messages of a room, as one poll found them.

use jiff::Timestamp;
use serde_json::Value;

use super::position::{Position, Stamp};

/// The most items that Band gives in one page.
pub(crate) const MAX_PAGE: usize = 100;
/// About 20,000 tokens, which is what clients let a result have.
const MAX_RESULT_BYTES: usize = 60_000;

/// One message, as Band gave it.
#[derive(Debug, Clone)]
pub(crate) struct Record {
    pub(crate) stamp: Stamp,
    pub(crate) fields: Value,
}

impl Record {
    /// The messages of a page. One without a time takes that of its neighbour.
    pub(crate) fn all(records: Vec<Value>) -> Vec<Self> {
        let time = |record: &Value| {
            Some(record["inserted_at"].as_str()?.parse::<Timestamp>().ok()?.as_millisecond())
        };
        let mut at = records.iter().find_map(time).unwrap_or(0);
        let stamped = records.into_iter().filter_map(|record| {
            at = time(&record).unwrap_or(at);
            Some(Self { stamp: Stamp::new(at, record["id"].as_str()?), fields: record })
        });
        stamped.collect()
    }

    pub(crate) fn id(&self) -> &str {
        self.fields["id"].as_str().unwrap_or_default()
    }

    pub(crate) fn content(&self) -> &str {
        self.fields["content"].as_str().unwrap_or_default()
    }

    pub(crate) fn sender_id(&self) -> Option<&str> {
        self.fields["sender_id"].as_str()
    }

    /// Roughly the bytes that it adds to a result.
    pub(crate) fn weight(&self) -> usize {
        let attachments = self.fields["attachments"].as_array().map_or(0, Vec::len);
        self.content().len() + 250 * (1 + attachments)
    }
}

/// Counts messages against the size of one result.
pub(crate) struct SizeBudget(Option<usize>);

impl SizeBudget {
    pub(crate) fn new() -> Self {
        Self(None)
    }

    /// Whether `message` fits too. The first always does, however large it is.
    pub(crate) fn take(&mut self, message: &Record) -> bool {
        let used = self.0.unwrap_or(0) + message.weight();
        self.0.replace(used).is_none() || used <= MAX_RESULT_BYTES
    }
}

/// The newest messages of a room at one moment, oldest first.
#[derive(Debug)]
pub(crate) struct Snapshot {
    pub(crate) messages: Vec<Record>,
    /// It holds every message after this time.
    pub(crate) complete_after: i64,
    /// Whether reading stopped at a limit, and not where it was meant to.
    pub(crate) cut_short: bool,
}

impl Snapshot {
    /// The position of a reader who wants only what comes later.
    pub(crate) fn end(&self) -> Position {
        end_of(&self.messages)
    }
}

pub(crate) fn end_of(messages: &[Record]) -> Position {
    Position::after(messages.iter().map(|message| message.stamp))
}

/// How to take a snapshot.
#[derive(Clone, Copy)]
pub(crate) struct SnapshotRequest {
    /// The floor of the reader who is furthest behind.
    pub(crate) floor: Option<i64>,
    pub(crate) page_size: usize,
    /// Leaves retrying to the caller.
    pub(crate) once: bool,
}
