use std::collections::{BTreeMap, BTreeSet, HashMap};

use uuid::Uuid;

use super::{
    Indicator, Member, People, PersonId, Role, RoomId, Sorted, Stamp, Update, World,
    files::Files,
    ids::indexed,
    tasks::{Board, Tasks},
    timeline::Timeline,
};

/// What a room is called until it gets a title, or its first message.
const DEFAULT_TITLE: &str = "New chat";

#[derive(Default)]
pub(crate) struct Rooms {
    all: Vec<Room>,
    by_id: HashMap<String, RoomId>,
}

indexed!(Rooms.all[RoomId] -> Room);

#[derive(Default)]
pub(crate) struct Room {
    pub id: String,
    pub title: Option<String>,
    pub task_id: Option<Uuid>,
    pub inserted_at: Stamp,
    pub updated_at: Stamp,
    pub members: Sorted<Member>,
    pub working: BTreeMap<PersonId, Indicator>,
    pub timeline: Timeline,
    pub files: Files,
    pub tasks: Tasks,
    pub board: Board,
}

impl Rooms {
    pub(crate) fn find(&self, id: &str) -> Option<RoomId> {
        self.by_id.get(id).or_else(|| self.by_id.get(&id.to_ascii_lowercase())).copied()
    }
}

impl Room {
    pub(crate) fn shown_title(&self) -> &str {
        self.title.as_deref().unwrap_or(DEFAULT_TITLE)
    }

    /// Whether this user, or one of their agents, owns the room.
    pub(crate) fn belongs_to(&self, user: PersonId, people: &People) -> bool {
        let mut owners = self.members.values().filter(|member| member.role == Role::Owner);
        owners.any(|owner| people.user_behind(owner.person) == user)
    }

    pub(crate) fn member(&self, person: PersonId) -> Option<Member> {
        self.members.values().find(|member| member.person == person).copied()
    }

    /// Whether this user, or one of their agents, is in the room.
    pub(crate) fn is_overseen_by(&self, user: PersonId, people: &People) -> bool {
        self.members.values().any(|member| people.user_behind(member.person) == user)
    }

    pub(super) fn member_mut(&mut self, person: PersonId) -> Option<&mut Member> {
        self.members.values_mut().find(|member| member.person == person)
    }
}

impl World {
    pub(crate) fn open_room(&mut self, id: String, title: Option<String>) -> RoomId {
        let (room, now) = (RoomId(self.rooms.all.len()), self.clock.tick());
        self.rooms.by_id.insert(id.clone(), room);
        self.rooms.all.push(Room {
            id,
            title,
            inserted_at: now,
            updated_at: now,
            ..Room::default()
        });
        room
    }

    /// An agent reads the rooms that it is in, and a user also those of their agents.
    pub(crate) fn can_read(&self, person: PersonId, room: RoomId) -> bool {
        let person = &self.people[person];
        let rooms = if person.is_agent() { &person.rooms } else { &person.overseen_rooms };
        rooms.get(self.rooms[room].inserted_at).is_some()
    }

    pub(crate) fn join(&mut self, id: RoomId, person: PersonId, role: Role) -> Member {
        self.admit(id, person, role, None)
    }

    pub(crate) fn admit(
        &mut self,
        id: RoomId,
        person: PersonId,
        role: Role,
        invited_by: Option<PersonId>,
    ) -> Member {
        let room = &mut self.rooms[id];
        room.member(person).unwrap_or_else(|| {
            let member = Member { person, role, invited_by, stopped: false, execution: None };
            room.members.insert(self.clock.tick(), member);
            let user = self.people.user_behind(person);
            let is_first = self.people[user].overseen_rooms.get(room.inserted_at).is_none();
            self.updates.push(Update::Joined { room: id, member, is_first });
            self.people[person].rooms.insert(room.inserted_at, id);
            self.people[user].overseen_rooms.insert(room.inserted_at, id);
            member
        })
    }

    pub(crate) fn leave(&mut self, id: RoomId, person: PersonId) {
        let Some(member) = self.rooms[id].member(person) else { return };
        self.end_work(id, person);
        self.updates.push(Update::Left(id, member));
        let room = &mut self.rooms[id];
        room.members.retain(|member| member.person != person);
        self.people[person].rooms.remove(room.inserted_at);
        let user = self.people.user_behind(person);
        if !room.is_overseen_by(user, &self.people) {
            self.people[user].overseen_rooms.remove(room.inserted_at);
        }
    }

    /// The record stays, since other records refer to it, but nobody can reach it any more.
    pub(crate) fn delete_room(&mut self, id: RoomId) {
        let room = &mut self.rooms[id];
        let members = room.members.values().map(|member| member.person);
        let readers: BTreeSet<_> =
            members.flat_map(|person| [person, self.people.user_behind(person)]).collect();
        room.members.retain(|_| false);
        room.working.clear();

        self.updates.push(Update::RoomDeleted(id));
        for reader in readers {
            self.people[reader].rooms.remove(room.inserted_at);
            self.people[reader].overseen_rooms.remove(room.inserted_at);
            self.updates.push(Update::RoomLost(id, reader));
        }
        self.rooms.by_id.retain(|_, known| *known != id);
    }
}
