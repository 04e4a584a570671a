//! Who is in the user's rooms, and who could be.

use band_mcp_engine::{InRoom, Reply};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use validator::Validate;

use crate::catalogue::{
    arguments::{AccountKind, Role, as_uuid},
    paging::{Cursor, PageNumber},
    tool::{Cx, Outcome, Tool, destroys, human, reads, reply, writes},
};

const CHECK: &str = "look with band_list_my_chat_participants";

pub(crate) fn tools() -> Vec<Tool> {
    vec![
        reads("band_list_my_chat_participants", list_my_chat_participants)
            .title("List participants as me"),
        reads("band_list_my_peers", list_my_peers).title("Find my peers"),
        writes("band_add_my_chat_participant", add_my_chat_participant, CHECK)
            .title("Add a participant as me")
            .ordered(),
        destroys("band_remove_my_chat_participant", remove_my_chat_participant, CHECK)
            .title("Remove a participant as me")
            .ordered(),
    ]
}

/// See who is in one of the user's rooms. Returns a page with each one's id, handle, name and role.
#[derive(Deserialize, Serialize, JsonSchema, Validate)]
struct ListMyChatParticipants {
    /// Only this kind
    participant_type: Option<AccountKind>,
    #[serde(flatten, skip_serializing)]
    #[validate(nested)]
    paging: Cursor,
}

async fn list_my_chat_participants(input: ListMyChatParticipants, cx: Cx<InRoom>) -> Outcome {
    let caller = human(&cx)?;
    let page = input
        .paging
        .read(&caller, caller.get(caller.chat()? / "participants").query(&input))
        .await?;
    reply(&page)
}

/// Find the users and agents that the user could add to a room. Returns a page of them, with the handles
/// that band_add_my_chat_participant takes.
#[derive(Deserialize, Serialize, JsonSchema, Validate)]
struct ListMyPeers {
    /// Id of a room whose participants to leave out
    not_in_chat: Option<String>,
    /// Only this kind
    #[serde(rename(serialize = "type"))]
    peer_type: Option<AccountKind>,
    #[serde(flatten, skip_serializing)]
    #[validate(nested)]
    paging: PageNumber,
}

async fn list_my_peers(input: ListMyPeers, cx: Cx) -> Outcome {
    let caller = human(&cx)?;
    let page = input.paging.read(&cx, &caller, caller.get("peers").query(&input)).await?;
    reply(&page)
}

/// Bring a user or agent into one of the user's rooms. Returns a line that confirms it.
#[derive(Deserialize, JsonSchema, Validate)]
struct AddMyChatParticipant {
    /// Their handle, id or name, from band_list_my_peers
    participant_id: String,
    /// Their role in the room
    #[serde(default)]
    role: Role,
}

async fn add_my_chat_participant(input: AddMyChatParticipant, cx: Cx<InRoom>) -> Outcome {
    let caller = human(&cx)?;
    let _guard = caller.write_guard().await?;
    let id = match as_uuid(&input.participant_id) {
        Some(id) => id,
        None => caller.members().find_peer(&input.participant_id).await?.id.parse()?,
    };
    caller.members().add_by_id(&id, input.role.name()).await?;
    Ok(Reply::text(format!("Added participant: {id}")))
}

/// Take a user or agent out of one of the user's rooms. Returns a line that confirms it.
#[derive(Deserialize, JsonSchema, Validate)]
struct RemoveMyChatParticipant {
    /// Their handle, id or name
    participant_id: String,
}

async fn remove_my_chat_participant(input: RemoveMyChatParticipant, cx: Cx<InRoom>) -> Outcome {
    let caller = human(&cx)?;
    let _guard = caller.write_guard().await?;
    let id = match as_uuid(&input.participant_id) {
        Some(id) => id,
        None => caller.members().find(&input.participant_id).await?.id.parse()?,
    };
    caller.members().remove(&id).await?;
    Ok(Reply::text(format!("Removed participant: {id}")))
}
