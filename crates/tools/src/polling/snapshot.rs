//! The newest messages of a room, as one poll found them.

use std::time::SystemTime;

use serde::Deserialize;
use serde_json::Value;

use super::position::{Position, Stamp, WINDOW_MS};
use crate::{
    message::{Attempt, Delivery},
    notice::Notice,
    size::sent_size,
    time,
};

/// The most items that Band gives in one page.
pub(crate) const MAX_PAGE: usize = 100;

/// One message, as Band gave it.
#[derive(Debug, Clone)]
pub(crate) struct Record {
    pub(crate) stamp: Stamp,
    pub(crate) fields: Value,
    /// Roughly the bytes that it adds to a result.
    pub(crate) size: usize,
}

impl Record {
    /// The messages of a page. One without a time takes that of its neighbour.
    pub(crate) fn all(records: Vec<Value>) -> Vec<Self> {
        let time =
            |record: &Value| Some(time::parse(record["inserted_at"].as_str()?)?.as_millisecond());
        let mut at = records.iter().find_map(time).unwrap_or(0);
        let stamped = records.into_iter().filter_map(|record| {
            at = time(&record).unwrap_or(at);
            let attachments = record["attachments"].as_array().map_or(0, Vec::len);
            let size = sent_size(&record["content"]) + 250 * (1 + attachments);
            Some(Self { stamp: Stamp::new(at, record["id"].as_str()?), fields: record, size })
        });
        stamped.collect()
    }

    pub(crate) fn id(&self) -> &str {
        self.fields["id"].as_str().unwrap_or_default()
    }

    pub(crate) fn content(&self) -> &str {
        self.fields["content"].as_str().unwrap_or_default()
    }

    /// The mark that `agent` has put on it, and the number of its attempts. `None` while it is untouched.
    pub(crate) fn delivery(&self, agent: &str) -> Option<(Delivery, usize)> {
        let delivery = &self.fields["metadata"]["delivery_status"][agent];
        let status = Delivery::deserialize(&delivery["status"]).ok()?;
        Some((status, delivery["attempts"].as_array().map_or(1, Vec::len)))
    }

    pub(crate) fn attempts(&self, agent: &str) -> Vec<Attempt> {
        let attempts = self.fields["metadata"]["delivery_status"][agent]["attempts"].as_array();
        let mut attempts: Vec<_> = attempts.into_iter().flatten().map(Attempt::of).collect();
        // Band promises no order.
        attempts.sort_by_key(|attempt| attempt.started);
        attempts
    }

    /// What a person writes is no notice, however it starts.
    pub(crate) fn notice(&self) -> Option<Notice> {
        Notice::of(self.content()).filter(|_| self.fields["sender_type"] != "User")
    }

    pub(crate) fn time(&self) -> Option<SystemTime> {
        time::system_time(self.fields["inserted_at"].as_str())
    }

    pub(crate) fn sender_id(&self) -> Option<&str> {
        self.fields["sender_id"].as_str()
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
    /// The newest that was read, even if the view leaves it out of `messages`.
    pub(crate) newest: Option<Stamp>,
    /// The position of a reader who wants only what comes later.
    pub(crate) end: Position,
    /// How many rows were read within the window for late commits, before the view left any out.
    pub(crate) window: usize,
    /// Whether its only reader has taken the messages, which were then dropped to free their memory.
    pub(crate) is_emptied: bool,
}

impl Snapshot {
    /// Whether the newest message is so young that another may still commit behind it. This goes by our
    /// own clock: if that is wrong, such a message is only found later.
    pub(crate) fn is_recent(&self) -> bool {
        let now = jiff::Timestamp::now().as_millisecond();
        self.newest.is_some_and(|newest| (now - newest.at()).abs() < WINDOW_MS)
    }
}

pub(crate) fn end_of(messages: &[Record]) -> Position {
    Position::after(messages.iter().map(|message| message.stamp))
}

/// Which messages of a room a snapshot holds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum View {
    /// All that reach the caller.
    #[default]
    Conversation,
    /// Those that the caller has not dealt with. That there were none is remembered between waits.
    Inbox,
}

/// How to take a snapshot.
#[derive(Clone, Copy)]
pub(crate) struct SnapshotRequest {
    /// The floor of the reader who is furthest behind.
    pub(crate) floor: Option<i64>,
    pub(crate) page_size: usize,
    /// Leaves retrying to the caller.
    pub(crate) once: bool,
    pub(crate) view: View,
    /// Makes it a probe: if this is still the newest message, nothing more is read.
    pub(crate) unless_newest: Option<Stamp>,
    /// Whether the socket has announced a message.
    pub(crate) is_pushed: bool,
}

impl SnapshotRequest {
    pub(crate) fn new(view: View) -> Self {
        Self {
            floor: None,
            page_size: MAX_PAGE,
            once: false,
            view,
            unless_newest: None,
            is_pushed: false,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Record;

    #[test]
    fn a_time_without_an_offset_is_utc() {
        let times = ["1970-01-01T00:00:01Z", "1970-01-01T00:00:02.5", "1970-01-01T01:00:03+01:00"];
        let records = Record::all(times.map(|at| json!({"id": at, "inserted_at": at})).into());
        assert_eq!(
            records.iter().map(|it| it.stamp.at()).collect::<Vec<_>>(),
            [1_000, 2_500, 3_000]
        );
    }
}
