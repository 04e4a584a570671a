//! The cap on running calls, shared out so that nothing slow can use it all up.

use std::sync::Arc;

use dashmap::{DashMap, Entry};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::RoomId;

/// The least that one room may take of the cap, where that is large enough to matter.
const MIN_ROOM_SHARE: usize = 64;

#[derive(Debug)]
pub(crate) struct Slots {
    cap: usize,
    shared: Arc<Semaphore>,
    /// The lanes that someone is in or waits for, each with their number.
    lanes: DashMap<Lane, (usize, Arc<Semaphore>)>,
}

/// What a call may be slow because of.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Lane {
    /// It gets a quarter of the cap.
    Room(RoomId),
    /// It gets a cap of its own, so that it can only hold up its own tools.
    Server(Arc<str>),
}

/// The right to run.
#[derive(Debug)]
pub(crate) struct Slot {
    _permits: [Option<OwnedSemaphorePermit>; 2],
    _member: Option<Member>,
}

impl Slots {
    pub(crate) fn new(cap: usize) -> Self {
        Self { cap, shared: Arc::new(Semaphore::new(cap)), lanes: DashMap::new() }
    }

    pub(crate) async fn take(self: &Arc<Self>, lane: Option<&Lane>) -> Slot {
        let (member, share) = lane.map(|lane| self.join(lane)).unzip();
        let own = match share {
            Some(share) => share.acquire_owned().await.ok(),
            None => None,
        };
        let shared = match lane {
            Some(Lane::Server(_)) => None,
            _ => Arc::clone(&self.shared).acquire_owned().await.ok(),
        };
        Slot { _permits: [shared, own], _member: member }
    }

    fn join(self: &Arc<Self>, lane: &Lane) -> (Member, Arc<Semaphore>) {
        let width = match lane {
            Lane::Room(_) => MIN_ROOM_SHARE.max(self.cap / 4),
            Lane::Server(_) => self.cap,
        };
        let mut entry =
            self.lanes.entry(lane.clone()).or_insert_with(|| (0, Semaphore::new(width).into()));
        entry.0 += 1;
        (Member { slots: Arc::clone(self), lane: lane.clone() }, Arc::clone(&entry.1))
    }
}

#[derive(Debug)]
struct Member {
    slots: Arc<Slots>,
    lane: Lane,
}

impl Drop for Member {
    fn drop(&mut self) {
        let Entry::Occupied(mut lane) = self.slots.lanes.entry(self.lane.clone()) else { return };
        lane.get_mut().0 -= 1;
        if lane.get().0 == 0 {
            lane.remove();
        }
    }
}
