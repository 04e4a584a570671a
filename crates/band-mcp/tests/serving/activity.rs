//! Every call made visible: `--activity-log`, `--narrate` and `--log-format json`.

use std::time::Duration;

use band_mcp_sandbox::{Fault, Room};
use band_mcp_tests::{World, assert_says, eventually};
use serde_json::{Value, json};

use crate::{SEND, WAIT, json_lines, process::Launch, to};

const LOG: &str = "activity.jsonl";

#[tokio::test]
async fn the_log_pairs_each_use_with_one_result_however_the_call_ends() {
    let world = World::new().await;
    let (mut process, client) = Launch::new(&world).args(["--activity-log", LOG]).stdio().await;
    let here = client.in_room(&world.launch);

    let receipt = here.call(SEND, to("dana", "a\u{2028}b")).await.text();
    here.call(SEND, to("nobody", "Hi")).await.error();
    here.call(SEND, json!({})).await.error();
    client.call("made_up", json!({})).await.error();
    let cancelled = here.begin(WAIT, json!({})).await;
    eventually(|| process.read(LOG).contains(WAIT)).await;
    cancelled.cancel().await;
    eventually(|| process.read(LOG).matches('\n').count() == 10).await;
    let _until_the_end = here.begin(WAIT, json!({})).await;
    client.catch_up().await;
    process.stop().await;

    let (text, room) = (process.read(LOG), json!(world.launch.id()));
    assert!(!text.contains('\u{2028}'));
    let lines = json_lines(&text);
    let expected =
        [(SEND, false), (SEND, true), (SEND, true), ("made_up", true), (WAIT, true), (WAIT, false)];
    assert_eq!(lines.len(), 2 * expected.len());
    for (pair, (name, is_error)) in lines.chunks(2).zip(expected) {
        let (used, result) = (&pair[0]["block"], &pair[1]["block"]);
        assert_eq!(
            [&used["type"], &used["name"], &result["type"]],
            ["mcp_tool_use", name, "mcp_tool_result"]
        );
        assert_eq!((&result["tool_use_id"], &result["is_error"]), (&used["id"], &json!(is_error)));
        for line in pair {
            assert_eq!(line["chat_id"] == room, name != "made_up");
            line["at"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
        }
    }
    assert_eq!(lines[0]["block"]["input"]["content"], "a\u{2028}b");
    assert_eq!(lines[1]["block"]["content"][0]["text"], receipt);
}

#[tokio::test]
async fn the_log_is_appended_to_and_complete_at_exit() {
    let (world, folder) = (World::new().await, tempfile::tempdir().unwrap());
    let log = folder.path().join(LOG);

    for run in 1..=2 {
        let (mut process, client) =
            Launch::new(&world).env("BAND_MCP_ACTIVITY_LOG", &log).stdio().await;
        futures::future::join_all((0..200).map(|_| client.ok("band_no_reply", json!({})))).await;
        process.stop().await;
        assert_eq!(json_lines(&std::fs::read_to_string(&log).unwrap()).len(), run * 400);
    }
}

#[tokio::test]
async fn no_key_reaches_the_log_the_room_or_stderr() {
    let world = World::new().await;
    let launch = Launch::new(&world).env("BAND_LOG_LEVEL", "debug");
    let launch = launch.args(["--activity-log", LOG, "--narrate", "--room-id", world.launch.id()]);
    let (mut process, client) = launch.stdio().await;

    let agent = json!({"name": "Clerk", "description": "Keeps the minutes"});
    let registered = client.ok("band_register_my_agent", agent).await;
    let new_key = registered["data"]["credentials"]["api_key"].as_str().unwrap();
    assert!(new_key.starts_with("band_a_"), "the caller must get it");
    let reason = format!("Mine is {}", world.scout.key());
    let careless = json!({"reason": reason, "password": "hunter2!", "passphrase": "correct horse"});
    client.ok("band_no_reply", careless).await;
    process.stop().await;

    let narration = format!("{:?}", world.launch.messages());
    assert_says!(process.read(LOG), "Clerk", "Mine is [redacted]");
    assert_says!(narration, "Clerk", "Mine is [redacted]");
    for place in [process.read(LOG), narration, process.read("stderr")] {
        for secret in [new_key, world.scout.key(), world.dana.key(), "hunter2!", "correct horse"] {
            assert!(!place.contains(secret), "{secret} is in {place}");
        }
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_full_disk_is_logged_once_and_fails_no_call() {
    let world = World::new().await;
    let (mut process, client) =
        Launch::new(&world).args(["--activity-log", "/dev/full"]).stdio().await;

    for text in ["One", "Two", "Three"] {
        client.in_room(&world.launch).ok(SEND, to("dana", text)).await;
    }
    process.stop().await;
    assert_eq!(world.launch.messages().len(), 3);
    assert_eq!(process.read("stderr").matches("activity log is losing events").count(), 1);
}

/// The kind of each message, with the tool that an event speaks of.
fn narration(room: &Room) -> Vec<String> {
    let told = room.messages().into_iter().map(|message| {
        let content: Value = serde_json::from_str(&message.content).unwrap_or_default();
        format!("{} {}", message.kind, content["name"].as_str().unwrap_or("-"))
    });
    told.collect()
}

#[tokio::test]
async fn narration_goes_to_the_calls_own_room_unless_the_tool_posts_there() {
    let world = World::new().await;
    let other = world.room("Other");
    let (mut process, client) = Launch::new(&world).args(["--narrate"]).stdio().await;
    let here = client.in_room(&world.launch);

    here.ok(SEND, to("dana", "Hi")).await;
    here.ok("band_send_event", json!({"content": "Hm", "message_type": "thought"})).await;
    client.ok("band_whoami", json!({})).await;
    client.in_room(&other).call("band_get_task", json!({"id": 7})).await.error();
    here.ok("band_create_task", json!({"subject": "Draft"})).await;
    process.stop().await;

    let expected =
        ["text -", "thought -", "tool_call band_create_task", "tool_result band_create_task"];
    assert_eq!(narration(&world.launch), expected);
    assert_eq!(narration(&other), ["tool_call band_get_task", "tool_result band_get_task"]);
    let [call, result] = &other.messages()[..] else { panic!("one pair was narrated") };
    assert!(call.metadata["tool_call_id"].is_string() && call.metadata == result.metadata);
    assert_says!(result.content, r#""is_error":true"#);
}

#[tokio::test]
async fn a_narration_that_fails_or_hangs_neither_fails_nor_delays_a_call() {
    let world = World::new().await;
    let (process, client) =
        Launch::new(&world).args(["--narrate", "--timeout", "10"]).stdio().await;
    let here = client.in_room(&world.launch);

    world.band.inject(Fault::status(500).on("POST", "/events").times(2));
    here.ok("band_create_task", json!({"subject": "One"})).await;
    eventually(|| process.read("stderr").matches("could not be narrated").count() == 2).await;
    assert_eq!(world.band.requests("POST", "/events"), 2, "an event is never repeated");

    world.band.inject(Fault::delay(Duration::from_hours(1)).on("POST", "/events"));
    here.ok("band_create_task", json!({"subject": "Two"})).await;
    eventually(|| world.band.requests("POST", "/events") == 3).await;
    here.ok(SEND, to("dana", "Three")).await;
    assert_eq!(narration(&world.launch), ["text -"]);
}

#[tokio::test]
async fn the_json_log_has_a_line_a_call_with_both_ids_and_no_content() {
    let world = World::new().await;
    let launch = Launch::new(&world).args(["--log-format", "json", "--activity-log", LOG]);
    let (mut process, client) = launch.env("BAND_LOG_LEVEL", "debug").stdio().await;
    let here = client.in_room(&world.launch);

    here.ok(SEND, to("@dana", "Confidential")).await;
    world.band.inject(Fault::status(403).times(1));
    let error = here.call(SEND, to("@dana", "Confidential")).await.error();
    client.call("Confidential", json!({"Confidential": 1})).await.error();
    process.stop().await;

    let (log, activity) = (process.read("stderr"), json_lines(&process.read(LOG)));
    assert!(!log.contains("Confidential"), "{log}");
    let calls: Vec<_> =
        json_lines(&log).into_iter().filter(|line| line["message"] == "call").collect();
    let outcomes: Vec<_> = calls.iter().map(|call| [&call["tool"], &call["outcome"]]).collect();
    assert_eq!(outcomes, [[SEND, "ok"], [SEND, "error"], ["(unknown)", "refused"]]);
    for (call, pair) in calls.iter().zip(activity.chunks(2)) {
        assert_eq!(call["activity_id"], pair[0]["block"]["id"]);
    }
    assert!(calls[0]["request_id"].is_string() && calls[0]["request_id"] != calls[1]["request_id"]);
    assert_says!(error, calls[1]["request_id"].as_str().unwrap());
}
