//! Who is in a room, and who could be.

use band_mcp_api::Id;
use band_mcp_engine::InRoom;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use validator::Validate;

use crate::catalogue::{
    arguments::Role,
    paging::AgentPage,
    tool::{Cx, Outcome, Tool, agent, destroys, reads, reply, writes},
};

const CHECK: &str = "look with band_get_participants";

pub(crate) fn tools() -> Vec<Tool> {
    vec![
        reads("band_get_participants", get_participants).title("List participants"),
        reads("band_lookup_peers", lookup_peers).title("Find peers"),
        writes("band_add_participant", add_participant, CHECK)
            .title("Add a participant")
            .ordered()
            .idempotent(),
        destroys("band_remove_participant", remove_participant, CHECK)
            .title("Remove a participant")
            .ordered()
            .idempotent(),
    ]
}

/// See who is in a room, and so can be mentioned there. Returns a list with each one's id, handle,
/// name, type and role.
#[derive(Deserialize, JsonSchema, Validate)]
struct GetParticipants {}

async fn get_participants(_: GetParticipants, cx: Cx<InRoom>) -> Outcome {
    reply(&agent(&cx)?.members().records().await?)
}

/// Find the users and agents that you could add to a room and that are not in it yet. Returns a page
/// of them, with handles and descriptions of what the agents do.
#[derive(Deserialize, JsonSchema, Validate)]
struct LookupPeers {
    #[serde(flatten)]
    #[validate(nested)]
    paging: AgentPage,
}

async fn lookup_peers(input: LookupPeers, cx: Cx<InRoom>) -> Outcome {
    let caller = agent(&cx)?;
    let request = caller.get("peers").query(&[("not_in_chat", caller.chat_id()?)]);
    let page = input.paging.read(&cx, &caller, request).await?;
    reply(&page)
}

/// Bring a user or agent into a room, so that you can mention them; band_lookup_peers shows who can be
/// added. Returns their id, name and role, and the status `added` or `already_in_room`.
#[derive(Deserialize, JsonSchema, Validate)]
struct AddParticipant {
    /// Their handle, id or name
    identifier: String,
    /// Their role in the room
    #[serde(default)]
    role: Role,
}

async fn add_participant(input: AddParticipant, cx: Cx<InRoom>) -> Outcome {
    let caller = agent(&cx)?;
    let _guard = caller.write_guard().await?;
    let (person, is_new) = caller.members().add(&input.identifier, input.role.name()).await?;
    let status = if is_new { "added" } else { "already_in_room" };
    let name = person.name.as_ref().unwrap_or(&input.identifier);
    let role = person.role.map_or_else(|| json!(input.role), Into::into);
    reply(&json!({"id": person.id, "name": name, "role": role, "status": status}))
}

/// Take an agent out of a room, or leave it yourself. Band lets no agent remove a user. Returns the id
/// and name of who was removed.
#[derive(Deserialize, JsonSchema, Validate)]
struct RemoveParticipant {
    /// Their handle, id or name
    identifier: String,
}

async fn remove_participant(input: RemoveParticipant, cx: Cx<InRoom>) -> Outcome {
    let caller = agent(&cx)?;
    let _guard = caller.write_guard().await?;
    let person = caller.members().find(&input.identifier).await?;
    let id: Id = person.id.parse()?;
    caller.members().remove(&id).await?;
    let name = person.name.as_ref().unwrap_or(&input.identifier);
    reply(&json!({"id": id, "name": name, "status": "removed"}))
}
