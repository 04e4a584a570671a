use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use uuid::Uuid;

use super::{PersonId, RoomId, Sorted, Stamp, Update, World, contacts::AddressBook, ids::indexed};

/// Band's SDK does not start an agent that has no description.
const USUAL_DESCRIPTION: &str = "An agent in the sandbox";

/// Every user and agent.
#[derive(Default)]
pub(crate) struct People {
    all: Vec<Person>,
    by_id: HashMap<Uuid, PersonId>,
    by_key: HashMap<String, PersonId>,
}

indexed!(People.all[PersonId] -> Person);

pub(crate) struct Person {
    pub id: Uuid,
    pub handle: String,
    pub name: String,
    pub key: String,
    /// An agent's owner; a user has none.
    pub owner: Option<PersonId>,
    pub description: Option<String>,
    /// A scripted agent is online without a socket.
    is_scripted: bool,
    sockets: usize,
    /// How many executions an agent has ever had.
    pub executions: usize,
    pub inserted_at: Stamp,
    pub updated_at: Stamp,
    pub agents: Vec<PersonId>,
    /// The rooms that they are in, by the time of the room's creation.
    pub rooms: Sorted<RoomId>,
    /// The rooms that a user or one of their agents is in.
    pub overseen_rooms: Sorted<RoomId>,
    pub book: AddressBook,
    /// The length of the first name within `name`.
    first_name_bytes: usize,
}

#[derive(Clone, Copy, Deserialize, Eq, PartialEq, Serialize)]
pub(crate) enum PersonType {
    User,
    Agent,
}

impl People {
    pub(crate) fn by_key(&self, key: &str) -> Option<PersonId> {
        self.by_key.get(key).copied()
    }

    pub(crate) fn by_uuid(&self, id: Uuid) -> Option<PersonId> {
        self.by_id.get(&id).copied()
    }

    pub(crate) fn by_id(&self, id: &str) -> Option<PersonId> {
        self.by_uuid(id.parse().ok()?)
    }

    /// In any case, with or without `@`.
    pub(crate) fn by_handle(&self, handle: &str) -> Option<PersonId> {
        self.by_uuid(id_of(handle))
    }

    pub(crate) fn users(&self) -> impl Iterator<Item = &Person> {
        self.all.iter().filter(|person| !person.is_agent())
    }

    /// Makes `key` the one that is shown. Earlier keys go on working.
    pub(crate) fn issue_key(&mut self, person: PersonId, key: String) {
        self.by_key.insert(key.clone(), person);
        self[person].key = key;
    }

    /// A user, or an agent's owner.
    pub(crate) fn user_behind(&self, person: PersonId) -> PersonId {
        self[person].owner.unwrap_or(person)
    }

    /// Whether they are a user and that user's agent, or two agents of one user.
    pub(crate) fn are_kin(&self, one: PersonId, other: PersonId) -> bool {
        self.user_behind(one) == self.user_behind(other)
    }

    fn enrol(&mut self, handle: &str, name: &str, owner: Option<PersonId>, at: Stamp) -> PersonId {
        let (person, id) = (PersonId(self.all.len()), id_of(handle));
        self.all.push(Person {
            id,
            handle: handle.to_owned(),
            name: String::new(),
            key: String::new(),
            owner,
            description: owner.map(|_| USUAL_DESCRIPTION.to_owned()),
            is_scripted: false,
            sockets: 0,
            executions: 0,
            inserted_at: at,
            updated_at: at,
            agents: Vec::new(),
            rooms: Sorted::default(),
            overseen_rooms: Sorted::default(),
            book: AddressBook::default(),
            first_name_bytes: 0,
        });
        self.by_id.insert(id, person);
        self[person].rename(&capitalised(name), at);
        let prefix = if owner.is_some() { "band_a" } else { "band_u" };
        self.issue_key(person, format!("{prefix}_{}", Uuid::new_v4().simple()));
        person
    }
}

impl Person {
    pub(crate) fn kind(&self) -> PersonType {
        if self.owner.is_some() { PersonType::Agent } else { PersonType::User }
    }

    pub(crate) fn is_agent(&self) -> bool {
        self.owner.is_some()
    }

    pub(crate) fn is_online(&self) -> bool {
        self.is_scripted || self.sockets > 0
    }

    pub(crate) fn slug(&self) -> &str {
        self.handle.split_once('/').map_or(&self.handle, |(_, slug)| slug)
    }

    pub(crate) fn first_and_last_name(&self) -> (&str, &str) {
        let (first, last) = self.name.split_at(self.first_name_bytes);
        (first, last.trim_start())
    }

    pub(crate) fn rename(&mut self, name: &str, at: Stamp) {
        name.clone_into(&mut self.name);
        self.first_name_bytes = name.find(' ').unwrap_or(name.len());
        self.updated_at = at;
    }

    pub(crate) fn set_first_and_last_name(&mut self, first: &str, last: &str, at: Stamp) {
        let first = first.trim();
        self.rename(format!("{first} {}", last.trim()).trim(), at);
        self.first_name_bytes = first.len();
    }
}

impl World {
    /// Finds or creates a user.
    pub(crate) fn user(&mut self, handle: &str) -> PersonId {
        let known = self.people.by_handle(handle);
        known.unwrap_or_else(|| self.people.enrol(handle, handle, None, self.clock.tick()))
    }

    /// Finds or creates an agent, which starts as its owner's contact.
    pub(crate) fn agent(&mut self, slug: &str, owner: PersonId) -> PersonId {
        let owner = self.people.user_behind(owner);
        let handle = format!("{}/{slug}", self.people[owner].handle);
        self.people.by_handle(&handle).unwrap_or_else(|| {
            let agent = self.people.enrol(&handle, slug, Some(owner), self.clock.tick());
            self.people[owner].agents.push(agent);
            self.connect(agent, owner);
            agent
        })
    }

    /// Its record stays, out of reach, so that its messages keep their sender.
    pub(crate) fn delete_agent(&mut self, agent: PersonId) {
        let owner = self.people.user_behind(agent);
        for room in self.people[agent].rooms.values().copied().collect::<Vec<_>>() {
            self.leave(room, agent);
        }
        self.disconnect_all(agent);
        self.memories.remove_all_by(owner, agent);
        self.people[owner].agents.retain(|other| *other != agent);
        self.people.by_key.retain(|_, holder| *holder != agent);
        self.people.by_id.retain(|_, holder| *holder != agent);
        self.updates.push(Update::AgentDeleted(agent));
    }

    pub(crate) fn set_scripted(&mut self, agent: PersonId) {
        self.change_presence(agent, |agent| agent.is_scripted = true);
    }

    pub(crate) fn socket_opened(&mut self, person: PersonId) {
        self.change_presence(person, |person| person.sockets += 1);
    }

    pub(crate) fn socket_closed(&mut self, person: PersonId) {
        self.change_presence(person, |person| person.sockets -= 1);
    }

    fn change_presence(&mut self, id: PersonId, change: impl FnOnce(&mut Person)) {
        let person = &mut self.people[id];
        let was_online = person.is_online();
        change(person);
        if person.is_online() != was_online {
            self.updates.push(Update::PresenceChanged(id));
        }
    }
}

/// Ids follow from handles, which keeps them the same at every start.
pub(crate) fn id_of(handle: &str) -> Uuid {
    let digest = Sha256::digest(handle.strip_prefix('@').unwrap_or(handle).to_lowercase());
    uuid::Builder::from_random_bytes(std::array::from_fn(|place| digest[place])).into_uuid()
}

fn capitalised(word: &str) -> String {
    let mut letters = word.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}
