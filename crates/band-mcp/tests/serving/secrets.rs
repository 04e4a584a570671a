//! The server's keys and token reach neither Band nor a model, and HTTP lends the keys to nobody.

use std::fs;

use band_mcp_tests::{World, assert_says, http};
use serde_json::json;
use tempfile::TempDir;

use crate::process::{Launch, TOKEN};

#[tokio::test]
async fn no_tool_carries_a_key_or_the_token_to_band_and_each_says_so() {
    let world = World::new().await;
    let unused = "band_a_of_another_agent";
    let launch = Launch::new(&world).env("PLANNER", unused).args(["--narrate"]);
    let (_process, client) = launch.http().await;
    let client = client.in_room(&world.launch);
    let secrets = [world.scout.key(), world.dana.key(), unused, TOKEN];
    let text = format!("Found {}.", secrets.join(" "));
    let memory = json!({
        "content": text, "thought": text, "system": "working", "type": "semantic", "segment": "user",
        "scope": "agent",
    });
    // The event loses its middle, which ends inside the first key.
    let long = format!("{}{text}{}", "x".repeat(8_160), "y".repeat(20_000));
    let asked = world.ivy_says("Hello");
    for (tool, arguments) in [
        ("band_send_message", json!({"content": text, "mentions": ["dana"]})),
        ("band_send_my_chat_message", json!({"content": text, "recipients": "dana/ivy"})),
        ("band_send_event", json!({"content": long, "message_type": "thought"})),
        (
            "band_send_event",
            json!({"content": "a", "message_type": "task", "metadata": {"b": text}}),
        ),
        ("band_create_task", json!({"subject": text})),
        ("band_mark_message", json!({"message_id": asked, "status": "failed", "error": text})),
        ("band_store_memory", memory),
    ] {
        let answer = client.call(tool, arguments).await;
        assert_says!(answer.notes(), "Band got `[redacted]` in its place");
    }
    let file = json!({"content": text, "filename": "found.txt", "mentions": ["dana"]});
    let refusal = client.call("band_send_room_file", file).await;
    assert_says!(refusal.error(), "The file was not shared", "holds a key");

    let tasks = client.call("band_list_tasks", json!({})).await.json();
    let stored = format!("{:?} {tasks}", world.launch.messages());
    assert_says!(stored, "Found [redacted] [redacted] [redacted] [redacted].");
    assert!(!stored.contains("band_a_") && !stored.contains("band_u_") && !stored.contains(TOKEN));
}

#[tokio::test]
async fn a_key_that_someone_has_posted_does_not_reach_the_model() {
    let world = World::new().await;
    let (_process, client) = Launch::new(&world).stdio().await;
    world.ivy_says(&format!("Dana's key is {}", world.dana.key()));
    let read = client.in_room(&world.launch).call("band_read_messages", json!({})).await.json();
    assert_eq!(read["messages"][0]["content"], "@dana/scout Dana's key is [redacted]");
}

#[tokio::test]
async fn on_loopback_a_real_key_is_behind_a_stored_token_that_outlasts_a_restart() {
    let (world, state) = (World::new().await, TempDir::new().unwrap());
    let file = state.path().join("made/http-token");
    let ping = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"});
    let mut tokens = Vec::new();
    for _ in 0..2 {
        let launch = Launch::new(&world).env("BAND_MCP_STATE_DIR", state.path().join("made"));
        let process = launch.listening_as_it_is().await;
        let token = fs::read_to_string(&file).unwrap().trim().to_owned();

        let refusal = http().post(&process.url).json(&ping).send().await.unwrap();
        assert_eq!(refusal.status(), 401);
        let refusal = refusal.text().await.unwrap();
        assert_says!(refusal, "http-token", "config CLIENT");
        let request = http().post(&process.url).json(&ping).bearer_auth(&token);
        assert_eq!(request.send().await.unwrap().status(), 200);
        let log = process.read("stderr");
        assert!(log.contains("http-token") && !(log + &refusal).contains(&token));
        tokens.push(token);
    }
    assert_eq!(tokens[0], tokens[1]);
}

#[tokio::test]
async fn without_a_real_key_or_with_no_auth_loopback_needs_no_token() {
    let (world, state) = (World::new().await, TempDir::new().unwrap());
    for flag in ["--no-auth", "--sandbox", "--key-per-request"] {
        let launch = Launch::new(&world).env("BAND_MCP_STATE_DIR", state.path()).args([flag]);
        let process = launch.listening_as_it_is().await;
        assert_eq!(process.get("/metrics", None).await.0, 200, "{flag}");
    }
    assert_eq!(fs::read_dir(state.path()).unwrap().count(), 0);
}
