use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Uuid;

use super::{PersonId, Sorted, Stamp};

/// Memories, kept apart by the user whose agent wrote them: none is visible beyond that circle.
#[derive(Default)]
pub(crate) struct Memories {
    by_owner: HashMap<PersonId, Sorted<Memory>>,
    stamps: HashMap<Uuid, Stamp>,
}

#[derive(Clone)]
pub(crate) struct Memory {
    pub id: Uuid,
    pub author: PersonId,
    pub content: String,
    pub thought: String,
    pub system: MemorySystem,
    pub kind: MemoryKind,
    pub segment: Segment,
    pub scope: MemoryScope,
    pub subject: Option<Uuid>,
    pub metadata: Value,
    pub status: MemoryStatus,
    pub inserted_at: Stamp,
    pub updated_at: Stamp,
}

#[derive(Clone, Copy, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum MemorySystem {
    Sensory,
    Working,
    LongTerm,
}

#[derive(Clone, Copy, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum MemoryKind {
    Iconic,
    Echoic,
    Haptic,
    Episodic,
    Semantic,
    Procedural,
}

#[derive(Clone, Copy, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Segment {
    User,
    Agent,
    Tool,
    Guideline,
}

#[derive(Clone, Copy, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum MemoryScope {
    Agent,
    Subject,
    Organization,
}

#[derive(Clone, Copy, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum MemoryStatus {
    Active,
    Superseded,
    Archived,
}

impl Memories {
    pub(crate) fn of(&self, owner: PersonId) -> Option<&Sorted<Memory>> {
        self.by_owner.get(&owner)
    }

    pub(crate) fn find(&mut self, owner: PersonId, id: &str) -> Option<&mut Memory> {
        let at = self.stamps.get(&id.parse().ok()?)?;
        self.by_owner.get_mut(&owner)?.get_mut(*at)
    }

    pub(crate) fn add(&mut self, owner: PersonId, memory: Memory) {
        self.stamps.insert(memory.id, memory.inserted_at);
        self.by_owner.entry(owner).or_default().insert(memory.inserted_at, memory);
    }

    pub(crate) fn remove(&mut self, owner: PersonId, id: &str) -> Option<Memory> {
        let at = self.find(owner, id)?.inserted_at;
        let memory = self.by_owner.get_mut(&owner)?.remove(at)?;
        self.stamps.remove(&memory.id);
        Some(memory)
    }

    pub(super) fn remove_all_by(&mut self, owner: PersonId, author: PersonId) {
        let Some(kept) = self.by_owner.get_mut(&owner) else { return };
        for memory in kept.values().filter(|memory| memory.author == author) {
            self.stamps.remove(&memory.id);
        }
        kept.retain(|memory| memory.author != author);
    }
}

impl MemorySystem {
    pub(crate) fn holds(self, kind: MemoryKind) -> bool {
        let is_sensory =
            matches!(kind, MemoryKind::Iconic | MemoryKind::Echoic | MemoryKind::Haptic);
        is_sensory == (self == Self::Sensory)
    }
}
