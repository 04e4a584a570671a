//! What the fuzz targets share.

use band_mcp_engine::{Call, Context, Effect, Engine, JsonObject, Reply, Tool, ToolError};
use libfuzzer_sys::arbitrary::{Result, Unstructured};
use serde_json::Value;
use tokio::runtime::{Builder, Runtime};

/// JSON whose keys and texts are mostly `words`, so that a mutation seldom stops at the parser.
pub fn json(bytes: &mut Unstructured, words: &[&str], depth: usize) -> Result<Value> {
    Ok(match bytes.int_in_range(0..=if depth == 0 { 5 } else { 9 })? {
        0 => Value::Null,
        1 => bytes.arbitrary::<bool>()?.into(),
        2 => bytes.arbitrary::<i64>()?.into(),
        3 => (f64::from(bytes.arbitrary::<i8>()?) / 2.0).into(),
        4 | 5 => word(bytes, words)?.into(),
        6 => json(bytes, words, depth - 1)?.to_string().into(),
        7 => {
            let length = bytes.int_in_range(0..=4)?;
            (0..length).map(|_| json(bytes, words, depth - 1)).collect::<Result<_>>()?
        }
        _ => object(bytes, words, depth - 1)?,
    })
}

/// Like [`json`], but always an object.
pub fn object(bytes: &mut Unstructured, words: &[&str], depth: usize) -> Result<Value> {
    let length = bytes.int_in_range(0..=5)?;
    (0..length).map(|_| Ok((word(bytes, words)?, json(bytes, words, depth)?))).collect()
}

fn word(bytes: &mut Unstructured, words: &[&str]) -> Result<String> {
    if bytes.ratio(7, 8)? {
        return Ok((*bytes.choose(words)?).into());
    }
    let length = bytes.int_in_range(0..=24)?.min(bytes.len());
    Ok(String::from_utf8_lossy(bytes.bytes(length)?).into())
}

/// An engine whose one tool, `echo`, has `schema` and answers with the arguments that reach it.
pub fn echo(schema: &Value) -> Engine {
    engine(Tool::from_schema("echo", "Repeats its arguments.", Effect::Reads, schema, repeat))
}

/// Like [`echo`], with the schema kept exact, as a mounted tool's is.
pub fn exact_echo(schema: &Value) -> Engine {
    let schema = schema.clone();
    engine(Tool::from_exact_schema("echo", "Repeats its arguments.", Effect::Reads, schema, repeat))
}

fn engine(tool: Tool) -> Engine {
    Engine::builder("fuzz", ()).tool(tool).build().expect("the schema declares no `chat_id`")
}

async fn repeat(arguments: JsonObject, _: Context) -> std::result::Result<Reply, ToolError> {
    let mut reply = Reply::text("taken");
    reply.structured = Some(arguments.into());
    Ok(reply)
}

/// The arguments as the tool got them, or the refusal. Every answer must be short.
pub fn coerce(engine: &Engine, arguments: &Value) -> Result<Value, String> {
    thread_local!(static RUNTIME: Runtime = paused_runtime());
    let call = async { engine.call(Call::new("echo", arguments.clone())).await };
    let reply = RUNTIME.with(|runtime| runtime.block_on(call));
    assert!(reply.result().chars().count() < 1_000);
    assert_eq!(reply.is_error, reply.structured.is_none());
    reply.structured.clone().ok_or_else(|| reply.result().into())
}

/// A runtime on which waiting takes no time.
pub fn paused_runtime() -> Runtime {
    Builder::new_current_thread().enable_time().start_paused(true).build().expect("a runtime")
}
