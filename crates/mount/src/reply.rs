//! Turning a mounted server's result into the engine's reply.

use band_mcp_engine::{Content, JsonObject, Reply};
use serde_json::Value;

use crate::{failure::Failure, secrets::Secrets};

/// The keys of `_meta` that describe one connection, and so are not passed on to another.
#[rustfmt::skip]
const CONNECTION_META: [&str; 7] = [
    "progressToken",
    "io.modelcontextprotocol/protocolVersion", "io.modelcontextprotocol/clientInfo",
    "io.modelcontextprotocol/clientCapabilities", "io.modelcontextprotocol/logLevel",
    "io.modelcontextprotocol/serverInfo", "io.modelcontextprotocol/subscriptionId",
];

/// The part of a request's or a result's `_meta` that is meant for the other end.
pub(crate) fn passed_on(mut meta: JsonObject) -> JsonObject {
    meta.retain(|key, _| !CONNECTION_META.contains(&key.as_str()));
    meta
}

pub(crate) fn reply(result: Value, secrets: &Secrets) -> Result<Reply, Failure> {
    let Value::Object(mut result) = result else { return Err(Failure::InvalidReply) };
    if result.get("resultType").and_then(Value::as_str).is_some_and(|kind| kind != "complete") {
        return Err(Failure::InvalidReply);
    }
    let mut reply = Reply::default();
    reply.is_error = result.get("isError") == Some(&Value::Bool(true));
    reply.structured = result.remove("structuredContent").filter(|json| !json.is_null());
    reply.structured.iter_mut().for_each(|json| secrets.redact_json(json));
    result.get_mut("_meta").into_iter().for_each(|meta| secrets.redact_json(meta));
    if let Some(Value::Object(meta)) = result.remove("_meta") {
        reply.meta = passed_on(meta);
    }
    let blocks = match result.remove("content") {
        Some(Value::Array(blocks)) => blocks,
        None | Some(Value::Null) => Vec::new(),
        Some(_) => return Err(Failure::InvalidReply),
    };
    for block in blocks {
        let Value::Object(mut block) = block else { return Err(Failure::InvalidReply) };
        redact_block(&mut block, secrets, reply.is_error);
        reply.content.push(content(block));
    }
    Ok(reply)
}

/// Redacts a block or the resource in it, except for its type and its base64 data.
fn redact_block(block: &mut JsonObject, secrets: &Secrets, is_error: bool) {
    for (field, value) in block {
        match (field.as_str(), value) {
            ("type" | "mimeType" | "data" | "blob", Value::String(_)) => {}
            ("text", Value::String(text)) if is_error => *text = secrets.redact_diagnostic(text),
            ("resource", Value::Object(resource)) => redact_block(resource, secrets, is_error),
            (_, value) => secrets.redact_json(value),
        }
    }
}

/// Converts a plain text or image block. Any other, or one with more fields, stays as it came.
fn content(mut block: JsonObject) -> Content {
    let is = |kind: &str, fields: &[&str]| {
        block.get("type").is_some_and(|found| found == kind)
            && block.len() == fields.len() + 1
            && fields.iter().all(|field| block.get(*field).is_some_and(Value::is_string))
    };
    let (is_text, is_image) = (is("text", &["text"]), is("image", &["data", "mimeType"]));
    let mut take = |field: &str| match block.remove(field) {
        Some(Value::String(text)) => text,
        _ => String::new(),
    };
    if is_text {
        Content::Text(take("text"))
    } else if is_image {
        Content::Image { data: take("data"), mime_type: take("mimeType") }
    } else {
        Content::Other(block.into())
    }
}
