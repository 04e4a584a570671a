//! What the scenarios share: an engine, the messages of both eras, and a client for each transport.

mod http;
mod stdio;

use std::{future::pending, time::Duration};

use band_mcp_engine::{
    Content, Context, Effect, Engine, Handler, InRoom, JsonObject, Progress, Reply, Tool,
};
use serde_json::{Value, json};

pub(crate) use self::{
    http::{Answer, Server},
    stdio::Stdio,
};

pub(crate) const MODERN: &str = "2026-07-28";
pub(crate) const VERSIONS: [&str; 5] =
    ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", MODERN];
pub(crate) const LIMIT: usize = 8 * 1024 * 1024;
pub(crate) const SECOND: Duration = Duration::from_secs(1);
/// Every character at which some language's line reader ends a line.
pub(crate) const LINE_ENDS: &str = "\n\r\u{b}\u{c}\u{1c}\u{1d}\u{1e}\u{85}\u{2028}\u{2029}";

pub(crate) fn tool<B: band_mcp_engine::Binding>(
    name: &str,
    effect: Effect,
    run: impl Handler<JsonObject, (), B>,
) -> Tool {
    Tool::from_schema(name, "A tool under test.", effect, &json!({}), run)
}

pub(crate) fn echo() -> Tool {
    tool("echo", Effect::Reads, |arguments, _: Context| async move {
        Ok(Reply::text(arguments.get("text").and_then(Value::as_str).unwrap_or_default()))
    })
}

pub(crate) fn engine() -> Engine {
    let measure = tool("measure", Effect::Reads, |arguments, _: Context| async move {
        Reply::json(&arguments["text"].as_str().map(str::len))
    });
    let count = tool("count", Effect::Reads, |_, cx: Context| async move {
        for done in [1.0, 2.0] {
            let mut progress = Progress::new(done, Some(2.0));
            progress.message = Some(LINE_ENDS.into());
            cx.progress(progress).await;
        }
        Ok(Reply::text("counted"))
    });
    let draw = tool("draw", Effect::Reads, |_, _: Context| async {
        let mut reply = Reply::default()
            .with(Content::Image { data: "AAAA".into(), mime_type: "image/png".into() })
            .with(Content::Other(
                json!({"type": "audio", "data": "AA==", "mimeType": "audio/wav"}),
            ));
        reply.structured = Some(json!({"width": 1}));
        Ok(reply)
    });
    let slow = tool("slow", Effect::Writes, |_, _: Context| async {
        tokio::time::sleep(2 * SECOND).await;
        Ok(Reply::text("done"))
    });
    let wait = tool("wait", Effect::Reads, |_, cx: Context| async move {
        cx.closing().await;
        Ok(Reply::text("closing"))
    });
    let stuck = tool("stuck", Effect::Destroys, |_, _: Context| pending());
    let posted = std::sync::Arc::new(std::sync::atomic::AtomicU64::new(0));
    let post = tool("post", Effect::Writes, move |_, cx: Context<(), InRoom>| {
        let posted = std::sync::Arc::clone(&posted);
        async move {
            let _turn = cx.turn().await;
            Reply::json(&posted.fetch_add(1, std::sync::atomic::Ordering::Relaxed))
        }
    });
    let tools = [echo(), measure, count, draw, slow.idempotent(), wait, stuck, post.ordered()];
    let builder = Engine::builder("band", ()).version("1.2.3").tools(tools);
    builder.instructions(|_| "Be brief.".into()).build().unwrap()
}

/// A request as a client of `version` words it.
pub(crate) fn request(version: &str, id: u64, method: &str, mut params: Value) -> Value {
    if version == MODERN {
        let meta = &mut params["_meta"];
        meta["io.modelcontextprotocol/protocolVersion"] = version.into();
        meta["io.modelcontextprotocol/clientInfo"] = json!({"name": "test", "version": "1"});
        meta["io.modelcontextprotocol/clientCapabilities"] = json!({});
    }
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

/// The first request of a client of `version`.
pub(crate) fn hello(version: &str) -> Value {
    if version == MODERN {
        return request(version, 0, "server/discover", json!({}));
    }
    let client = json!({"name": "test", "version": "1"});
    let params = json!({"protocolVersion": version, "capabilities": {}, "clientInfo": client});
    request(version, 0, "initialize", params)
}

pub(crate) fn call(version: &str, id: u64, tool: &str, arguments: Value) -> Value {
    let mut params = json!({"name": tool});
    params["arguments"] = arguments;
    request(version, id, "tools/call", params)
}

pub(crate) fn call_with_progress(version: &str, id: u64) -> Value {
    request(version, id, "tools/call", json!({"name": "count", "_meta": {"progressToken": "p"}}))
}

pub(crate) fn listen(id: u64) -> Value {
    let params = json!({"notifications": {"toolsListChanged": true}});
    request(MODERN, id, "subscriptions/listen", params)
}

/// A call of `measure` with the id 7, of exactly `bytes` bytes, and the length that it should report.
pub(crate) fn call_of_size(bytes: usize) -> (String, String) {
    let empty = call(VERSIONS[3], 7, "measure", json!({"text": "@"})).to_string();
    let length = bytes - (empty.len() - 1);
    (empty.replace('@', &"x".repeat(length)), length.to_string())
}

/// A call of `echo` with the id 7, nested `levels` deep in all.
pub(crate) fn call_of_depth(levels: usize) -> String {
    let nest = "[".repeat(levels - 3) + &"]".repeat(levels - 3);
    let flat = call(VERSIONS[3], 7, "echo", json!({"text": "deep", "nest": "@"}));
    flat.to_string().replace("\"@\"", &nest)
}

/// The first block of a call's result.
#[track_caller]
pub(crate) fn text(response: &Value) -> &str {
    let text = response["result"]["content"][0]["text"].as_str();
    assert!(text.is_some(), "{response}");
    text.unwrap()
}

#[track_caller]
pub(crate) fn assert_error(response: &Value, code: i64, words: &str) {
    assert_eq!(response["error"]["code"], code, "{response}");
    assert!(response["error"]["message"].as_str().unwrap().contains(words), "{response}");
}
