//! Snapshots that a wait has read only in part, kept so that the next need not page through them again.

use std::{collections::VecDeque, sync::Arc};

use band_mcp_engine::RoomId;
use parking_lot::Mutex;

use super::snapshot::Snapshot;

/// For all rooms together. Past it, those that were read longest ago go.
const MAX_BYTES: usize = 64 * 1024 * 1024;
/// Roughly the memory that a parsed message takes beside its text.
const RECORD_BYTES: usize = 2_000;

/// Each room's snapshot with its size, the one read last at the back.
#[derive(Default)]
pub(crate) struct Backlogs(Mutex<VecDeque<(RoomId, Arc<Snapshot>, usize)>>);

impl Backlogs {
    pub(crate) fn get(&self, room: &RoomId) -> Option<Arc<Snapshot>> {
        self.0
            .lock()
            .iter()
            .find(|(id, ..)| id == room)
            .map(|(_, snapshot, _)| Arc::clone(snapshot))
    }

    /// `None` says that the room has been read to its end.
    pub(crate) fn set(&self, room: &RoomId, snapshot: Option<Arc<Snapshot>>) {
        let mut backlogs = self.0.lock();
        backlogs.retain(|(id, ..)| id != room);
        let Some(snapshot) = snapshot else { return };
        let size = snapshot.messages.iter().map(|message| message.size + RECORD_BYTES).sum();
        let mut total = size + backlogs.iter().map(|(.., size)| size).sum::<usize>();
        while total > MAX_BYTES
            && let Some((.., size)) = backlogs.pop_front()
        {
            total -= size;
        }
        backlogs.push_back((room.clone(), snapshot, size));
    }
}
