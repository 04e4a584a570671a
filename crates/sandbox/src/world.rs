//! The platform's state. It keeps itself consistent; who may do what is for `api` to say.

mod clock;
mod contacts;
mod executions;
mod files;
mod markers;
mod memories;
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
    contacts::{Contact, ContactRequest, ContactRequests, RequestId, RequestStatus},
    executions::{Activity, ActivityKind, Execution, Indicator},
    files::File,
    markers::{Spelling, rewrite_mention},
    memories::{Memories, Memory, MemoryKind, MemoryScope, MemoryStatus, MemorySystem, Segment},
    message::{Attempt, DeliveryState, Draft, Mention, Message, MessageType},
    people::{People, Person, PersonId, PersonType, id_of},
    rooms::{Member, Role, Room, RoomId, Rooms},
    sorted::{Order, Sorted, Span},
    tasks::{Change, Task, TaskId, TaskState, Work, WorkStatus},
    timeline::MessageId,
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

/// Lets `$owner` be indexed by `$id`, a place in its `$list`, from which nothing is ever removed.
macro_rules! indexed {
    ($owner:ident . $list:ident [$id:ident] -> $item:ident) => {
        #[derive(Clone, Copy, Eq, Hash, Ord, PartialEq, PartialOrd)]
        pub(crate) struct $id(usize);

        impl std::ops::Index<$id> for $owner {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$list[id.0]
            }
        }

        impl std::ops::IndexMut<$id> for $owner {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$list[id.0]
            }
        }
    };
}
use indexed;
