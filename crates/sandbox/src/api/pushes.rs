//! What goes out on the socket for each change to the world, and to whom.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use uuid::Uuid;

use super::{chats, contact_requests, identity, messages, participants, reply::extend};
use crate::{
    fault::Faults,
    subscriptions::{Sockets, Topic},
    world::{
        ControlMode, Member, MessageId, MessageType, PersonId, RequestId, RoomId, Update, World,
    },
};

pub(crate) fn push(world: &World, sockets: &mut Sockets, faults: &mut Faults, update: Update) {
    let mut out = Pusher { world, sockets, faults };
    match update {
        Update::MessageStored(room, id) => {
            let is_text = world.rooms[room].timeline[id].kind == MessageType::Text;
            out.message(room, id, if is_text { "message_created" } else { "event_created" });
            out.mentions(room, id);
        }
        Update::MessageMarked(room, id) => out.message(room, id, "message_updated"),
        Update::RoomRenamed(room) => out.room_updated(room),
        Update::RoomDeleted(room) => out.room_deleted(room),
        Update::RoomLost(room, reader) => out.room_removed(reader, room),
        Update::Joined { room, member, is_first } => out.joined(room, member, is_first),
        Update::Left(room, member) => out.left(room, member),
        Update::PresenceChanged(person) => out.presence(person),
        Update::WorkStarted(room, agent) => {
            out.activity(room, agent, "agent_activity_started");
            out.room_updated(room);
        }
        Update::WorkChanged(room, agent) => out.activity(room, agent, "agent_activity_changed"),
        Update::WorkEnded(room, agent) => {
            out.activity(room, agent, "agent_activity_stopped");
            out.room_updated(room);
        }
        Update::Control { agent, mode, room, execution } => {
            out.control(agent, mode, room, execution);
        }
        Update::ContactAdded(holder, contact) => {
            out.all(Topic::Contacts(holder), "contact_added", || {
                let mut view = identity::described(&world.people[contact.person]);
                extend(&mut view, json!({ "id": contact.id, "inserted_at": contact.inserted_at }));
                view
            });
        }
        Update::ContactRemoved(holder, contact) => {
            out.all(Topic::Contacts(holder), "contact_removed", || json!({ "id": contact.id }));
        }
        Update::RequestMade(request) => out.request_received(request),
        Update::RequestSettled(request) => {
            let request = &world.requests[request];
            for party in [request.from, request.to] {
                let receipt = || contact_requests::receipt(request);
                out.all(Topic::Contacts(party), "contact_request_updated", receipt);
            }
        }
        Update::AgentDeleted(agent) => {
            for socket in sockets.of(agent) {
                sockets.close(socket, CloseCode::Policy, "the agent was deleted");
            }
        }
    }
}

/// The state that a topic's later events change.
pub(crate) fn join_response(world: &World, topic: Topic) -> Value {
    let members = |room: RoomId| world.rooms[room].members.values().map(|member| member.person);
    match topic {
        Topic::Participants(room) => {
            let everyone = members(room).map(|person| presence(world, person));
            json!({ "participant_presence": everyone.collect::<Value>() })
        }
        Topic::Activity(room) => {
            let agents = members(room).filter(|person| world.people[*person].is_agent());
            json!({ "agents": agents.map(|agent| activity(world, room, agent)).collect::<Value>() })
        }
        _ => json!({}),
    }
}

struct Pusher<'a> {
    world: &'a World,
    sockets: &'a mut Sockets,
    faults: &'a mut Faults,
}

impl Pusher<'_> {
    fn all(&mut self, topic: Topic, event: &str, payload: impl FnOnce() -> Value) {
        self.sockets.push(self.faults, (topic, event), |_| true, payload);
    }

    /// Users hear of everything, and agents only of new text that mentions them.
    fn message(&mut self, room: RoomId, id: MessageId, event: &str) {
        let World { people, rooms, .. } = self.world;
        let is_for = |person| {
            !people[person].is_agent()
                || event == "message_created"
                    && rooms[room].timeline[id].recipients().any(|to| to == person)
        };
        let view = || messages::view(people, &rooms[room], id);
        self.sockets.push(self.faults, (Topic::Chat(room), event), is_for, view);
    }

    fn mentions(&mut self, room: RoomId, id: MessageId) {
        let room = &self.world.rooms[room];
        for person in room.timeline[id].recipients() {
            self.all(Topic::Mentions(person), "mentioned", || json!({ "chat_room_id": room.id }));
        }
    }

    fn joined(&mut self, room: RoomId, member: Member, is_first: bool) {
        let people = &self.world.people;
        self.room(member.person, room, "room_added");
        if is_first && let Some(owner) = people[member.person].owner {
            self.room(owner, room, "room_added");
        }
        let view = || participants::detailed_view(people, member);
        self.all(Topic::Participants(room), "participant_added", view);
        self.room_updated(room);
    }

    fn left(&mut self, room: RoomId, member: Member) {
        let world = self.world;
        let view = || participants::view(&world.people, member);
        self.all(Topic::Participants(room), "participant_removed", view);
        self.room_removed(member.person, room);
        let owner = world.people[member.person].owner;
        if let Some(owner) = owner.filter(|owner| !world.can_read(*owner, room)) {
            self.room_removed(owner, room);
        }
        self.room_updated(room);
        for topic in Topic::of_room(room) {
            self.sockets.unsubscribe(topic, |person| !world.can_read(person, room));
        }
    }

    fn room(&mut self, person: PersonId, room: RoomId, event: &str) {
        let World { people, rooms, .. } = self.world;
        self.all(Topic::Rooms(person), event, || chats::pushed_view(people, &rooms[room], person));
    }

    fn room_removed(&mut self, person: PersonId, room: RoomId) {
        let World { people, rooms, .. } = self.world;
        let view = || chats::removed_view(people, &rooms[room], person);
        self.all(Topic::Rooms(person), "room_removed", view);
    }

    fn room_deleted(&mut self, room: RoomId) {
        let id = &self.world.rooms[room].id;
        self.all(Topic::Participants(room), "room_deleted", || json!({ "id": id }));
        for topic in Topic::of_room(room) {
            self.sockets.unsubscribe(topic, |_| true);
        }
    }

    fn room_updated(&mut self, room: RoomId) {
        let members = self.world.rooms[room].members.values();
        let users = members.map(|member| self.world.people.user_behind(member.person));
        for user in users.collect::<BTreeSet<_>>() {
            self.room(user, room, "room_updated");
        }
    }

    fn presence(&mut self, id: PersonId) {
        let (world, person) = (self.world, &self.world.people[id]);
        let (event, status) = if person.is_online() {
            ("agent_connected", "connected")
        } else {
            ("agent_disconnected", "disconnected")
        };
        for topic in person.rooms.values().map(|room| Topic::Participants(*room)) {
            self.all(topic, "participant_presence_changed", || presence(world, id));
            if person.is_agent() {
                self.all(topic, event, || json!({ "id": person.id, "connection_status": status }));
            }
        }
    }

    fn activity(&mut self, room: RoomId, agent: PersonId, event: &str) {
        let world = self.world;
        self.all(Topic::Activity(room), event, || activity(world, room, agent));
    }

    fn control(
        &mut self,
        agent: PersonId,
        mode: ControlMode,
        room: Option<RoomId>,
        execution: Option<Uuid>,
    ) {
        let World { people, rooms, .. } = self.world;
        self.all(Topic::Control(agent), "agent.control", || {
            json!({
                "mode": mode,
                "scope": if room.is_some() { "room" } else { "agent" },
                "agent_id": people[agent].id,
                "room_id": room.map(|room| &rooms[room].id),
                "execution_id": execution,
                "correlation_id": Uuid::new_v4(),
            })
        });
        if let Some(room) = room {
            self.activity(room, agent, "agent_execution_changed");
            self.room_updated(room);
        }
    }

    fn request_received(&mut self, request: RequestId) {
        let (people, request) = (&self.world.people, &self.world.requests[request]);
        self.all(Topic::Contacts(request.to), "contact_request_received", || {
            if people[request.to].is_agent() {
                contact_requests::agent_view(request, "from", &people[request.from])
            } else {
                contact_requests::view(people, request)
            }
        });
    }
}

fn presence(world: &World, person: PersonId) -> Value {
    let person = &world.people[person];
    json!({ "id": person.id, "type": person.kind(), "online": person.is_online() })
}

fn activity(world: &World, room: RoomId, agent: PersonId) -> Value {
    let room = &world.rooms[room];
    let indicator = room.working.get(&agent);
    json!({
        "agent_id": world.people[agent].id,
        "chat_room_id": room.id,
        "working": indicator.is_some(),
        "activity": indicator.map(|indicator| &indicator.activity),
        "stopped": room.member(agent).is_some_and(|member| member.stopped),
    })
}
