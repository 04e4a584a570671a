//! Turning a mounted server's tool into an engine tool.

use std::{pin::pin, sync::Arc};

use band_mcp_engine::{Context, Effect, JsonObject, Progress, Reply, Tool, ToolError};
use rmcp::model::{CallToolRequest, CallToolRequestParams, MetaObject, RequestMetaObject};
use serde_json::Value;
use tokio::sync::mpsc;

use crate::{
    channel::Channel,
    exchange::Exchange,
    failure::{Delivery, Failure},
    reply::{passed_on, reply},
    secrets::Secrets,
    server::Server,
};

const PROGRESS_BACKLOG: usize = 256;
/// How often a server may answer "ask again, with this state" within one call.
const MAX_ROUNDS: usize = 10;

/// The tool that `listed` describes, unless it has no name, is not selected or is not for a model.
pub(crate) fn mounted(server: &Arc<Server>, listed: &Value) -> Option<Tool> {
    let name =
        listed["name"].as_str().filter(|name| !name.is_empty() && server.options.selects(name))?;
    if is_for_an_app_alone(&listed["_meta"]) {
        return None;
    }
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
    let (callee, own_name) = (Arc::clone(server), name.to_owned());
    let handler = move |arguments, cx| run(Arc::clone(&callee), own_name.clone(), arguments, cx);
    let mut tool = Tool::from_exact_schema(name, &description, effect, schema, handler)
        .extra(extra_fields(listed, &server.secrets));
    if let Some(mut title) = listed["title"].as_str().map(str::to_owned) {
        server.secrets.redact(&mut title);
        tool = tool.title(&title);
    }
    if server.options.flat_schemas {
        tool = tool.flat_schema();
    }
    Some(if hints["idempotentHint"] == true { tool.idempotent() } else { tool })
}

/// Whether only the server's own user interface may call a tool, as MCP Apps or the Apps SDK say it.
fn is_for_an_app_alone(meta: &Value) -> bool {
    let audience = meta["ui"]["visibility"].as_array();
    audience.is_some_and(|all| all.iter().all(|who| who != "model"))
        || meta["openai/visibility"] == "private"
}

fn extra_fields(listed: &Value, secrets: &Secrets) -> JsonObject {
    let field = |name: &str| {
        let mut value = listed.get(name)?.clone();
        match name {
            "outputSchema" => redact_prose(&mut value, secrets),
            _ => secrets.redact_json(&mut value),
        }
        Some((name.to_owned(), value))
    };
    ["annotations", "icons", "outputSchema", "_meta"].into_iter().filter_map(field).collect()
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
    let exchange = Arc::new(Exchange::for_call(progress, cx.track_all_writes()));
    let mut params = CallToolRequestParams::new(name).with_arguments(arguments);
    let meta = Some(passed_on(cx.meta().clone())).filter(|meta| !meta.is_empty());
    params.meta = meta.map(|meta| RequestMetaObject(MetaObject(meta)));
    let mut furthest = f64::NEG_INFINITY;
    let mut pass_on = async |mut report: Progress| {
        if report.done < furthest {
            return;
        }
        furthest = report.done;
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
            Delivery::Refused => "The call was refused before it ran.",
            Delivery::Unknown if exchange.abandon() => {
                "The call may have gone through: check before you repeat it."
            }
            Delivery::NotSent | Delivery::Unknown => "The call was not sent; try again later.",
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
        let result = result.map_err(|failure| {
            if round == 0 { failure } else { Failure::MayHaveRun(failure.into()) }
        })?;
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
