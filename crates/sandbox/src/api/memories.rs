//! One memory at a time: writing, reading, retiring and deleting it.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{Call, Outcome, Refusal, Reply, call::require_visible, reply::extend};
use crate::{
    Feature,
    world::{Memory, MemoryKind, MemoryScope, MemoryStatus, MemorySystem, Segment},
};

#[derive(Deserialize)]
struct NewMemory {
    content: String,
    thought: String,
    system: MemorySystem,
    #[serde(rename = "type")]
    kind: MemoryKind,
    segment: Segment,
    scope: Option<MemoryScope>,
    subject_id: Option<Uuid>,
    metadata: Option<Metadata>,
}

#[derive(Default, Deserialize, Serialize)]
struct Metadata {
    #[serde(skip_serializing_if = "Option::is_none")]
    tags: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    references: Option<Vec<String>>,
}

pub(super) fn create(call: &mut Call) -> Outcome {
    #[derive(Deserialize)]
    struct Body {
        memory: NewMemory,
    }

    let NewMemory { content, thought, system, kind, segment, scope, subject_id, metadata } =
        call.json::<Body>()?.memory;
    require_visible("content", &content)?;
    require_visible("thought", &thought)?;
    if !system.holds(kind) {
        return Err(Refusal::invalid("type", "does not belong to this memory system"));
    }
    let scope = match (scope, subject_id) {
        (Some(MemoryScope::Subject), None) => {
            return Err(Refusal::invalid("subject_id", "is required for the subject scope"));
        }
        (Some(scope), _) => scope,
        (None, Some(_)) => MemoryScope::Subject,
        (None, None) => MemoryScope::Agent,
    };
    if scope == MemoryScope::Organization {
        call.require(Feature::Organizations)?;
    }

    let now = call.world.clock.tick();
    let memory = Memory {
        id: Uuid::new_v4(),
        author: call.caller,
        content,
        thought,
        system,
        kind,
        segment,
        scope,
        subject: subject_id,
        metadata: json!(metadata.unwrap_or_default()),
        status: MemoryStatus::Active,
        inserted_at: now,
        updated_at: now,
    };
    let reply = Reply::created(view(call, &memory));
    call.world.memories.add(call.world.people.user_behind(call.caller), memory);
    Ok(reply)
}

pub(super) fn get(call: &mut Call, id: &str) -> Outcome {
    let memory = visible(call, id)?.clone();
    Ok(Reply::data(view(call, &memory)))
}

pub(super) fn move_to(call: &mut Call, id: &str, status: MemoryStatus) -> Outcome {
    let (me, is_agent, now) = (call.caller, call.me().is_agent(), call.world.clock.tick());
    let memory = visible(call, id)?;
    if is_agent && memory.author != me {
        return Err(Refusal::forbidden("Only its author can change a memory"));
    }
    if status == MemoryStatus::Active && memory.status != MemoryStatus::Archived {
        return Err(Refusal::invalid("status", "only an archived memory can be restored"));
    }
    (memory.status, memory.updated_at) = (status, now);
    get(call, id)
}

pub(super) fn delete(call: &mut Call, id: &str) -> Outcome {
    call.world.memories.remove(call.caller, id).ok_or_else(|| Refusal::not_found("Memory"))?;
    Ok(Reply::no_content())
}

/// A user sees all that their agents remember; an agent, its own and what its siblings share.
fn visible<'a>(call: &'a mut Call, id: &str) -> Result<&'a mut Memory, Refusal> {
    let (me, user) = (call.caller, call.world.people.user_behind(call.caller));
    let memory = call.world.memories.find(user, id);
    memory
        .filter(|memory| me == user || me == memory.author || memory.scope != MemoryScope::Agent)
        .ok_or_else(|| Refusal::not_found("Memory"))
}

pub(super) fn view(call: &Call, memory: &Memory) -> Value {
    let people = &call.world.people;
    // An organisation is a user and their agents, so it goes by that user's id.
    let organization = people[people.user_behind(memory.author)].id;
    let mut view = json!({
        "id": memory.id,
        "content": memory.content,
        "thought": memory.thought,
        "system": memory.system,
        "type": memory.kind,
        "segment": memory.segment,
        "scope": memory.scope,
        "status": memory.status,
        "subject_id": memory.subject,
        "source_agent_id": people[memory.author].id,
        "organization_id": call.world.has(Feature::Organizations).then_some(organization),
        "metadata": memory.metadata,
        "inserted_at": memory.inserted_at,
    });
    if !call.me().is_agent() {
        let subject = memory.subject.and_then(|id| people.by_uuid(id)).map(|id| &people[id]);
        let more = json!({
            "source_agent_name": people[memory.author].name,
            "subject_name": subject.map(|subject| &subject.name),
            "subject_type": subject.map(|subject| if subject.is_agent() { "agent" } else { "user" }),
            "updated_at": memory.updated_at,
        });
        extend(&mut view, more);
    }
    view
}
