//! The newest messages of a room, as one poll found them.

use serde_json::Value;

use super::position::{Position, Stamp};
use crate::{size::sent_size, time};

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
