//! The platform's state. It keeps itself consistent; who may do what is for `api` to say.

mod clock;
mod contacts;
mod executions;
mod files;
mod ids;
mod markers;
mod member;
mod memories;
mod mention;
mod message;
mod people;
mod rooms;
mod sorted;
mod tasks;
mod timeline;
mod updates;

use std::collections::HashSet;

use tokio::time::Instant;

pub(crate) use self::{
    clock::{Clock, Stamp},
    contacts::{ContactRequest, ContactRequests, RequestStatus},
    executions::{Activity, ActivityKind, Indicator},
    files::File,
    ids::{MessageId, PersonId, RequestId, RoomId, TaskId},
    markers::{Spelling, rewrite_mention},
    member::{Contact, Execution, Member, Role},
    memories::{Memories, Memory, MemoryKind, MemoryScope, MemoryStatus, MemorySystem, Segment},
    mention::{Attempt, DeliveryState, Mention},
    message::{Draft, Message, MessageType},
    people::{People, Person, PersonType, id_of},
    rooms::{Room, Rooms},
    sorted::{Order, Sorted, Span},
    tasks::{Change, Task, TaskState, Work, WorkStatus},
    updates::{ControlMode, Update},
};
use crate::Feature;

#[derive(Default)]
pub(crate) struct World {
    pub clock: Clock,
    pub people: People,
    pub rooms: Rooms,
    pub requests: ContactRequests,
    pub memories: Memories,
    pub updates: Vec<Update>,
    /// When working indicators lapse, for those that have no timer yet.
    pub expiries: Vec<(Instant, RoomId, PersonId)>,
    withheld: HashSet<Feature>,
}

impl World {
    pub(crate) fn has(&self, feature: Feature) -> bool {
        !self.withheld.contains(&feature)
    }

    pub(crate) fn set_feature(&mut self, feature: Feature, on: bool) {
        if on {
            self.withheld.remove(&feature);
        } else {
            self.withheld.insert(feature);
        }
    }
}
