//! Sending a message, declining to, and opening rooms.

use band_mcp_client::{Deed, Supervision, quoted};
use band_mcp_engine::{InRoom, Reply};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use validator::Validate;

use crate::catalogue::{
    advice::{CHECK_SENT_MESSAGE, explain},
    arguments::{NewMessage, NewRoom, Role},
    json::present,
    notes::note_pin,
    tool::{Cx, Outcome, Tool, agent, reads, reply, writes},
};

pub(crate) fn tools() -> Vec<Tool> {
    vec![
        writes("band_send_message", send_message, CHECK_SENT_MESSAGE)
            .title("Send a message")
            .posts(),
        reads("band_no_reply", no_reply).title("End the turn without a reply"),
        writes(
            "band_create_chatroom",
            create_chatroom,
            "look for the room with band_list_chats, or ask your owner",
        )
        .title("Create a room"),
    ]
}

/// Post a message to a room. This is how you answer someone or hand them work: only the participants
/// you mention are notified. Returns the message's id and its recipients, not their answer.
#[derive(Deserialize, JsonSchema, Validate)]
struct SendMessage {
    #[serde(flatten)]
    #[validate(nested)]
    message: NewMessage,
}

async fn send_message(input: SendMessage, cx: Cx<InRoom>) -> Outcome {
    let (caller, draft) = (agent(&cx)?, input.message.into());
    if let Some(receipt) = caller.outbox().send_unless_held(&draft).await? {
        return reply(&receipt.into_body().data());
    }
    cx.note(
        "This agent takes your next message as its answer. So this one is held, and goes out with \
         your final text as one message, or sooner if you start a wait. Do not send it again.",
    );
    reply(&json!({"success": true, "status": "held"}))
}

/// End your turn without posting, when a message needs no answer from you, such as a thank-you.
/// Nothing reaches the room. Returns the status `no_reply`.
#[derive(Deserialize, JsonSchema, Validate)]
struct NoReply {
    /// Why, for the operator's record
    #[expect(dead_code, reason = "it reaches the operator through the activity")]
    reason: Option<String>,
}

async fn no_reply(_: NoReply, cx: Cx) -> Outcome {
    if let Some(supervision) = cx.extension::<Supervision>() {
        supervision.record(Deed::Declined);
    }
    reply(&json!({"status": "no_reply"}))
}

/// Open a new room that you own, for work that does not belong in an existing one. It starts with
/// you and `participants`. Returns the room's id as plain text.
#[derive(Deserialize, JsonSchema, Validate)]
struct CreateChatroom {
    #[serde(flatten)]
    #[validate(nested)]
    room: NewRoom,
    /// Who else is in it: handles, ids or names of your peers
    #[validate(length(max = 100))]
    participants: Option<Vec<String>>,
}

async fn create_chatroom(input: CreateChatroom, cx: Cx) -> Outcome {
    let caller = agent(&cx)?;
    let request = caller.post("chats").json(&json!({"chat": present(&input.room)}));
    let room = caller.write(request).await?.data();
    note_pin(&cx);
    let Some(id) = room["id"].as_str() else { return reply(&room) };

    let in_new_room = caller.in_room(&id.parse()?);
    let mut failures = Vec::new();
    for wanted in input.participants.unwrap_or_default() {
        let added = in_new_room.members().add(&wanted, Role::Member.name()).await;
        failures.extend(added.err().map(|error| (quoted(&wanted), error)));
    }
    if let Some((first, error)) = failures.first() {
        let names: Vec<_> = failures.iter().map(|(name, _)| name.as_str()).collect();
        let (names, why) = (names.join(", "), explain(error));
        cx.note(format!("The room is made, but {names} could not be added. For {first}: {why}"));
    }
    Ok(Reply::text(id))
}
