//! The tools that the MCP conformance suite asks for, on `local-server`. It prints its URL, and
//! serves until its stdin ends.

#![expect(clippy::print_stdout, reason = "its parent reads the URL")]

use std::{future, io, time::Duration};

use band_mcp_local_server::{
    LocalServer,
    engine::{Content, Context, Effect, Engine, JsonObject, Progress, Reply, Tool, ToolError},
};
use serde_json::{Value, json};

/// One transparent pixel.
const PNG: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAAC0lEQVR4nGNgAAIAAAUAAXpeqz8AAAAASUVORK5CYII=";
/// No samples.
const WAV: &str = "UklGRiQAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQAAAAA=";

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    // The suite sends neither a `chat_id` nor a token.
    let engine = Engine::builder("fixture", ()).tools(tools()).build()?.pinned("fixture".parse()?);
    let server = LocalServer::builder(&engine).without_token().start().await?;
    println!("{}", json!({"url": server.endpoint().url()}));
    tokio::task::spawn_blocking(|| io::copy(&mut io::stdin(), &mut io::sink())).await??;
    server.shutdown().await;
    Ok(())
}

fn tools() -> Vec<Tool> {
    let image = Content::Image { data: PNG.into(), mime_type: "image/png".into() };
    let audio = Content::Other(json!({"type": "audio", "data": WAV, "mimeType": "audio/wav"}));
    let resource = Content::Other(json!({
        "type": "resource",
        "resource": {"uri": "test://note", "mimeType": "text/plain", "text": "A note."},
    }));
    let mixed = Reply::text("Three blocks:").with(image.clone()).with(resource.clone());
    let no_arguments = json!({"type": "object"});
    let header = json!({
        "type": "object",
        "properties": {"region": {"type": "string", "x-mcp-header": "Region"}},
    });
    vec![
        fixed("test_simple_text", &no_arguments, Reply::text("Some text.")),
        fixed("test_image_content", &no_arguments, Reply::default().with(image)),
        fixed("test_audio_content", &no_arguments, Reply::default().with(audio)),
        fixed("test_embedded_resource", &no_arguments, Reply::default().with(resource)),
        fixed("test_multiple_content_types", &no_arguments, mixed),
        fixed("test_error_handling", &no_arguments, ToolError::new("It failed, as asked.").into()),
        fixed("test_custom_header", &header, Reply::text("The header matched.")),
        fixed("json_schema_2020_12_tool", &intricate_schema(), Reply::text("Taken.")),
        Tool::from_schema(
            "test_tool_with_progress",
            "Report progress.",
            Effect::Reads,
            &no_arguments,
            report_progress,
        ),
    ]
}

fn fixed(name: &str, schema: &Value, reply: Reply) -> Tool {
    let answer = move |_: JsonObject, _: Context| future::ready(Ok(reply.clone()));
    Tool::from_schema(name, "Give a fixed answer.", Effect::Reads, schema, answer)
}

async fn report_progress(_: JsonObject, cx: Context) -> Result<Reply, ToolError> {
    for done in [0.0, 50.0, 100.0] {
        cx.progress(Progress::new(done, Some(100.0))).await;
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Ok(Reply::text("Done."))
}

/// Every keyword that the suite looks for in a listing.
fn intricate_schema() -> Value {
    let text = json!({"type": "string"});
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "$defs": {"address": {"$anchor": "address", "type": "object", "properties": {"city": text}}},
        "properties": {"address": {"$ref": "#/$defs/address"}, "email": text, "phone": text},
        "allOf": [{"anyOf": [{"required": ["email"]}, {"required": ["phone"]}]}],
        "if": {"required": ["address"]},
        "then": {"required": ["phone"]},
        "else": {"required": ["email"]},
        "additionalProperties": false,
    })
}
