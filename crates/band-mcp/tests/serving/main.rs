//! The command at work: real processes, met by a real MCP client, against the sandbox.
#![expect(clippy::panic, clippy::unwrap_used, reason = "a test's helpers may panic")]

mod activity;
#[cfg(unix)]
mod crowd;
mod doors;
mod embed;
#[cfg(unix)]
mod hosting;
mod many_rooms;
mod metrics;
mod mounts;
mod process;
mod protocol;
mod relay;
mod secrets;
mod stdio;
#[cfg(unix)]
mod team;
mod tenants;
#[cfg(unix)]
mod tour;
mod traces;

use serde_json::{Value, json};

const SEND: &str = "band_send_message";
const WAIT: &str = "band_wait_for_messages";

/// The arguments of a message.
fn to(mention: &str, content: &str) -> Value {
    json!({"content": content, "mentions": [mention]})
}

fn json_lines(text: &str) -> Vec<Value> {
    let parse = |line| serde_json::from_str(line).map_err(|_| format!("not JSON: {line}"));
    text.lines().map(parse).collect::<Result<_, _>>().unwrap()
}
