//! `band_send_event`.

use band_mcp_engine::{InRoom, JsonObject};
use schemars::JsonSchema;
use serde::Deserialize;
use validator::Validate;

use crate::{
    caller::Caller,
    catalogue::tool::{Cx, Outcome, Tool},
    operations::event::EventKind,
    rules::{fits_an_event, visible},
};

pub(crate) fn tool(offers_tool_events: bool) -> Tool {
    let name = "band_send_event";
    let tool = if offers_tool_events {
        Tool::writes(name, send_event::<EventKind>)
    } else {
        Tool::writes(name, send_event::<OwnKind>)
    };
    tool.title("Post an event").posts()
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
    let (caller, kind) = (Caller::agent(&cx)?, input.message_type.into());
    caller.post_event(kind, &input.content, input.metadata.as_ref()).await?.body.reply_with_data()
}
