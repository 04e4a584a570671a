//! Keeping Gemini CLI from failing on a result that is a JSON list.
//!
//! Where a result has no `structuredContent`, it parses the first block's text into that field, and then
//! refuses its own work unless that is an object. Other clients show the model `structuredContent` in place of
//! the text, so only Gemini CLI is given one.

use http::{HeaderMap, HeaderValue, header::HeaderName};
use rmcp::model::CallToolResult;
use serde_json::{Value, json};

/// Its name in the handshake.
pub(crate) const CLIENT_NAME: &str = "gemini-cli-mcp-client";
const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");

/// Streamable HTTP forgets the handshake, but a client repeats a session id in every request. No state is
/// behind this one, so any replica knows what it means.
pub(crate) fn label_handshake(request: &[u8], response: &mut HeaderMap) {
    const MAX_HANDSHAKE_BYTES: usize = 4096;
    if request.len() > MAX_HANDSHAKE_BYTES {
        return;
    }
    let request: Value = serde_json::from_slice(request).unwrap_or_default();
    if request["params"]["clientInfo"]["name"] == CLIENT_NAME {
        response.insert(SESSION_ID, HeaderValue::from_static(CLIENT_NAME));
    }
}

pub(crate) fn is_labelled(request: &HeaderMap) -> bool {
    request.get(SESSION_ID).is_some_and(|id| id == CLIENT_NAME)
}

pub(crate) fn add_structured_content(result: &mut CallToolResult) {
    let text = result.content.first().and_then(|block| block.as_text());
    let json = text.and_then(|block| serde_json::from_str::<Value>(&block.text).ok());
    if let Some(json) = json.filter(|json| !json.is_object()) {
        result.structured_content.get_or_insert_with(|| json!({"result": json}));
    }
}
