//! Band's tools, through a real MCP client, against the sandbox.
#![expect(clippy::panic, clippy::unwrap_used, reason = "a test's helpers may panic")]

mod advice;
mod arguments;
mod asking;
mod boundaries;
mod faults;
mod files;
mod hearing;
mod inbox;
mod library;
mod listing;
mod module_cycles;
mod order;
mod polling;
mod results;
mod roster;
mod sizes;
mod teamwork;
mod tour;
mod waiting;

use serde_json::{Value, json};

const SEND: &str = "band_send_message";
const WAIT: &str = "band_wait_for_messages";

/// The arguments of a message.
fn to(mention: &str, content: &str) -> Value {
    json!({"content": content, "mentions": [mention]})
}

/// The `after` of the present moment.
async fn now(client: &band_mcp_tests::Client) -> Value {
    client.ok(WAIT, json!({"timeout_seconds": 0})).await["after"].take()
}

/// The text of each message of a result.
#[track_caller]
fn heard(result: &Value) -> Vec<&str> {
    band_mcp_tests::each(&result["messages"], "content")
}
