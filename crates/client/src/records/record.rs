//! A message as Band stores it.

use std::{collections::BTreeMap, time::SystemTime};

use band_mcp_sanitize::sent_size;
use serde::Deserialize;
use serde_json::Value;
use serde_with::{As, DefaultOnError, Same};

use super::{
    Lenient, LenientList,
    attachment::Attachment,
    marks::{Attempt, Delivery, Marks},
    participant::Participant,
};
use crate::{
    position::Stamp,
    text::{markers, notice::Notice, time},
};

/// Roughly what the fields of a message, or of a file, add to its text once it is shown.
const FIELDS_BYTES: usize = 250;

/// A message or an event as Band stores it. [`Names`](crate::Names) makes a [`Message`](crate::Message) of it.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct Record {
    /// Its id.
    pub id: String,
    /// The text, with Band's markers for mentions.
    #[serde(default, with = "Lenient")]
    pub content: String,
    /// The sender's id.
    #[serde(default, with = "Lenient")]
    pub sender_id: Option<String>,
    /// The sender's name.
    #[serde(default, with = "Lenient")]
    pub sender_name: Option<String>,
    /// `User` or `Agent`.
    #[serde(default, with = "Lenient")]
    pub sender_type: Option<String>,
    /// When Band stored it, in ISO 8601.
    #[serde(default, with = "Lenient")]
    pub inserted_at: Option<String>,
    /// The files that it carries.
    #[serde(default, with = "LenientList", rename = "attachments")]
    pub files: Vec<Attachment>,
    #[serde(default, with = "Lenient")]
    message_type: Option<String>,
    #[serde(default, with = "Lenient")]
    metadata: Metadata,
    #[serde(skip)]
    pub(crate) stamp: Stamp,
    #[serde(skip)]
    size: usize,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
struct Metadata {
    #[serde(with = "LenientList")]
    mentions: Vec<Mentioned>,
    /// By the agent's id.
    #[serde(with = "As::<DefaultOnError<BTreeMap<Same, DefaultOnError>>>")]
    delivery_status: BTreeMap<String, Marks>,
}

#[derive(Debug, Clone, Deserialize)]
struct Mentioned {
    #[serde(flatten)]
    person: Participant,
    #[serde(default, with = "Lenient")]
    kind: Option<String>,
}

impl Record {
    /// Those of a page's items that have an id. One without a time takes that of its neighbour.
    pub(crate) fn all(items: Vec<Value>) -> Vec<Self> {
        let mut records: Vec<Self> =
            items.into_iter().filter_map(|item| serde_json::from_value(item).ok()).collect();
        let mut unix_ms = records.iter().find_map(Self::unix_ms).unwrap_or(0);
        for record in &mut records {
            unix_ms = record.unix_ms().unwrap_or(unix_ms);
            record.stamp = Stamp::new(unix_ms, &record.id);
            record.size = sent_size(&record.content) + FIELDS_BYTES * (1 + record.files.len());
        }
        records
    }

    /// When Band stored it.
    pub fn time(&self) -> Option<SystemTime> {
        time::system_time(self.inserted_at.as_deref())
    }

    /// Roughly the bytes that it takes once it is shown, in JSON.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The mark that the agent with this id has put on it. `None` while it is untouched.
    pub fn delivery(&self, agent_id: &str) -> Option<Delivery> {
        self.metadata.delivery_status.get(agent_id)?.status
    }

    /// Whether it is a message, and no event.
    pub(crate) fn is_text(&self) -> bool {
        self.message_type.as_deref().is_none_or(|kind| kind == "text")
    }

    pub(crate) fn is_from(&self, sender_id: &str) -> bool {
        self.sender_id.as_deref() == Some(sender_id)
    }

    /// Oldest first.
    pub(crate) fn attempts(&self, agent_id: &str) -> Vec<Attempt> {
        let marks = self.metadata.delivery_status.get(agent_id);
        let mut attempts = marks.map(|marks| marks.attempts.clone()).unwrap_or_default();
        attempts.sort_by_key(|attempt| attempt.started);
        attempts
    }

    /// What a person writes is no notice, however it starts.
    pub(crate) fn notice(&self) -> Option<Notice> {
        let is_from_a_person = self.sender_type.as_deref() == Some("User");
        Notice::of(&self.content).filter(|_| !is_from_a_person)
    }

    /// Those whom Band lists as mentioned. It may leave that list out.
    pub(crate) fn mentioned(&self) -> impl Iterator<Item = &Participant> {
        self.metadata.mentions.iter().map(|mention| &mention.person)
    }

    /// The ids of those whom it is addressed to. A reference only names someone.
    pub(crate) fn recipient_ids(&self) -> Vec<&str> {
        let listed = &self.metadata.mentions;
        if listed.is_empty() {
            return markers::ids(&self.content).collect();
        }
        let addressed = listed.iter().filter(|it| it.kind.as_deref() != Some("reference"));
        addressed.map(|mention| mention.person.id.as_str()).collect()
    }

    fn unix_ms(&self) -> Option<i64> {
        Some(time::parse(self.inserted_at.as_deref()?)?.as_millisecond())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Delivery, Record};

    #[test]
    fn a_time_without_an_offset_is_utc() {
        let times = ["1970-01-01T00:00:01Z", "1970-01-01T00:00:02.5", "1970-01-01T01:00:03+01:00"];
        let records = Record::all(times.map(|at| json!({"id": at, "inserted_at": at})).into());
        assert_eq!(
            records.iter().map(|it| it.stamp.at()).collect::<Vec<_>>(),
            [1_000, 2_500, 3_000]
        );
    }

    #[test]
    fn a_reference_is_no_mention() {
        let listed = json!([{"id": "1", "kind": "reference"}, {"id": "2"}]);
        let records = Record::all(vec![
            json!({"id": "a", "content": "@[[1]] @[[2]] @[[3]]", "metadata": {"mentions": listed}}),
            json!({"id": "b", "content": "@[[1]]"}),
        ]);
        assert_eq!([records[0].recipient_ids(), records[1].recipient_ids()], [["2"], ["1"]]);
    }

    #[test]
    fn a_field_of_another_type_costs_only_itself() {
        let marks = json!({"odd": 7, "me": {"status": "failed", "attempts": [null, {"error": 1}]}});
        let records = Record::all(vec![
            json!("no record"),
            json!({
                "id": "a", "content": "Hi", "sender_id": null, "sender_name": {}, "inserted_at": 5,
                "attachments": [{"name": "no id"}, {"id": "f", "bytes": "many"}],
                "metadata": {"mentions": "none", "delivery_status": marks},
            }),
            json!({"id": "b", "content": null, "attachments": null, "metadata": null}),
        ]);
        let [first, second] = &records[..] else { panic!("{records:?}") };
        assert_eq!((&*first.content, &*first.files[0].file_id, &*second.id), ("Hi", "f", "b"));
        assert_eq!((first.delivery("me"), first.attempts("me").len()), (Some(Delivery::Failed), 1));
    }
}
