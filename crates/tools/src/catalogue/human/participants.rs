//! Who is in the user's rooms, and who could be.

use band_mcp_api::Id;
use band_mcp_engine::{InRoom, Reply};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use validator::Validate;

use crate::{
    caller::Caller,
    catalogue::{
        arguments::{AccountKind, Cursor, PageNumber, Role},
        tool::{Cx, Outcome, Tool},
    },
    people::Participant,
};

const CHECK: &str = "look with band_list_my_chat_participants";

pub(crate) fn tools() -> Vec<Tool> {
    vec![
        Tool::reads("band_list_my_chat_participants", list_my_chat_participants),
        Tool::reads("band_list_my_peers", list_my_peers),
        Tool::writes("band_add_my_chat_participant", add_my_chat_participant).ordered(),
        Tool::destroys("band_remove_my_chat_participant", remove_my_chat_participant).ordered(),
    ]
}

/// See who is in one of the user's rooms. Returns a page with each one's id, handle, name and role.
#[derive(Deserialize, Serialize, JsonSchema, Validate)]
struct ListMyChatParticipants {
    /// Only this kind
    participant_type: Option<AccountKind>,
    #[serde(flatten)]
    #[validate(nested)]
    paging: Cursor,
}

async fn list_my_chat_participants(input: ListMyChatParticipants, cx: Cx<InRoom>) -> Outcome {
    let caller = Caller::human(&cx)?;
    caller.read(caller.get(caller.chat()? / "participants").query(&input)).await?.reply()
}

/// Find the users and agents that the user could add to a room. Returns a page of them, with the ids
/// that band_add_my_chat_participant takes.
#[derive(Deserialize, Serialize, JsonSchema, Validate)]
struct ListMyPeers {
    /// Id of a room whose participants to leave out
    not_in_chat: Option<String>,
    /// Only this kind
    #[serde(rename(serialize = "type"))]
    peer_type: Option<AccountKind>,
    #[serde(flatten)]
    #[validate(nested)]
    paging: PageNumber,
}

async fn list_my_peers(input: ListMyPeers, cx: Cx) -> Outcome {
    let caller = Caller::human(&cx)?;
    caller.read(caller.get("peers").query(&input)).await?.reply()
}

/// Bring a user or agent into one of the user's rooms. Returns a line that confirms it.
#[derive(Deserialize, Serialize, JsonSchema, Validate)]
struct AddMyChatParticipant {
    /// Their id, from band_list_my_peers
    participant_id: String,
    /// Their role in the room
    #[serde(default)]
    role: Role,
}

async fn add_my_chat_participant(input: AddMyChatParticipant, cx: Cx<InRoom>) -> Outcome {
    let caller = Caller::human(&cx)?;
    let request = caller.post(caller.chat()? / "participants").json(&json!({"participant": input}));
    let _turn = caller.context.turn().await?;
    if let Ok(person) = Participant::deserialize(caller.write(request, CHECK).await?.data()) {
        caller.cache().roster.add(person);
    }
    Ok(Reply::text(format!("Added participant: {}", input.participant_id)))
}

/// Take a user or agent out of one of the user's rooms. Returns a line that confirms it.
#[derive(Deserialize, JsonSchema, Validate)]
struct RemoveMyChatParticipant {
    /// Their id, from band_list_my_chat_participants
    #[schemars(with = "String")]
    participant_id: Id,
}

async fn remove_my_chat_participant(input: RemoveMyChatParticipant, cx: Cx<InRoom>) -> Outcome {
    let caller = Caller::human(&cx)?;
    let request = caller.delete(caller.chat()? / "participants" / &input.participant_id);
    let _turn = caller.context.turn().await?;
    let removal = caller.commit(request, CHECK).await;
    caller.cache().roster.clear();
    removal?;
    Ok(Reply::text(format!("Removed participant: {}", input.participant_id)))
}
