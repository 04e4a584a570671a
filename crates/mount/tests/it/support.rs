//! An engine with one server mounted, and ways to watch it.

use std::{
    fmt::{self, Write},
    sync::{Arc, Once},
    time::Duration,
};

use band_mcp_engine::{Call, Engine, Reply};
use band_mcp_mount::{Mounts, Upstream};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::sleep;
use tracing::{Event, Metadata, Subscriber, field::Field, span};

/// The server under test is always mounted as `up`.
pub(crate) struct Host {
    pub(crate) engine: Engine,
    pub(crate) mounts: Mounts,
}

impl Host {
    /// Returns once the server is up, or has failed to come up.
    pub(crate) async fn mounting(upstream: impl Into<Upstream>) -> Self {
        let engine = Engine::builder("host", ()).build().unwrap();
        let mounts = Mounts::start(&engine, [upstream]).unwrap();
        engine.settled().await;
        // On a busy machine the engine's own wait may run out first.
        let host = Self { engine, mounts };
        let has_failed = || !["", "it has not answered yet"].contains(&&*host.problem());
        until("it is up or has failed", || host.is_up() || has_failed()).await;
        host
    }

    pub(crate) async fn call(&self, tool: &str, arguments: Value) -> Reply {
        self.engine.call(Call::new(format!("up__{tool}"), arguments)).await
    }

    /// The text of a call that must succeed.
    pub(crate) async fn text_of(&self, tool: &str) -> String {
        let reply = self.call(tool, json!({})).await;
        assert!(!reply.is_error, "{reply:?}");
        reply.result().into()
    }

    /// The text of a call that must fail.
    pub(crate) async fn error_of(&self, tool: &str) -> String {
        let reply = self.call(tool, json!({})).await;
        assert!(reply.is_error, "{reply:?}");
        reply.result().into()
    }

    /// The reply to a call, and each report of progress as `done/total message`.
    pub(crate) async fn call_with_progress(&self, tool: &str) -> (Reply, Vec<String>) {
        let reports = Arc::new(Mutex::new(Vec::new()));
        let sink = Arc::clone(&reports);
        let call = Call::new(format!("up__{tool}"), json!({})).on_progress(move |report| {
            let (total, message) = (report.total.unwrap(), report.message.unwrap());
            sink.lock().push(format!("{}/{total} {message}", report.done));
            async {}
        });
        let reply = self.engine.call(call).await;
        (reply, reports.lock().clone())
    }

    pub(crate) fn tools(&self) -> Vec<String> {
        self.engine.tools().iter().map(|tool| tool.name.replacen("up__", "", 1)).collect()
    }

    pub(crate) fn is_up(&self) -> bool {
        self.engine.mounts()[0].up
    }

    pub(crate) fn problem(&self) -> String {
        self.mounts.problem("up").unwrap_or_default()
    }
}

/// Waits for `condition`, however slow the machine is. The limit only ends a test that hangs.
pub(crate) async fn until(what: &str, condition: impl Fn() -> bool) {
    poll(12_000, what, condition).await;
}

/// Like [`until`], but gives up before the periodic check would bring `condition` about. It counts
/// turns of the runtime and not seconds, so a busy machine gets longer.
pub(crate) async fn soon(what: &str, condition: impl Fn() -> bool) {
    poll(700, what, condition).await;
}

async fn poll(turns: u32, what: &str, condition: impl Fn() -> bool) {
    let mut turns = 0..turns;
    while !condition() {
        assert!(turns.next().is_some(), "still waiting until {what}");
        sleep(Duration::from_millis(10)).await;
    }
}

/// Moves the clock a second past `seconds`. It goes in small steps, so that a timer which starts when
/// another ends, as the periodic check's does, runs out too.
pub(crate) async fn skip(seconds: u64) {
    tokio::time::pause();
    for _ in 0..(seconds + 1) * 20 {
        tokio::time::advance(Duration::from_millis(50)).await;
    }
    tokio::time::resume();
}

pub(crate) fn tool(name: &str) -> Value {
    json!({"name": name, "inputSchema": {"type": "object"}})
}

pub(crate) fn text(text: impl Into<String>) -> Value {
    json!({"content": [{"type": "text", "text": text.into()}]})
}

pub(crate) fn result(request: &Value, result: impl Into<Value>) -> Value {
    json!({"jsonrpc": "2.0", "id": request["id"], "result": result.into()})
}

/// The answer to a call: its argument `verbatim` as the result, or else a result that repeats the call.
pub(crate) fn mirrored(request: &Value) -> String {
    let arguments = &request["params"]["arguments"];
    if let Some(result) = arguments["verbatim"].as_str() {
        return format!(r#"{{"result":{result},"jsonrpc":"2.0","id":{}}}"#, request["id"]);
    }
    let blocks = json!([
        {"type": "text", "text": arguments.to_string()},
        {"type": "text", "text": "", "extension": arguments},
    ]);
    let meta = &request["params"]["_meta"];
    result(request, json!({"content": blocks, "structuredContent": arguments, "_meta": meta}))
        .to_string()
}

pub(crate) fn error(request: &Value, code: i32, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": request["id"], "error": {"code": code, "message": message}})
}

pub(crate) fn progress(request: &Value, done: u32, total: u32, message: &str) -> Value {
    let token = &request["params"]["_meta"]["progressToken"];
    let params =
        json!({"progressToken": token, "progress": done, "total": total, "message": message});
    json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": params})
}

pub(crate) fn list_changed() -> Value {
    json!({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})
}

pub(crate) fn discovered() -> Value {
    json!({
        "resultType": "complete", "supportedVersions": ["2026-07-28"],
        "capabilities": {"tools": {}}, "ttlMs": 0, "cacheScope": "private",
    })
}

pub(crate) fn initialized(version: &str) -> Value {
    json!({
        "protocolVersion": version, "capabilities": {"tools": {"listChanged": true}},
        "serverInfo": {"name": "old", "version": "1"},
    })
}

static LOG: Mutex<String> = Mutex::new(String::new());

/// What our own crates have logged, at any level and in any test, since this was first called.
pub(crate) fn log() -> String {
    static START: Once = Once::new();
    START.call_once(|| tracing::subscriber::set_global_default(Recorder).unwrap());
    LOG.lock().clone()
}

struct Recorder;

impl Subscriber for Recorder {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("band_mcp")
    }

    fn event(&self, event: &Event<'_>) {
        let mut log = LOG.lock();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            write!(log, "{field}={value:?} ").unwrap();
        });
        log.push('\n');
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}
