use serde::Serialize;
use uuid::Uuid;

use super::{Contact, Member, MessageId, PersonId, RequestId, RoomId};

/// A change to the world that sockets, watchers or scripted agents have yet to hear of.
#[derive(Clone, Copy)]
pub(crate) enum Update {
    MessageStored(RoomId, MessageId),
    MessageMarked(RoomId, MessageId),
    RoomRenamed(RoomId),
    RoomDeleted(RoomId),
    /// This person could read the room until it was deleted.
    RoomLost(RoomId, PersonId),
    /// `is_first`: neither the user behind this member nor any agent of theirs was in the room.
    Joined {
        room: RoomId,
        member: Member,
        is_first: bool,
    },
    Left(RoomId, Member),
    PresenceChanged(PersonId),
    WorkStarted(RoomId, PersonId),
    WorkChanged(RoomId, PersonId),
    WorkEnded(RoomId, PersonId),
    /// With no room, it holds for all of the agent's rooms.
    Control {
        agent: PersonId,
        mode: ControlMode,
        room: Option<RoomId>,
        execution: Option<Uuid>,
    },
    ContactAdded(PersonId, Contact),
    ContactRemoved(PersonId, Contact),
    RequestMade(RequestId),
    RequestSettled(RequestId),
    AgentDeleted(PersonId),
}

#[derive(Clone, Copy, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ControlMode {
    Interrupt,
    Stop,
    Play,
}
