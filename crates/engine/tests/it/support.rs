//! What the scenarios share.

use std::{future::pending, sync::Arc, time::Duration};

use band_mcp_engine::{
    AnyRoom, Binding, Call, Content, Context, Effect, Engine, Handler, JsonObject, Reply, RoomId,
    Tool, ToolError,
};
use parking_lot::Mutex;
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};

pub(crate) type Outcome = Result<Reply, ToolError>;

pub(crate) fn engine(tools: impl IntoIterator<Item = Tool>) -> Engine {
    Engine::builder("band", ()).tools(tools).build().unwrap()
}

/// A tool that writes, and takes any arguments.
pub(crate) fn tool<B: Binding>(name: &str, run: impl Handler<JsonObject, (), B>) -> Tool {
    Tool::from_schema(name, "A tool under test.", Effect::Writes, &json!({}), run)
}

/// A tool with another server's `schema`, which answers with the arguments that reach it.
pub(crate) fn echo(name: &str, schema: &Value) -> Tool {
    let run = |arguments: JsonObject, _: Context| async move { Reply::json(&arguments) };
    Tool::from_schema(name, "Repeats its arguments.", Effect::Reads, schema, run)
}

pub(crate) fn stuck() -> Tool {
    tool("stuck", |_, _: Context<(), AnyRoom>| pending())
}

/// The answer to a call that has nothing to wait for.
pub(crate) fn answer(engine: &Engine, name: &str, arguments: impl Into<Value>) -> Reply {
    thread_local!(static RUNTIME: tokio::runtime::Runtime = paused_runtime());
    RUNTIME
        .with(|runtime| runtime.block_on(async { engine.call(Call::new(name, arguments)).await }))
}

pub(crate) fn paused_runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap()
}

/// Under paused time, lets every other task run as far as it can.
pub(crate) async fn idle() {
    tokio::time::sleep(Duration::from_millis(1)).await;
}

#[track_caller]
pub(crate) fn result(reply: &Reply) -> Value {
    assert!(!reply.is_error, "{reply:?}");
    serde_json::from_str(reply.result()).unwrap()
}

#[track_caller]
pub(crate) fn failure(reply: &Reply) -> &str {
    assert!(reply.is_error, "{reply:?}");
    reply.result()
}

pub(crate) fn notes(reply: &Reply) -> Vec<&str> {
    let notes = reply.content[1..].iter().map(|block| match block {
        Content::Text(text) => text.as_str(),
        other => panic!("a note is text, not {other:?}"),
    });
    notes.collect()
}

pub(crate) fn schema(engine: &Engine, name: &str) -> Value {
    JsonObject::clone(&engine.tool(name).unwrap().input_schema).into()
}

pub(crate) fn names(engine: &Engine) -> Vec<String> {
    engine.tools().iter().map(|tool| tool.name.to_string()).collect()
}

pub(crate) fn room(id: &str) -> RoomId {
    id.parse().unwrap()
}

/// What tools did, in order.
#[derive(Clone, Default)]
pub(crate) struct Log(Arc<Mutex<Vec<Value>>>);

impl Log {
    pub(crate) fn add(&self, entry: impl Into<Value>) {
        self.0.lock().push(entry.into());
    }

    pub(crate) fn entries(&self) -> Value {
        self.0.lock().clone().into()
    }
}

pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// Any JSON, leaning towards what is easy to misread.
pub(crate) fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        (-40..40).prop_map(|halves| json!(f64::from(halves) / 2.0)),
        " ?(|true|FALSE|null|NaN|inf|-?[0-9]{1,22}(\\.[05])?|1e[0-9]|High|\\PC{0,8})"
            .prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec(("[a-c]", inner.clone()), 0..3).prop_map(Value::from_iter),
            inner.prop_map(|value| value.to_string().into()),
        ]
    })
}
