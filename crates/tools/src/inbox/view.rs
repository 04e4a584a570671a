//! Messages as a model reads them.

use std::{collections::HashMap, time::Duration};

use band_mcp_engine::Binding;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::timeline::Message;
use crate::{body::present, caller::Caller, files, people::Person};

/// About 20,000 tokens, which is what clients let a result have.
const MAX_RESULT_BYTES: usize = 60_000;
/// Names are a nicety, not worth holding messages back for.
pub(super) const NAMING_TIME: Duration = Duration::from_secs(2);

/// What is left of the size of a result.
pub(super) struct Space(Option<usize>);

impl Space {
    pub(super) fn new() -> Self {
        Self(None)
    }

    /// Whether `message` fits too. The first always does, however large it is.
    pub(super) fn take(&mut self, message: &Message) -> bool {
        let used = self.0.unwrap_or(0) + message.weight();
        self.0.replace(used).is_none() || used <= MAX_RESULT_BYTES
    }
}

impl<B: Binding> Caller<'_, B> {
    /// `messages` with their markers turned into handles.
    pub(super) async fn show(&self, messages: &[Message]) -> Vec<Value> {
        if messages.is_empty() {
            return Vec::new();
        }
        let mut handles = Handles::default();
        for mentions in
            messages.iter().filter_map(|message| message.record["metadata"]["mentions"].as_array())
        {
            handles.learn(&Person::all(mentions));
        }
        handles.learn(&self.seat().roster.cached().unwrap_or_default());
        if !messages.iter().all(|message| handles.know_all_in(message))
            && let Ok(Ok(roster)) =
                timeout(NAMING_TIME.min(self.cx.time_left()), self.shared_roster()).await
        {
            handles.learn(&roster);
        }
        messages.iter().map(|message| handles.show(message)).collect()
    }
}

#[derive(Default)]
struct Handles(HashMap<String, String>);

impl Handles {
    fn learn(&mut self, people: &[Person]) {
        for person in people {
            if let Some(handle) = person.bare_handle() {
                self.0.insert(person.id.clone(), handle.into());
            }
        }
    }

    fn know_all_in(&self, message: &Message) -> bool {
        markers(message.content()).chain(message.sender_id()).all(|id| self.0.contains_key(id))
    }

    fn show(&self, message: &Message) -> Value {
        let record = &message.record;
        let attachments = record["attachments"].as_array().filter(|all| !all.is_empty());
        present(&json!({
            "id": message.id(),
            // Whatever it is, it can be mentioned in a reply.
            "from": message.sender_id().map(|id| format!("@{}", self.handle(id))),
            "sender_id": record["sender_id"],
            "sender_name": record["sender_name"],
            "sender_type": record["sender_type"],
            "inserted_at": record["inserted_at"],
            "content": self.unmark(message.content()),
            "files": attachments.map(|all| all.iter().map(files::describe).collect::<Value>()),
        }))
    }

    fn handle<'a>(&'a self, id: &'a str) -> &'a str {
        self.0.get(id).map_or(id, String::as_str)
    }

    fn unmark(&self, content: &str) -> String {
        let mut parts = content.split(OPEN);
        let mut text = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            match split_marker(part) {
                Some((id, rest)) => text.extend(["@", self.handle(id), rest]),
                None => text.extend([OPEN, part]),
            }
        }
        text
    }
}

const OPEN: &str = "@[[";

/// The ids that `content` mentions.
pub(super) fn markers(content: &str) -> impl Iterator<Item = &str> {
    content.split(OPEN).skip(1).filter_map(|part| Some(split_marker(part)?.0))
}

fn split_marker(after_open: &str) -> Option<(&str, &str)> {
    after_open.split_once("]]").filter(|(id, _)| id.parse::<band_mcp_api::Id>().is_ok())
}
