//! Turning a mounted server's tool into an engine tool.

use std::{pin::pin, sync::Arc};

use band_mcp_engine::{Content, Context, Effect, JsonObject, Progress, Reply, Tool, ToolError};
use rmcp::model::{CallToolRequest, CallToolRequestParams};
use serde_json::Value;
use tokio::sync::mpsc;

use crate::{
    channel::{Channel, Exchange},
    failure::{Delivery, Failure},
    secrets::Secrets,
    server::Server,
};

const PROGRESS_BACKLOG: usize = 256;
/// How often a server may answer "ask again, with this state" within one call.
const MAX_ROUNDS: usize = 10;

/// The tool that `listed` describes, unless it has no name or is not selected.
pub(crate) fn mounted(server: &Arc<Server>, listed: &Value) -> Option<Tool> {
    let name =
        listed["name"].as_str().filter(|name| !name.is_empty() && server.options.selects(name))?;
    let description =
        [&listed["description"], &listed["title"]].into_iter().find_map(Value::as_str);
    let mut description = description.unwrap_or_default().to_owned();
    server.secrets.redact(&mut description);
    let mut schema = listed["inputSchema"].clone();
    if !schema.is_object() {
        schema = serde_json::json!({"type": "object"});
    }
    redact_prose(&mut schema, &server.secrets);

    // The protocol's defaults: a tool that says nothing may destroy.
    let hints = &listed["annotations"];
    let effect = match (hints["readOnlyHint"].as_bool(), hints["destructiveHint"].as_bool()) {
        (Some(true), _) => Effect::Reads,
        (_, Some(false)) => Effect::Writes,
        _ => Effect::Destroys,
    };
    let (server, own_name) = (Arc::clone(server), name.to_owned());
    let tool = Tool::from_schema(name, &description, effect, &schema, move |arguments, cx| {
        run(Arc::clone(&server), own_name.clone(), arguments, cx)
    });
    Some(if hints["idempotentHint"] == true { tool.idempotent() } else { tool })
}

/// Redacts a schema's descriptions and examples. Names and enums stay, or no call would be valid.
fn redact_prose(schema: &mut Value, secrets: &Secrets) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(|item| redact_prose(item, secrets)),
        Value::Object(keywords) => {
            for (keyword, value) in keywords {
                match keyword.as_str() {
                    "description" | "title" | "default" | "examples" if !value.is_object() => {
                        secrets.redact_json(value);
                    }
                    _ => redact_prose(value, secrets),
                }
            }
        }
        _ => {}
    }
}

async fn run(
    server: Arc<Server>,
    name: String,
    arguments: JsonObject,
    cx: Context,
) -> Result<Reply, ToolError> {
    let channel = server.channel().map_err(|failure| {
        ToolError::new(format!(
            "The server `{}` is not connected: {failure}. The call was not sent; try again later.",
            server.name
        ))
    })?;
    let (progress, mut reports) = mpsc::channel(PROGRESS_BACKLOG);
    let exchange = Arc::new(Exchange { progress: Some(progress), ..Exchange::default() });
    let params = CallToolRequestParams::new(name).with_arguments(arguments);
    let pass_on = async |mut report: Progress| {
        report.message.iter_mut().for_each(|message| server.secrets.redact(message));
        cx.progress(report).await;
    };

    let mut call = pin!(call(&channel, params, &exchange));
    let outcome = loop {
        tokio::select! {
            biased;
            outcome = &mut call => break outcome,
            Some(report) = reports.recv() => pass_on(report).await,
        }
    };
    reports.close();
    while let Ok(report) = reports.try_recv() {
        pass_on(report).await;
    }

    outcome.and_then(|result| reply(result, &server.secrets)).map_err(|failure| {
        let advice = match failure.delivery() {
            Delivery::NotSent => "The call was not sent; try again later.",
            Delivery::Refused => "The call was refused before it ran.",
            Delivery::Unknown => "The call may have gone through: check before you repeat it.",
        };
        ToolError::new(format!("The server `{}` failed: {failure}. {advice}", server.name))
    })
}

/// Calls the tool, and goes on for as long as the server itself asks for that.
async fn call(
    channel: &Channel,
    mut params: CallToolRequestParams,
    exchange: &Arc<Exchange>,
) -> Result<Value, Failure> {
    for round in 0..MAX_ROUNDS {
        let result = channel.call(CallToolRequest::new(params.clone()).into(), exchange).await;
        // Once a round has run, it is no longer true that nothing was sent.
        let result =
            result.map_err(|failure| if round == 0 { failure } else { Failure::HungUp })?;
        if result["resultType"] != "input_required" {
            return Ok(result);
        }
        let asks = result["inputRequests"].as_object().is_some_and(|asks| !asks.is_empty());
        match result["requestState"].as_str() {
            Some(state) if !asks => params.request_state = Some(state.into()),
            _ => break,
        }
    }
    Err(Failure::NeedsInput)
}

fn reply(result: Value, secrets: &Secrets) -> Result<Reply, Failure> {
    let Value::Object(mut result) = result else { return Err(Failure::InvalidReply) };
    if result.get("resultType").and_then(Value::as_str).is_some_and(|kind| kind != "complete") {
        return Err(Failure::InvalidReply);
    }
    let mut reply = Reply::default();
    reply.is_error = result.get("isError") == Some(&Value::Bool(true));
    reply.structured = result.remove("structuredContent").filter(|json| !json.is_null());
    reply.structured.iter_mut().for_each(|json| secrets.redact_json(json));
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
