//! The agent's tools for finding and naming its rooms, waiting and asking.

use band_mcp_client::Identity;
use band_mcp_engine::InRoom;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use validator::Validate;

use crate::catalogue::{
    advice::CHECK_SENT_MESSAGE,
    arguments::{NewMessage, one_line},
    checking::Check,
    paging::AgentPage,
    rules::visible,
    tool::{Cx, Outcome, Tool, agent, reads, reply, writes},
    waiting::{Wait, WaitFor},
};

pub(crate) fn tools() -> Vec<Tool> {
    vec![
        reads("band_whoami", whoami).title("Show this agent"),
        reads("band_list_chats", list_chats).title("List rooms"),
        writes("band_rename_chat", rename_chat, "look with band_list_chats")
            .title("Rename a room")
            .ordered(),
        reads("band_wait_for_messages", wait_for_messages).title("Wait for messages"),
        writes("band_ask", ask, CHECK_SENT_MESSAGE).title("Ask and await the answer").posts(),
        reads("band_check_inbox", check_inbox).title("Check the inbox"),
    ]
}

/// Find out which agent you are. Returns your id, handle and name, your `owner_handle`, and the plan's `feature_flags`.
#[derive(Deserialize, JsonSchema, Validate)]
struct Whoami {}

async fn whoami(_: Whoami, cx: Cx) -> Outcome {
    let (mut profile, identity) = agent(&cx)?.profile().read().await?;
    if let (Some(fields), Some(owner)) =
        (profile.as_object_mut(), identity.as_ref().and_then(Identity::owner_handle))
    {
        fields.insert("owner_handle".into(), owner.into());
    }
    reply(&profile)
}

/// Find the rooms that you are in. Returns a page of them; a room's `id` is the `chat_id` of other tools.
#[derive(Deserialize, JsonSchema, Validate)]
struct ListChats {
    #[serde(flatten)]
    #[validate(nested)]
    paging: AgentPage,
}

async fn list_chats(input: ListChats, cx: Cx) -> Outcome {
    let caller = agent(&cx)?;
    let page = input.paging.read(&cx, &caller, caller.get("chats")).await?;
    reply(&page)
}

/// Give a room a new title. Band lets only the room's owner do that. Returns the room.
#[derive(Deserialize, JsonSchema, Validate)]
struct RenameChat {
    /// The new title
    #[validate(length(max = 120), custom(function = "one_line"), custom(function = "visible"))]
    title: String,
}

async fn rename_chat(input: RenameChat, cx: Cx<InRoom>) -> Outcome {
    let caller = agent(&cx)?;
    let change = json!({"chat": {"title": input.title.trim()}});
    let request = caller.patch(caller.chat()?).json(&change).repeatable();
    let receipt = caller.write_in_turn(request).await?;
    reply(&receipt.data())
}

/// Wait in one room for messages that mention you; band_check_inbox waits in all. Returns as soon as there are any:
/// `messages`, and the `after` to pass next time so that you miss and repeat none. `timed_out` only means
/// that nothing came yet.
#[derive(Deserialize, JsonSchema, Validate)]
struct WaitForMessages {
    #[serde(flatten)]
    #[validate(nested)]
    wait: WaitFor,
}

async fn wait_for_messages(input: WaitForMessages, cx: Cx<InRoom>) -> Outcome {
    input.wait.run(&cx, &agent(&cx)?).await
}

/// Post a question or a job, and wait until everyone you mention has answered: the next message from each
/// counts as their answer. Returns `messages`, with what others told you meanwhile. If `timed_out`, do not ask
/// again: give its `after` and `waiting_for` to band_wait_for_messages. Answers stay in your inbox until
/// marked.
#[derive(Deserialize, JsonSchema, Validate)]
struct Ask {
    #[serde(flatten)]
    #[validate(nested)]
    message: NewMessage,
    #[serde(flatten)]
    #[validate(nested)]
    wait: Wait,
}

async fn ask(input: Ask, cx: Cx<InRoom>) -> Outcome {
    input.wait.ask(&cx, &agent(&cx)?, &input.message.into()).await
}

/// See who needs you, or wait until someone does, over all your rooms or, if you are bound to one, in that.
/// Returns the `messages` that are not marked `processed`, each with its `chat_id`; one that you have begun
/// or failed has a `status`, and ends no wait. Reading marks nothing: answer with band_reply.
#[derive(Deserialize, JsonSchema, Validate)]
struct CheckInbox {
    #[serde(flatten)]
    #[validate(nested)]
    check: Check,
}

async fn check_inbox(input: CheckInbox, cx: Cx) -> Outcome {
    input.check.run(&cx, &agent(&cx)?).await
}
