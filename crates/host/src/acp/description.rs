//! What a tool call would really do, in words for the owner who is to allow it.

use std::time::Duration;

use agent_client_protocol_schema::v1::{Diff, ToolCallContent};
use serde_json::Value;
use similar::TextDiff;

use super::tool_calls::{Call, has_arguments, text_in};
use crate::{
    text::one_line,
    vendors::{McpTool, Vendor},
};

const MAX_TITLE_CHARACTERS: usize = 200;
const DIFF_TIME: Duration = Duration::from_secs(1);

/// A title is often the model's own account, so the arguments and the diff follow it. Two requests are
/// identical if their descriptions are.
pub(super) fn describe(call: &Call, vendor: Option<&Vendor>) -> String {
    let fields = &call.fields;
    let mut parts = Vec::new();
    if let Some(McpTool { server, tool }) = call.mcp_tool(vendor) {
        parts.push(format!("The tool {tool} of the MCP server {server}"));
    }
    // A long title must not push the details out of sight. Without any, it is all there is.
    let title = if call.has_details() {
        one_line(&fields.title, MAX_TITLE_CHARACTERS)
    } else {
        fields.title.trim().into()
    };
    parts.push(if title.is_empty() { "An action without a name".into() } else { title });

    let diffs: Vec<_> = fields.content.iter().filter_map(diff_in).collect();
    match &fields.raw_input {
        Some(input) if has_arguments(Some(input)) => parts.extend(arguments(input, &diffs)),
        _ => parts.extend(fields.content.iter().filter_map(text_in).map(str::to_owned)),
    }
    parts.extend(diffs.into_iter().map(unified));
    if !call.has_details() {
        parts.extend(
            fields.locations.iter().map(|location| format!("path: {}", location.path.display())),
        );
    }
    parts.join("\n")
}

fn diff_in(content: &ToolCallContent) -> Option<&Diff> {
    match content {
        ToolCallContent::Diff(diff) => Some(diff),
        _ => None,
    }
}

/// A line for each argument, less those that a diff shows word for word.
fn arguments(input: &Value, diffs: &[&Diff]) -> Vec<String> {
    let Some(fields) = input.as_object() else { return vec![plain(input)] };
    let is_in_a_diff = |value: &Value| {
        diffs.iter().any(|diff| {
            *value == *diff.new_text || diff.old_text.as_deref().is_some_and(|old| value == old)
        })
    };
    let shown = fields.iter().filter(|(_, value)| !is_in_a_diff(value));
    shown.map(|(name, value)| format!("{}: {}", one_line(name, usize::MAX), plain(value))).collect()
}

/// A text's later lines are indented, so that none can pass for another argument.
fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), |text| text.replace('\n', "\n    "))
}

fn unified(diff: &Diff) -> String {
    let (path, old) = (diff.path.to_string_lossy(), diff.old_text.as_deref().unwrap_or_default());
    let changes = TextDiff::configure().timeout(DIFF_TIME).diff_lines(old, diff.new_text.as_str());
    let hunks = changes.unified_diff().missing_newline_hint(false).to_string();
    format!("--- {path}\n+++ {path}\n{}", hunks.trim_end_matches('\n'))
}
