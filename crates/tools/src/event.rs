//! Events: what an agent shows the people of a room without addressing anyone.

use std::{borrow::Cow, time::Duration};

use band_mcp_api::{Path, Request};
use band_mcp_engine::{InRoom, JsonObject, ToolError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use validator::{Validate, ValidationError};

use crate::{
    Cx, Outcome, Room, Scope, Tool,
    arguments::{require, visible},
    body::present,
    caller::Caller,
    failure::{Failure, Sent},
};

const MAX_CONTENT_LENGTH: usize = 16_384;
const MAX_METADATA_BYTES: usize = 65_536;
const CUT: &str = "\n[… the middle was cut out …]\n";
const CHECK: &str = "an event only informs, so go on without it";

pub(crate) fn tool(offers_tool_events: bool) -> Tool {
    let name = "band_send_event";
    let tool = if offers_tool_events {
        Tool::writes(name, send_event::<EventKind>)
    } else {
        Tool::writes(name, send_event::<OwnKind>)
    };
    tool.posts()
}

/// What an event reports.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EventKind {
    /// The agent's reasoning.
    Thought,
    /// Something that went wrong.
    Error,
    /// Progress on a task.
    Task,
    /// A tool that is about to run.
    ToolCall,
    /// What a tool returned.
    ToolResult,
}

// What is left for the model when its adapter reports the tool calls.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum OwnKind {
    Thought,
    Error,
    Task,
}

/// Show the room's people what you are thinking or doing. An event mentions nobody and reaches no
/// other agent, so it is not a reply: use band_send_message for that. Returns the event's id.
#[derive(Deserialize, JsonSchema, Validate)]
struct SendEvent<Kind> {
    /// What to show; past 16,384 characters its middle is cut out
    #[validate(custom(function = "visible"))]
    content: String,
    /// What the event reports
    message_type: Kind,
    /// Details for programs
    #[validate(custom(function = "fits"))]
    metadata: Option<JsonObject>,
}

fn fits(metadata: &JsonObject) -> Result<(), ValidationError> {
    require(
        json!(metadata).to_string().len() <= MAX_METADATA_BYTES,
        "is over the limit of 65,536 bytes",
    )
}

async fn send_event<Kind: Serialize>(input: SendEvent<Kind>, cx: Cx<InRoom>) -> Outcome {
    if input.content.chars().nth(MAX_CONTENT_LENGTH).is_some() {
        cx.note("`content` was over 16,384 characters, so its middle was cut out.");
    }
    let request =
        request(cx.state(), &input.message_type, &input.content, input.metadata.as_ref())?;
    Caller::agent(&cx)?.write_in_turn(request, CHECK).await?.reply_with_data()
}

impl Room {
    /// Posts an event to this room as the agent, outside any call: for reporting its tool calls.
    /// Long content loses its middle. It takes at most `budget`, and is never posted twice.
    ///
    /// # Errors
    /// If there is no agent key or no room, or Band does not confirm the event.
    pub async fn post_event(
        &self,
        kind: EventKind,
        content: &str,
        metadata: Option<&JsonObject>,
        budget: Duration,
    ) -> Result<(), ToolError> {
        let sent = request(self, &kind, content, metadata)?.send(budget).await;
        sent.map_err(|error| Failure { error, sent: Sent::Write(CHECK), lacking: None })?;
        Ok(())
    }
}

fn request(
    room: &Room,
    kind: &impl Serialize,
    content: &str,
    metadata: Option<&JsonObject>,
) -> Outcome<Request> {
    let event =
        json!({"content": without_middle(content), "message_type": kind, "metadata": metadata});
    let path = Path::from("agent") / room.path()? / "events";
    Ok(room.account(Scope::Agent)?.client.post(path).json(&json!({"event": present(&event)})))
}

/// The start says what a long text is, and the end how it came out.
fn without_middle(content: &str) -> Cow<'_, str> {
    if content.chars().nth(MAX_CONTENT_LENGTH).is_none() {
        return content.into();
    }
    let half = (MAX_CONTENT_LENGTH - CUT.chars().count()) / 2;
    let offsets = || content.char_indices().map(|(offset, _)| offset);
    let (head, tail) =
        (offsets().nth(half).unwrap_or(0), offsets().nth_back(half - 1).unwrap_or(0));
    [&content[..head], CUT, &content[tail..]].concat().into()
}
