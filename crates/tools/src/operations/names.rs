//! Band's records as messages, with handles in place of its markers for mentions.

use std::{collections::HashMap, time::Duration};

use tokio::time::timeout;

use crate::{
    caller::Caller,
    message::{Attachment, Message},
    people::Participant,
    polling::snapshot::Record,
};

/// How long messages are held back to look up handles. Without them, ids are shown.
pub(crate) const NAMING_TIME: Duration = Duration::from_secs(2);

impl Caller {
    /// `messages` with their markers turned into handles.
    pub(crate) async fn show(&self, messages: &[Record]) -> Vec<Message> {
        if messages.is_empty() {
            return Vec::new();
        }
        let mut handles = Handles::default();
        for mentions in
            messages.iter().filter_map(|message| message.fields["metadata"]["mentions"].as_array())
        {
            handles.learn(&Participant::all(mentions));
        }
        handles.learn(&self.cache().roster.cached().unwrap_or_default());
        if !messages.iter().all(|message| handles.know_all_in(message))
            && let Ok(Ok(roster)) =
                timeout(NAMING_TIME.min(self.context.time_left()), self.shared_roster()).await
        {
            handles.learn(&roster);
        }
        messages.iter().map(|message| handles.show(message)).collect()
    }
}

#[derive(Default)]
struct Handles(HashMap<String, String>);

impl Handles {
    fn learn(&mut self, people: &[Participant]) {
        for person in people {
            if let Some(handle) = person.bare_handle() {
                self.0.insert(person.id.clone(), handle.into());
            }
        }
    }

    fn know_all_in(&self, message: &Record) -> bool {
        markers(message.content()).chain(message.sender_id()).all(|id| self.0.contains_key(id))
    }

    fn show(&self, message: &Record) -> Message {
        let text = |field: &str| message.fields[field].as_str().map(Into::into);
        Message {
            id: message.id().into(),
            from: message.sender_id().map(|id| format!("@{}", self.handle(id))),
            sender_id: text("sender_id"),
            sender_name: text("sender_name"),
            sender_type: text("sender_type"),
            inserted_at: text("inserted_at"),
            content: self.replace_markers(message.content()),
            files: Attachment::all_of(&message.fields).collect(),
        }
    }

    fn handle<'a>(&'a self, id: &'a str) -> &'a str {
        self.0.get(id).map_or(id, String::as_str)
    }

    fn replace_markers(&self, content: &str) -> String {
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
pub(crate) fn markers(content: &str) -> impl Iterator<Item = &str> {
    content.split(OPEN).skip(1).filter_map(|part| Some(split_marker(part)?.0))
}

fn split_marker(after_open: &str) -> Option<(&str, &str)> {
    after_open.split_once("]]").filter(|(id, _)| id.parse::<band_mcp_api::Id>().is_ok())
}
