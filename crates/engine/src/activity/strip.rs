//! Taking our blocks out of a history again.

use serde_json::Value;

use super::ID_PREFIX;

/// Removes our activity blocks, orphans too, from messages that are about to be replayed to a model.
///
/// A provider refuses an `mcp_tool_use` that it did not make. Its own blocks stay as they are, and a
/// message that held nothing but ours is removed.
///
/// ```
/// use serde_json::json;
///
/// let mut history = vec![
///     json!({"role": "user", "content": "Any news?"}),
///     json!({"role": "assistant", "content": [
///         {"type": "mcp_tool_use", "id": "bandmcp_1", "name": "band_check_inbox"},
///         {"type": "text", "text": "None."},
///     ]}),
/// ];
/// band_mcp_engine::activity::strip(&mut history);
/// assert_eq!(history[1]["content"], json!([{"type": "text", "text": "None."}]));
/// ```
pub fn strip(messages: &mut Vec<Value>) {
    messages.retain_mut(|message| {
        let Some(Value::Array(blocks)) = message.get_mut("content") else { return true };
        let had_blocks = !blocks.is_empty();
        blocks.retain(|block| !is_ours(block));
        !(had_blocks && blocks.is_empty())
    });
}

fn is_ours(block: &Value) -> bool {
    let id = match block["type"].as_str() {
        Some("mcp_tool_use") => &block["id"],
        Some("mcp_tool_result") => &block["tool_use_id"],
        _ => return false,
    };
    id.as_str().is_some_and(|id| id.starts_with(ID_PREFIX))
}
