//! `band_send_event`.

use band_mcp_client::EventKind;
use band_mcp_engine::{InRoom, JsonObject};
use schemars::JsonSchema;
use serde::Deserialize;
use validator::Validate;

use crate::catalogue::{
    rules::{fits_an_event, visible},
    tool::{Cx, Outcome, Tool, agent, reply, writes},
};

pub(crate) fn tool(offers_tool_events: bool) -> Tool {
    let (name, check) = ("band_send_event", "an event only informs, so go on without it");
    let tool = if offers_tool_events {
        writes(name, send_event::<AnyKind>, check)
    } else {
        writes(name, send_event::<OwnKind>, check)
    };
    tool.title("Post an event").posts()
}

/// What an event reports.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum AnyKind {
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

impl From<AnyKind> for EventKind {
    fn from(kind: AnyKind) -> Self {
        match kind {
            AnyKind::Thought => Self::Thought,
            AnyKind::Error => Self::Error,
            AnyKind::Task => Self::Task,
            AnyKind::ToolCall => Self::ToolCall,
            AnyKind::ToolResult => Self::ToolResult,
        }
    }
}

// What is left for the model when its adapter reports the tool calls.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum OwnKind {
    Thought,
    Error,
    Task,
}

impl From<OwnKind> for EventKind {
    fn from(kind: OwnKind) -> Self {
        match kind {
            OwnKind::Thought => Self::Thought,
            OwnKind::Error => Self::Error,
            OwnKind::Task => Self::Task,
        }
    }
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
    #[validate(custom(function = "fits_an_event"))]
    metadata: Option<JsonObject>,
}

async fn send_event<Kind: Into<EventKind>>(input: SendEvent<Kind>, cx: Cx<InRoom>) -> Outcome {
    let (caller, kind) = (agent(&cx)?, input.message_type.into());
    let receipt = caller.post_event(kind, &input.content, input.metadata.as_ref()).await?;
    reply(&receipt.into_body().data())
}
