//! Events: what an agent shows the people of a room without addressing anyone.

use std::{borrow::Cow, iter::successors};

use band_mcp_engine::JsonObject;
use band_mcp_sanitize::{filter, replace_strings};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    caller::Caller,
    error::{Error, Result},
    records::Receipt,
    text::{
        notice::Notice,
        rules::{fits_an_event, visible},
    },
};

const MAX_CONTENT_LENGTH: usize = 16_384;
/// A string in JSON is never cut to less, so that names and ids stay whole.
const MIN_STRING_LENGTH: usize = 200;
const CUT: &str = "\n[… the middle was cut out …]\n";

/// What an event reports.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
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

#[derive(Serialize)]
struct NewEvent<'a> {
    content: &'a str,
    message_type: EventKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    metadata: Option<&'a JsonObject>,
}

impl Caller {
    /// Posts an event as the agent. Past 16,384 characters, `content` loses its middle; the
    /// JSON of a tool call or result loses the middle of its long strings instead, and stays JSON.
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
        visible(content).map_err(|rule| Error::invalid("content", rule))?;
        metadata.map_or(Ok(()), fits_an_event).map_err(|rule| Error::invalid("metadata", rule))?;
        // The client filters too, but would not recognize a secret that has lost its middle.
        let filtered = filter(content);
        if matches!(filtered, Cow::Owned(_)) {
            self.bounds.note_filtering();
        }
        let is_supervised = self.bounds.supervisor().is_some();
        let defused = if is_supervised { Notice::defuse(&filtered) } else { Cow::from(&*filtered) };
        let content = shortened(kind, &defused);
        if matches!(content, Cow::Owned(_)) {
            self.bounds
                .note("event", "`content` was over 16,384 characters, so its middle was cut out.");
        }
        let event = NewEvent { content: &content, message_type: kind, metadata };
        let request = self.post(self.chat()? / "events").json(&json!({"event": event}));
        let body = self.write_in_turn(request).await?;
        Ok(Receipt { body, recipients: Vec::new() })
    }
}

fn shortened(kind: EventKind, content: &str) -> Cow<'_, str> {
    let cut = without_middle(content, MAX_CONTENT_LENGTH);
    let is_json = matches!(kind, EventKind::ToolCall | EventKind::ToolResult);
    match cut {
        Cow::Owned(_) if is_json => shortened_json(content).map_or(cut, Cow::Owned),
        _ => cut,
    }
}

/// Band's own clients parse such content, and show nothing for half an object.
fn shortened_json(content: &str) -> Option<String> {
    let whole: JsonObject = serde_json::from_str(content).ok()?;
    // A field can also be long for the number of its parts. As text, it can be cut like any other.
    let flat = whole.iter().map(|(name, field)| match field {
        Value::Array(_) | Value::Object(_) if field.to_string().len() > MIN_STRING_LENGTH => {
            (name.clone(), json!({"truncated": field.to_string()}))
        }
        _ => (name.clone(), field.clone()),
    });
    let flat: Value = flat.collect();
    let mut attempts = [json!(whole), flat].into_iter().flat_map(|json| {
        let lengths = successors(Some(MAX_CONTENT_LENGTH - 512), |length| Some(length * 3 / 4));
        lengths.take_while(|&length| length >= MIN_STRING_LENGTH).map(move |length| {
            let mut json = json.clone();
            replace_strings(&mut json, &|text| without_middle(text, length));
            json.to_string()
        })
    });
    attempts.find(|json| json.chars().nth(MAX_CONTENT_LENGTH).is_none())
}

/// Keeps both ends of a long text: the start says what it is, and the end how it came out.
fn without_middle(content: &str, length: usize) -> Cow<'_, str> {
    if content.chars().nth(length).is_none() {
        return content.into();
    }
    let half = (length - CUT.chars().count()) / 2;
    let offsets = || content.char_indices().map(|(offset, _)| offset);
    let (head, tail) =
        (offsets().nth(half).unwrap_or(0), offsets().nth_back(half - 1).unwrap_or(0));
    [&content[..head], CUT, &content[tail..]].concat().into()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::{EventKind, MAX_CONTENT_LENGTH, shortened};

    #[test]
    fn a_long_tool_event_stays_json_and_keeps_its_names_and_both_ends() {
        let long = |filler: &str| format!("START{}END", filler.repeat(9_000));
        let many: Vec<_> = (0..9_000).collect();
        for args in [
            json!(long("word ")),
            json!([long("\""), long("\u{1}報")]),
            json!(["START", many, "END"]),
        ] {
            let event =
                json!({"name": "run", "args": args, "tool_call_id": "bandmcp_1"}).to_string();
            let short = shortened(EventKind::ToolCall, &event);
            assert!((6_000..=MAX_CONTENT_LENGTH).contains(&short.chars().count()));
            let short: Value = serde_json::from_str(&short).unwrap();
            assert_eq!([&short["name"], &short["tool_call_id"]], ["run", "bandmcp_1"]);
            let args = short["args"].to_string();
            assert!(args.contains("START") && args.contains("END") && args.contains("cut out"));
        }
    }
}
