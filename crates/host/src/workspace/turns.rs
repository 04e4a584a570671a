//! Keeping the hosts of a team in one room at a time.
//!
//! A host checks this before it starts a turn, and not inside the turn. A turn that waited there would hold
//! the slot which a teammate's question needs.

use std::{collections::HashMap, sync::Arc};

use band_mcp_local_server::engine::RoomId;
use parking_lot::Mutex;
use tokio::sync::watch;

#[derive(Debug, Default)]
pub(super) struct TeamTurns {
    /// The room in which each agent has a turn, by the agent's id.
    rooms: Mutex<HashMap<String, RoomId>>,
    changes: watch::Sender<()>,
}

/// One host's part in it.
pub(crate) struct Seat {
    turns: Arc<TeamTurns>,
    agent_id: String,
    changes: watch::Receiver<()>,
}

impl Seat {
    pub(super) fn new(turns: Arc<TeamTurns>, agent_id: &str) -> Self {
        Self { changes: turns.changes.subscribe(), turns, agent_id: agent_id.into() }
    }

    /// `decide` is given the room in which the others work, and returns the one in which this host does
    /// afterwards. No other host decides meanwhile.
    pub(crate) fn decide(&self, decide: impl FnOnce(Option<RoomId>) -> Option<RoomId>) {
        let mut rooms = self.turns.rooms.lock();
        let before = rooms.remove(&self.agent_id);
        let after = decide(rooms.values().next().cloned());
        if before != after {
            self.turns.changes.send_replace(());
        }
        rooms.extend(after.map(|room| (self.agent_id.clone(), room)));
    }

    /// Completes when some host has left a room, or entered one.
    pub(crate) async fn changed(&mut self) {
        let _ = self.changes.changed().await;
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.decide(|_| None);
    }
}
