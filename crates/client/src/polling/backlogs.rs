//! Snapshots that a wait has read only in part, kept so that the next need not page through them again.

use std::{collections::VecDeque, sync::Arc};

use band_mcp_engine::RoomId;
use parking_lot::Mutex;

use super::snapshot::Snapshot;

/// For all rooms of all tenants together. Past it, those that were read longest ago go.
const MAX_BYTES: usize = 64 * 1024 * 1024;
/// Roughly the memory that a parsed message takes beside its text.
const RECORD_BYTES: usize = 1_000;

/// The snapshots of one account.
#[derive(Default)]
pub(crate) struct Backlogs {
    owner: u64,
    store: Arc<Mutex<Store>>,
}

#[derive(Default)]
struct Store {
    last_owner: u64,
    /// The one that was read last is at the back.
    entries: VecDeque<Entry>,
}

struct Entry {
    owner: u64,
    room: RoomId,
    snapshot: Arc<Snapshot>,
    size: usize,
}

impl Backlogs {
    /// Those of another account, within the same limit.
    pub(crate) fn sibling(&self) -> Self {
        let mut store = self.store.lock();
        store.last_owner += 1;
        Self { owner: store.last_owner, store: Arc::clone(&self.store) }
    }

    pub(crate) fn get(&self, room: &RoomId) -> Option<Arc<Snapshot>> {
        let store = self.store.lock();
        let entry = store.entries.iter().find(|entry| self.owns(entry, room))?;
        Some(Arc::clone(&entry.snapshot))
    }

    /// `None` says that the room has been read to its end.
    pub(crate) fn set(&self, room: &RoomId, snapshot: Option<Arc<Snapshot>>) {
        let entries = &mut self.store.lock().entries;
        entries.retain(|entry| !self.owns(entry, room));
        let Some(snapshot) = snapshot else { return };
        let size = snapshot.messages.iter().map(|message| message.size() + RECORD_BYTES).sum();
        let mut total = size + entries.iter().map(|entry| entry.size).sum::<usize>();
        while total > MAX_BYTES
            && let Some(oldest) = entries.pop_front()
        {
            total -= oldest.size;
        }
        entries.push_back(Entry { owner: self.owner, room: room.clone(), snapshot, size });
    }

    fn owns(&self, entry: &Entry, room: &RoomId) -> bool {
        entry.owner == self.owner && entry.room == *room
    }
}
