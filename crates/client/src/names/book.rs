//! What is known of the people behind the ids in some records.

use std::{collections::HashMap, sync::Arc};

use crate::{
    directory::Directory,
    records::{Identity, Message, Participant, Record},
    text::markers,
};

pub(super) struct NameBook {
    /// By id.
    handles: HashMap<String, String>,
    roster: Option<Arc<[Participant]>>,
    /// Those who have left the room since we first read its roster.
    former: Vec<Participant>,
    identity: Option<Identity>,
}

impl NameBook {
    pub(super) fn new(
        records: &[Record],
        roster: Option<Arc<[Participant]>>,
        former: Vec<Participant>,
        identity: Option<Identity>,
    ) -> Self {
        // The later ones are the more trusted, and replace the earlier.
        let mentioned = records.iter().flat_map(Record::mentioned);
        let people = mentioned.chain(&former).chain(roster.as_deref().unwrap_or_default());
        let with_handle =
            |person: &Participant| Some((person.id.clone(), person.bare_handle()?.to_owned()));
        let handles = people.filter_map(with_handle).collect();
        Self { handles, roster, former, identity }
    }

    pub(super) fn knows_markers_in(&self, record: &Record) -> bool {
        markers::ids(&record.content).all(|id| self.knows(id))
    }

    pub(super) fn knows_all_in(&self, record: &Record) -> bool {
        let knows_sender = record.sender_id.as_deref().is_none_or(|id| self.member(id).is_some());
        knows_sender && self.knows_markers_in(record)
    }

    pub(super) fn show(&self, record: &Record) -> Message {
        let (sender, identity) = (record.sender_id.as_deref(), self.identity.as_ref());
        let status = identity.and_then(|identity| record.delivery(&identity.me.id));
        let attempts = identity.map(|it| record.attempts(&it.me.id)).unwrap_or_default();
        let owner_id = identity.and_then(|identity| identity.owner_id.as_deref());
        // From the roster alone: a handle among a message's mentions may be that sender's own claim.
        let sender_handle = sender.and_then(|id| self.member(id)?.bare_handle());
        let senders_owner = sender_handle.and_then(|handle| Some(handle.split_once('/')?.0));
        Message {
            id: record.id.clone(),
            from: sender.map(|id| format!("@{}", self.name(id, record.sender_name.as_deref()))),
            sender_id: record.sender_id.clone(),
            sender_name: record.sender_name.clone(),
            sender_type: record.sender_type.clone(),
            sender_handle: sender_handle.map(Into::into),
            inserted_at: record.inserted_at.clone(),
            content: self.replace_markers(&record.content),
            files: record.files.clone(),
            from_owner: sender.is_some() && sender == owner_id,
            from_owners_agent: senders_owner.is_some()
                && senders_owner == identity.and_then(Identity::owner_handle),
            status,
            // Band may leave the list out, though a mark shows that there was an attempt.
            attempts: status.map(|_| attempts.len().max(1)),
            attempt_details: attempts,
            recipient_ids: record.recipient_ids().into_iter().map(Into::into).collect(),
            notice: record.notice(),
        }
    }

    /// What only looks like a marker, as `@[[abc]]` in a piece of code does, stays as it is.
    pub(super) fn replace_markers(&self, content: &str) -> String {
        markers::replace(content, |id| {
            let is_someone = self.knows(id) || uuid::Uuid::try_parse(id).is_ok();
            if is_someone { format!("@{}", self.name(id, None)) } else { markers::of(id) }
        })
    }

    fn knows(&self, id: &str) -> bool {
        self.handles.contains_key(id) || self.member(id).is_some()
    }

    /// Someone who is in the room, or was.
    fn member(&self, id: &str) -> Option<&Participant> {
        let present = self.roster.as_deref().unwrap_or_default();
        present.iter().chain(&self.former).find(|person| person.id == id)
    }

    /// What a reply can mention this person by: the handle, a name that means nobody else, or the id.
    /// `given_name` is for someone who had left before we came.
    fn name<'a>(&'a self, id: &'a str, given_name: Option<&'a str>) -> &'a str {
        let own_name = || {
            let name = self.member(id).map_or(given_name, |member| member.name.as_deref())?;
            let meant = Directory(self.roster.as_ref()?).find(name).ok()?;
            let is_theirs = meant.is_none_or(|meant| meant.id == id) && !name.trim().is_empty();
            is_theirs.then_some(name)
        };
        self.handles.get(id).map(String::as_str).or_else(own_name).unwrap_or(id)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{NameBook, Participant};

    #[test]
    fn someone_without_a_handle_goes_by_name_unless_that_could_mean_another() {
        let roster = Participant::all(&[
            json!({"id": "1", "name": "Robin Vale"}),
            json!({"id": "2", "name": "Dana"}),
            json!({"id": "3", "name": "Dana Reed", "handle": "dana"}),
            json!({"id": "4", "name": "Kim"}),
            json!({"id": "5", "name": "Kim"}),
        ]);
        let book = NameBook::new(&[], Some(roster.into()), Vec::new(), None);
        let shown = book.replace_markers("@[[1]] @[[2]] @[[3]] @[[4]] `@[[abc]]`");
        assert_eq!(shown, "@Robin Vale @2 @dana @4 `@[[abc]]`");
    }
}
