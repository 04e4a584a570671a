//! Events: what an agent shows the people of a room without addressing anyone.

use std::{borrow::Cow, time::Duration};

use band_mcp_engine::{JsonObject, ToolError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::Instant;

use crate::{
    band::Room,
    body::present,
    caller::Caller,
    error::{Error, Result},
    message::Receipt,
    rules::{fits_an_event, visible},
    scope::Scope,
};

const MAX_CONTENT_LENGTH: usize = 16_384;
const CUT: &str = "\n[… the middle was cut out …]\n";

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

impl Caller {
    /// Posts an event as the agent. Past 16,384 characters, `content` loses its middle.
    ///
    /// # Errors
    /// If the content is blank, the metadata too large, or Band does not confirm the event.
    pub async fn post_event(
        &self,
        kind: EventKind,
        content: &str,
        metadata: Option<&JsonObject>,
    ) -> Result<Receipt> {
        self.require_agent("post an event")?;
        visible(content).map_err(|rule| Error::invalid("content", &rule))?;
        metadata.map_or(Ok(()), fits_an_event).map_err(|rule| Error::invalid("metadata", &rule))?;
        let content = without_middle(content);
        if matches!(content, Cow::Owned(_)) {
            self.context.note("`content` was over 16,384 characters, so its middle was cut out.");
        }
        let event = json!({"content": content, "message_type": kind, "metadata": metadata});
        let request = self.post(self.chat()? / "events").json(&json!({"event": present(&event)}));
        let body =
            self.write_in_turn(request, "an event only informs, so go on without it").await?;
        Ok(Receipt { body, recipients: Vec::new() })
    }
}

impl Room {
    /// [`Caller::post_event`] as the agent, in at most `budget`.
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
        let mut caller = self.acting_as(Scope::Agent)?;
        caller.context.deadline = Instant::now().checked_add(budget);
        caller.post_event(kind, content, metadata).await?;
        Ok(())
    }
}

/// Keeps both ends of a long text: the start says what it is, and the end how it came out.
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
