//! Answering a message, and telling Band how far the agent is with it.

use band_mcp_api::Id;
use band_mcp_client::{Draft, Mark};
use band_mcp_engine::InRoom;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use validator::{Validate, ValidationError};

use crate::catalogue::{
    advice::{CHECK_SENT_MESSAGE, explain_write},
    json::present,
    rules::{postable, require},
    tool::{Cx, Outcome, Tool, agent, reply, writes},
};

const CHECK_MARK: &str = "look with band_check_inbox";

pub(crate) fn tools() -> Vec<Tool> {
    vec![
        writes("band_reply", reply_to, CHECK_SENT_MESSAGE).title("Reply to a message").posts(),
        writes("band_mark_message", mark_message, CHECK_MARK).title("Mark messages").ordered(),
    ]
}

/// Answer a message from your inbox: posts to its sender, and marks it `processed`. Returns the `id` of
/// your answer.
#[derive(Deserialize, JsonSchema, Validate)]
struct ReplyTo {
    /// The `id` of the message that you answer
    #[schemars(with = "String")]
    message_id: Id,
    /// The text
    #[validate(custom(function = "postable"))]
    content: String,
    /// Who gets it beside the sender: handles, ids or names
    mentions: Option<Vec<String>>,
}

async fn reply_to(input: ReplyTo, cx: Cx<InRoom>) -> Outcome {
    let draft = Draft::new(input.content, input.mentions.unwrap_or_default());
    let replied = agent(&cx)?.outbox().reply(&input.message_id, draft).await?;
    if replied.was_processed {
        cx.note("That message was already processed, so it may have had an answer before.");
    }
    if let Err(error) = &replied.marked {
        cx.note(format!(
            "Your answer is posted, so do not send it again. But the message is still in your inbox: \
             use band_mark_message. {}",
            explain_write(error, CHECK_MARK),
        ));
    }
    reply(&present(&json!({"id": replied.receipt.id(), "marked": replied.marked.is_ok()})))
}

/// Tell Band how far you are with messages that need no reply, or that take long. Only `processed` takes one
/// out of your inbox, and out of the queue of every other program that uses this agent's key. Give
/// `message_id` or `message_ids`. Returns the new status.
#[derive(Deserialize, JsonSchema, Validate)]
#[validate(schema(function = "is_complete"))]
struct MarkMessage {
    /// The message's `id`
    #[schemars(with = "Option<String>")]
    message_id: Option<Id>,
    /// The ids of several messages of this room
    #[schemars(with = "Option<Vec<String>>")]
    #[validate(length(max = 100))]
    message_ids: Option<Vec<Id>>,
    /// `processing` while you work on it, then `processed` or `failed`
    #[serde(default)]
    status: Status,
    /// What went wrong; needed for `failed`
    error: Option<String>,
}

#[derive(Clone, Copy, Default, Deserialize, Serialize, JsonSchema, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Status {
    Processing,
    #[default]
    Processed,
    Failed,
}

fn is_complete(input: &MarkMessage) -> Result<(), ValidationError> {
    let has_several = input.message_ids.as_ref().is_some_and(|ids| !ids.is_empty());
    require(input.message_id.is_some() || has_several, "Give `message_id` or `message_ids`")?;
    let is_explained = input.status != Status::Failed || input.error.is_some();
    require(is_explained, "The status `failed` needs an `error`")
}

async fn mark_message(input: MarkMessage, cx: Cx<InRoom>) -> Outcome {
    let mark = match input.status {
        Status::Processing => Mark::Processing,
        Status::Processed => Mark::Processed,
        Status::Failed => Mark::Failed(input.error.unwrap_or_default()),
    };
    let is_one = input.message_ids.as_ref().is_none_or(Vec::is_empty);
    let mut ids: Vec<Id> = Vec::new();
    for id in input.message_id.into_iter().chain(input.message_ids.unwrap_or_default()) {
        ids.extend((!ids.contains(&id)).then_some(id));
    }
    let outcomes = agent(&cx)?.inbox().mark_all(&ids, &mark).await?;

    let (mut marked, mut unmarked, mut failure) = (Vec::new(), Vec::new(), None);
    let mut some_stay_processed = false;
    for (id, outcome) in ids.iter().zip(outcomes) {
        match outcome {
            Ok(now) => {
                some_stay_processed |= now != mark;
                let status = if now == mark { input.status } else { Status::Processed };
                marked.push(json!({"id": id, "status": status}));
            }
            Err(error) => {
                unmarked.push(id);
                failure.get_or_insert((id, error));
            }
        }
    }
    if some_stay_processed {
        cx.note("What was already processed stays so. Only the status `processing` reopens it.");
    }
    match failure {
        Some((_, error)) if marked.is_empty() => return Err(error.into()),
        Some((id, error)) => {
            let why = explain_write(&error, CHECK_MARK);
            cx.note(format!("Those under `unmarked` failed. For {id}: {why}"));
        }
        None if is_one => return reply(&marked.pop()),
        None => {}
    }
    let unmarked = Some(unmarked).filter(|ids| !ids.is_empty());
    reply(&present(&json!({"messages": marked, "unmarked": unmarked})))
}
