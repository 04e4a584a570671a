//! Band's records as messages, with handles in place of its markers for mentions.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use futures::future::OptionFuture;
use serde_json::Value;
use tokio::time::timeout;

use crate::{
    account::Identity,
    caller::Caller,
    error::Result,
    markers,
    message::{Attachment, Mention, Message},
    people::{Directory, Participant},
    polling::snapshot::Record,
    room_list::ListedRoom,
};

/// How long messages are held back to look up handles. Without them, ids are shown.
pub(crate) const NAMING_TIME: Duration = Duration::from_secs(2);

impl Caller {
    /// `messages` with their markers turned into handles, as far as those can be had soon. Those that a
    /// supervisor hides are left out, so no tool can show one.
    pub(crate) async fn show(&self, messages: &[Record]) -> Vec<Message> {
        let _ = timeout(NAMING_TIME, self.read_names(messages)).await;
        let mut shown = self.show_cached(messages);
        shown.retain(|message| !self.leaves_out(message));
        shown
    }

    /// The text of each message as it would be shown. The roster is read only if a marker needs it.
    pub(crate) async fn shown_texts(&self, messages: &[Record]) -> Vec<String> {
        let roster = &self.cache().roster.people;
        let known = self.names(messages, roster.last());
        if !messages.iter().flat_map(|it| markers::ids(it.content())).all(|id| known.knows(id)) {
            let _ = timeout(NAMING_TIME, Box::pin(self.shared_roster())).await;
        }
        let names = self.names(messages, roster.last());
        messages.iter().map(|message| names.replace_markers(message.content())).collect()
    }

    /// Those of `messages` that [`show`](Self::show) would show, for a reader that must count them first.
    pub(crate) async fn visible(&self, mut messages: Vec<Record>) -> Vec<Record> {
        if self.context.supervisor().is_some() {
            let shown = self.show(&messages).await;
            let ids: HashSet<_> = shown.iter().map(|message| message.id.as_str()).collect();
            messages.retain(|record| ids.contains(record.id()));
        }
        messages
    }

    fn leaves_out(&self, message: &Message) -> bool {
        let Some(supervisor) = self.context.supervisor() else { return false };
        let own_id = self.account.identity.last().map(|identity| identity.me.id);
        let is_own = own_id.is_some() && message.sender_id == own_id;
        let is_left_out = !is_own && !supervisor.shows(message);
        if is_left_out {
            self.context.note_left_out(&message.id);
        }
        is_left_out
    }

    /// Like [`show`](Self::show), each with the room.
    pub(crate) async fn show_in(&self, room: &ListedRoom, messages: &[Record]) -> Vec<Mention> {
        self.show(messages).await.into_iter().map(|message| room.mention(message)).collect()
    }

    /// Like [`show`](Self::show), with no request. It takes what has expired too: that may have happened
    /// since it was found fresh, and a message would then lose its sender.
    pub(crate) fn show_cached(&self, messages: &[Record]) -> Vec<Message> {
        let names = self.names(messages, self.cache().roster.people.last());
        messages.iter().map(|message| names.show(message)).collect()
    }

    /// Caches what showing `messages` takes.
    pub(crate) async fn read_names(&self, messages: &[Record]) -> Result<()> {
        if messages.is_empty() {
            return Ok(());
        }
        let names = self.names(messages, self.cache().roster.cached());
        let needs_roster = !messages.iter().all(|message| names.know_all_in(message));
        if !needs_roster && self.account.identity.get().is_some() {
            return Ok(());
        }
        // Boxed, so that a long wait does not hold the memory for these requests all the while.
        Box::pin(self.read_identity(needs_roster)).await
    }

    /// Caches what showing a message will probably take, as far as that can be had soon.
    pub(crate) async fn cache_names(&self) {
        let _ =
            timeout(NAMING_TIME, self.read_identity(self.cache().roster.people.get().is_none()))
                .await;
    }

    async fn read_identity(&self, with_roster: bool) -> Result<()> {
        let roster = OptionFuture::from(with_roster.then(|| self.shared_roster()));
        let (identity, roster) = tokio::join!(self.own_id(), roster);
        identity.and(roster.transpose()).map(drop)
    }

    fn names(&self, messages: &[Record], roster: Option<Arc<[Participant]>>) -> Names {
        let mut names = Names { identity: self.account.identity.last(), ..Names::default() };
        for message in messages {
            names.learn(&Participant::all(listed_mentions(message)));
        }
        names.former = self.cache().roster.former_members();
        names.set_roster(roster);
        names
    }
}

#[derive(Default)]
struct Names {
    /// By id.
    handles: HashMap<String, String>,
    roster: Option<Arc<[Participant]>>,
    /// Those who have left the room since we first read its roster.
    former: Vec<Participant>,
    identity: Option<Identity>,
}

impl Names {
    fn learn(&mut self, people: &[Participant]) {
        for person in people {
            if let Some(handle) = person.bare_handle() {
                self.handles.insert(person.id.clone(), handle.into());
            }
        }
    }

    fn set_roster(&mut self, roster: Option<Arc<[Participant]>>) {
        self.learn(&self.former.clone());
        self.learn(roster.as_deref().unwrap_or_default());
        self.roster = roster;
    }

    /// Someone who is in the room, or was.
    fn member(&self, id: &str) -> Option<&Participant> {
        let present = self.roster.iter().flat_map(|roster| roster.iter());
        present.chain(&self.former).find(|person| person.id == id)
    }

    fn knows(&self, id: &str) -> bool {
        self.handles.contains_key(id) || self.member(id).is_some()
    }

    fn know_all_in(&self, message: &Record) -> bool {
        markers::ids(message.content()).all(|id| self.knows(id))
            && message.sender_id().is_none_or(|id| self.member(id).is_some())
    }

    fn show(&self, message: &Record) -> Message {
        let text = |field: &str| message.fields[field].as_str().map(Into::into);
        let (sender, identity) = (message.sender_id(), self.identity.as_ref());
        let delivery = identity.and_then(|identity| message.delivery(&identity.me.id));
        // From the roster alone: a handle among a message's mentions may be that sender's own claim.
        let sender_handle = sender.and_then(|id| self.member(id)?.bare_handle());
        let senders_owner = sender_handle.and_then(|handle| Some(handle.split_once('/')?.0));
        Message {
            from_owner: sender.is_some()
                && sender == identity.and_then(|it| it.owner_id.as_deref()),
            from_owners_agent: senders_owner.is_some()
                && senders_owner == identity.and_then(Identity::owner_handle),
            notice: message.notice(),
            sender_handle: sender_handle.map(Into::into),
            status: delivery.map(|(status, _)| status),
            attempts: delivery.map(|(_, attempts)| attempts),
            attempt_details: identity.map(|it| message.attempts(&it.me.id)).unwrap_or_default(),
            recipient_ids: recipients(message).into_iter().map(Into::into).collect(),
            id: message.id().into(),
            from: sender
                .map(|id| format!("@{}", self.name(id, message.fields["sender_name"].as_str()))),
            sender_id: text("sender_id"),
            sender_name: text("sender_name"),
            sender_type: text("sender_type"),
            inserted_at: text("inserted_at"),
            content: self.replace_markers(message.content()),
            files: Attachment::all_of(&message.fields).collect(),
        }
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

    fn replace_markers(&self, content: &str) -> String {
        markers::replace(content, |id| format!("@{}", self.name(id, None)))
    }
}

/// The ids of those whom `message` is addressed to. A reference only names someone.
pub(crate) fn recipients(message: &Record) -> Vec<&str> {
    match listed_mentions(message) {
        [] => markers::ids(message.content()).collect(),
        listed => {
            let addressed = listed.iter().filter(|entry| entry["kind"] != "reference");
            addressed.filter_map(|entry| entry["id"].as_str()).collect()
        }
    }
}

/// Band may leave this list out.
fn listed_mentions(message: &Record) -> &[Value] {
    message.fields["metadata"]["mentions"].as_array().map_or(&[], Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Names, Participant, Record, recipients};

    #[test]
    fn someone_without_a_handle_goes_by_name_unless_that_could_mean_another() {
        let mut names = Names::default();
        let roster = Participant::all(&[
            json!({"id": "1", "name": "Robin Vale"}),
            json!({"id": "2", "name": "Dana"}),
            json!({"id": "3", "name": "Dana Reed", "handle": "dana"}),
            json!({"id": "4", "name": "Kim"}),
            json!({"id": "5", "name": "Kim"}),
        ]);
        names.set_roster(Some(roster.into()));
        assert_eq!(names.replace_markers("@[[1]] @[[2]] @[[3]] @[[4]]"), "@Robin Vale @2 @dana @4");
    }

    #[test]
    fn a_reference_is_no_mention() {
        let listed = json!([{"id": "1", "kind": "reference"}, {"id": "2"}]);
        let records = Record::all(vec![
            json!({"id": "a", "content": "@[[1]] @[[2]] @[[3]]", "metadata": {"mentions": listed}}),
            json!({"id": "b", "content": "@[[1]]"}),
        ]);
        assert_eq!([recipients(&records[0]), recipients(&records[1])], [["2"], ["1"]]);
    }
}
