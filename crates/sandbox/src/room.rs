use std::{sync::Arc, time::Duration};

use serde_json::Value;

use crate::{
    Account,
    platform::Platform,
    world::{Draft, Mention, MessageType, Role, RoomId},
};

/// A chat room, to arrange and inspect from outside the API.
///
/// These methods skip the rules that the API enforces: a post may mention nobody, and anyone may
/// be added or removed.
#[derive(derive_more::Debug, Clone)]
#[debug("Room {{ id: {id:?}, .. }}")]
pub struct Room {
    platform: Arc<Platform>,
    place: RoomId,
    id: Arc<str>,
}

/// A text message or an event, as stored.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Message {
    /// Its UUID.
    pub id: String,
    /// The sender's handle.
    pub sender: String,
    /// Band's `message_type`: `text`, or an event's type such as `thought`.
    pub kind: String,
    /// The content, with each mention as `@[[id]]`.
    pub content: String,
    /// An event's metadata as sent, or a text's `mentions` and `delivery_status`.
    pub metadata: Value,
}

impl Room {
    /// The id that the API knows it by.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Adds a member, unless already there.
    pub fn add(&self, account: &Account) {
        let person = account.within(&self.platform);
        self.platform.with(|world| world.join(self.place, person, Role::Member));
    }

    /// Removes a member, if there.
    pub fn remove(&self, account: &Account) {
        let person = account.within(&self.platform);
        self.platform.with(|world| world.leave(self.place, person));
    }

    /// The members' handles, in order of joining.
    pub fn members(&self) -> Vec<String> {
        self.platform.with(|world| {
            let members = world.rooms[self.place].members.values();
            members.map(|member| world.people[member.person].handle.clone()).collect()
        })
    }

    /// The handles of the agents whose working indicator is on.
    pub fn working(&self) -> Vec<String> {
        self.platform.with(|world| {
            let agents = world.rooms[self.place].working.keys();
            agents.map(|agent| world.people[*agent].handle.clone()).collect()
        })
    }

    /// Posts a text message, and returns its id.
    pub fn post<'a>(
        &self,
        from: &Account,
        text: &str,
        mentions: impl IntoIterator<Item = &'a Account>,
    ) -> String {
        self.post_late(from, text, mentions, Duration::ZERO)
    }

    /// Posts a message that commits late: its `inserted_at` lies `behind` the present, so it
    /// sorts before messages that a reader has already seen. Returns its id.
    pub fn post_late<'a>(
        &self,
        from: &Account,
        text: &str,
        mentions: impl IntoIterator<Item = &'a Account>,
        behind: Duration,
    ) -> String {
        let draft = Draft { behind, ..self.draft(from, text, mentions) };
        self.platform.with(|world| world.post(self.place, draft)).to_string()
    }

    /// Posts a reply in a thread: the socket pushes it, and no REST route knows it. Returns its id.
    pub fn post_in_thread<'a>(
        &self,
        from: &Account,
        text: &str,
        mentions: impl IntoIterator<Item = &'a Account>,
    ) -> String {
        let draft = Draft { is_in_thread: true, ..self.draft(from, text, mentions) };
        self.platform.with(|world| world.post(self.place, draft)).to_string()
    }

    /// Uploads a file and posts `Shared <name>` with it attached. Returns the file's id.
    pub fn share_file<'a>(
        &self,
        from: &Account,
        name: &str,
        bytes: Vec<u8>,
        mentions: impl IntoIterator<Item = &'a Account>,
    ) -> String {
        let draft = self.draft(from, &format!("Shared {name}"), mentions);
        let upload = crate::world::File::new(name, bytes.into());
        self.platform.with(|world| {
            let file = world.rooms[self.place].files.store(upload);
            let id = file.id.to_string();
            world.post(self.place, Draft { attachments: vec![file], ..draft });
            id
        })
    }

    /// The text messages in order of `inserted_at`, each as `dana/scout: @dana Shipped`.
    pub fn transcript(&self) -> Vec<String> {
        self.platform.with(|world| {
            let people = &world.people;
            let messages = world.rooms[self.place].timeline.messages();
            messages
                .filter(|message| message.kind == MessageType::Text)
                .map(|text| format!("{}: {}", people[text.sender].handle, text.readable(people)))
                .collect()
        })
    }

    /// The text messages and events, in order of `inserted_at`.
    pub fn messages(&self) -> Vec<Message> {
        self.platform.with(|world| {
            let messages = world.rooms[self.place].timeline.messages();
            messages
                .map(|message| Message {
                    id: message.id.to_string(),
                    sender: world.people[message.sender].handle.clone(),
                    kind: message.kind.name().to_owned(),
                    content: message.content.clone(),
                    metadata: crate::api::message_metadata(&world.people, message),
                })
                .collect()
        })
    }

    /// Stops an agent's execution in this room, as a person can on Band: its messages and events
    /// get 403, its delivery queue answers 204, and its socket gets the signal.
    pub fn stop(&self, agent: &Account) {
        self.set_stopped(agent, true);
    }

    /// Lets a stopped agent work again.
    pub fn resume(&self, agent: &Account) {
        self.set_stopped(agent, false);
    }

    pub(crate) fn new(platform: &Arc<Platform>, room: RoomId) -> Self {
        let id = platform.with(|world| world.rooms[room].id.as_str().into());
        Self { platform: Arc::clone(platform), place: room, id }
    }

    fn set_stopped(&self, agent: &Account, stopped: bool) {
        let agent = agent.within(&self.platform);
        self.platform.with(|world| world.set_stopped(self.place, agent, stopped));
    }

    fn draft<'a>(
        &self,
        from: &Account,
        text: &str,
        mentions: impl IntoIterator<Item = &'a Account>,
    ) -> Draft {
        let mentioned = Account::all_within(mentions, &self.platform);
        let mentions = mentioned.into_iter().map(Mention::of).collect();
        let sender = from.within(&self.platform);
        self.platform.with(|world| Draft::addressed(&world.people, sender, text, mentions))
    }
}
