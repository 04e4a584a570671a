//! The agent's tools for reading and waiting.

use band_mcp_api::Id;
use band_mcp_engine::{InRoom, Reply};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use validator::{Validate, ValidationError};

use crate::{
    body::present,
    caller::Caller,
    catalogue::{
        arguments::{NewMessage, number},
        paging::AgentPage,
        survey::Survey,
        tool::{Cx, Outcome, Tool},
        waiting::Wait,
    },
    operations::mark::Mark,
    polling::snapshot::Record,
    rules::require,
    size::{count_fitting, sent_size},
};

pub(crate) fn tools() -> Vec<Tool> {
    vec![
        Tool::reads("band_whoami", whoami).title("Show this agent"),
        Tool::reads("band_list_chats", list_chats).title("List rooms"),
        Tool::reads("band_read_messages", read_messages).title("Read messages"),
        Tool::reads("band_wait_for_messages", wait_for_messages).title("Wait for messages"),
        Tool::writes("band_ask", ask).title("Ask and await the answer").posts(),
        Tool::reads("band_check_inbox", check_inbox).title("Check the inbox"),
        Tool::writes("band_mark_message", mark_message).title("Mark a message").ordered(),
    ]
}

/// Find out which agent you are. Returns your id, handle, name and owner, and the plan's `feature_flags`.
#[derive(Deserialize, JsonSchema, Validate)]
struct Whoami {}

async fn whoami(_: Whoami, cx: Cx) -> Outcome {
    Reply::json(&Caller::agent(&cx)?.profile().await?)
}

/// Find the rooms that you are in. Returns a page of them; a room's `id` is the `chat_id` of other tools.
#[derive(Deserialize, JsonSchema, Validate)]
struct ListChats {
    #[serde(flatten)]
    #[validate(nested)]
    paging: AgentPage,
}

async fn list_chats(input: ListChats, cx: Cx) -> Outcome {
    let caller = Caller::agent(&cx)?;
    input.paging.read(&caller, caller.get("chats")).await?.reply()
}

/// Catch up on a room. Returns the newest messages that mention you, oldest first; Band shows an agent no
/// others, nor its own. With them come `next_cursor` if there are older ones, and an `after` for
/// band_wait_for_messages.
#[derive(Deserialize, JsonSchema, Validate)]
struct ReadMessages {
    /// The most messages to return
    #[serde(default = "number::<20>")]
    #[validate(range(min = 1, max = 100))]
    limit: u32,
    /// A `next_cursor`, to go further back
    cursor: Option<String>,
}

async fn read_messages(input: ReadMessages, cx: Cx<InRoom>) -> Outcome {
    let caller = Caller::agent(&cx)?;
    let mut end = match input.cursor {
        None => Some(caller.end_of_conversation().await?),
        Some(_) => None,
    };
    let (list, mut limit) = (caller.newest_first(&caller.chat()?), input.limit as usize);
    let (messages, pages) = loop {
        let (records, pages) = caller.page_at(&list, input.cursor.as_deref(), limit).await?;
        let records = Record::all(records);
        let mut messages = caller.show(&records).await;
        let fitting = count_fitting(messages.iter().map(sent_size));
        if fitting < messages.len().min(limit) {
            // Only Band can make the cursor that follows a shorter page.
            limit = fitting;
            continue;
        }
        if let Some(end) = &mut end {
            end.advance(records.iter().map(|record| record.stamp), None);
        }
        messages.reverse();
        break (messages, pages);
    };
    Reply::json(&present(&json!({
        "messages": messages,
        "next_cursor": pages.cursor(),
        "after": end.map(|end| end.encode(&caller.conversation_name())),
    })))
}

/// Wait in a room for messages that mention you. Returns as soon as there are any: `messages`, and the
/// `after` to pass next time so that you miss and repeat none. `timed_out` only means that nothing came yet.
#[derive(Deserialize, JsonSchema, Validate)]
struct WaitForMessages {
    #[serde(flatten)]
    #[validate(nested)]
    wait: Wait,
}

async fn wait_for_messages(input: WaitForMessages, cx: Cx<InRoom>) -> Outcome {
    input.wait.run(&Caller::agent(&cx)?).await
}

/// Post a question or a job, and wait until everyone you mention has answered you. Returns `messages`,
/// with what others told you meanwhile. If `timed_out`, do not ask again: give its `after` to
/// band_wait_for_messages.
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
    input.wait.ask(&Caller::agent(&cx)?, &input.message.into()).await
}

/// See what is waiting for you: the messages that are not marked `processed`, over all your rooms or, if
/// you are bound to one, in that. Returns `messages`, each with its `chat_id`. Reading marks nothing.
#[derive(Deserialize, JsonSchema, Validate)]
struct CheckInbox {
    #[serde(flatten)]
    #[validate(nested)]
    survey: Survey,
}

async fn check_inbox(input: CheckInbox, cx: Cx) -> Outcome {
    input.survey.run(&Caller::agent(&cx)?).await
}

/// Tell Band how far you are with a message. Only `processed` takes it out of your inbox, and out of the
/// queue of every other program that uses this agent's key. Returns its new status.
#[derive(Deserialize, JsonSchema, Validate)]
#[validate(schema(function = "explains_failure"))]
struct MarkMessage {
    /// The message's `id`
    #[schemars(with = "String")]
    message_id: Id,
    /// `processing` while you work on it, then `processed` or `failed`
    #[serde(default)]
    status: Delivery,
    /// What went wrong; needed for `failed`
    error: Option<String>,
}

#[derive(Default, Deserialize, Serialize, JsonSchema, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Delivery {
    Processing,
    #[default]
    Processed,
    Failed,
}

fn explains_failure(input: &MarkMessage) -> Result<(), ValidationError> {
    require(
        input.status != Delivery::Failed || input.error.is_some(),
        "The status `failed` needs an `error`",
    )
}

async fn mark_message(input: MarkMessage, cx: Cx<InRoom>) -> Outcome {
    let mark = match input.status {
        Delivery::Processing => Mark::Processing,
        Delivery::Processed => Mark::Processed,
        Delivery::Failed => Mark::Failed(input.error.unwrap_or_default()),
    };
    let mut status = input.status;
    if Caller::agent(&cx)?.mark(input.message_id.as_str(), &mark).await? != mark {
        cx.note("It was already processed, and stays so. Only the status `processing` reopens it.");
        status = Delivery::Processed;
    }
    Reply::json(&json!({"id": input.message_id, "status": status}))
}
