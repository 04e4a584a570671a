//! The command on stdio, from its handshake to its end.

use std::time::Duration;

use band_mcp_sandbox::Fault;
use band_mcp_tests::{World, assert_says, eventually};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

use crate::{
    SEND, WAIT, json_lines,
    process::{Launch, Process},
    to,
};

#[tokio::test]
async fn every_protocol_version_is_spoken() {
    let world = World::new().await;
    let versions = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"];
    for version in versions {
        let (mut process, client) = Launch::new(&world).stdio_speaking(version).await;
        let server = client.server();
        assert_eq!(server["protocolVersion"], version);
        assert_eq!(server["serverInfo"]["version"], env!("CARGO_PKG_VERSION"));
        assert_says!(server["instructions"].as_str().unwrap(), SEND);
        assert!(client.tools().await.contains_key(SEND));

        client.in_room(&world.launch).ok(SEND, to("dana", version)).await;
        assert_says!(client.call(SEND, json!({})).await.error(), "`chat_id`");
        process.stop().await;
    }
    let expected = versions.map(|version| format!("dana/scout: @dana {version}"));
    assert_eq!(world.launch.transcript(), expected);
}

#[tokio::test]
async fn stdout_holds_one_line_an_answer_whatever_a_message_holds() {
    let world = World::new().await;
    let text = "a\rb\nc\u{b}d\u{c}e\u{1c}f\u{85}g\u{2028}h\u{2029}i";
    world.ivy_says(text);
    let mut process = Launch::new(&world).env("BAND_LOG_LEVEL", "debug").spawn();
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    let read = json!({"name": "band_read_messages", "arguments": {"chat_id": world.launch.id()}});
    let (mut stdin, mut stdout) = (process.child.stdin.take().unwrap(), String::new());
    let mut output = BufReader::new(process.child.stdout.take().unwrap());

    for (id, method, params) in [(1, "initialize", hello), (2, "tools/call", read)] {
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        stdin.write_all(format!("{request}\n").as_bytes()).await.unwrap();
        output.read_line(&mut stdout).await.unwrap();
    }
    drop(stdin);
    process.ends_well().await;
    output.read_to_string(&mut stdout).await.unwrap();

    assert!(!stdout.contains(|c: char| c != '\n' && !c.is_ascii_lowercase() && text.contains(c)));
    let [_, answer] = &json_lines(&stdout)[..] else { panic!("{stdout}") };
    let result: Value =
        serde_json::from_str(answer["result"]["content"][0]["text"].as_str().unwrap()).unwrap();
    assert_eq!(result["messages"][0]["content"], format!("@dana/scout {text}"));
}

/// Ends a server that has a write on its way, another behind that, and a wait.
async fn ends_cleanly(end: impl FnOnce(&mut Process)) {
    let world = World::new().await;
    let (mut process, client) = Launch::new(&world).stdio().await;
    let here = client.in_room(&world.launch);
    let wait = here.begin(WAIT, json!({})).await;
    eventually(|| world.polls() > 0).await;
    world.band.inject(Fault::delay(Duration::from_millis(700)).on("POST", "").times(1));
    let sends =
        [here.begin(SEND, to("dana", "One")).await, here.begin(SEND, to("dana", "Two")).await];
    client.catch_up().await;

    end(&mut process);
    assert_eq!(wait.answer().await.json()["timed_out"], true);
    for send in sends {
        assert_eq!(send.answer().await.json()["success"], true);
    }
    process.ends_well().await;
    assert_eq!(world.launch.transcript(), ["dana/scout: @dana One", "dana/scout: @dana Two"]);
}

#[tokio::test]
async fn at_the_end_of_stdin_writes_finish_and_waits_end() {
    ends_cleanly(Process::close_stdin).await;
}

#[cfg(unix)]
#[tokio::test]
async fn on_a_signal_writes_finish_and_waits_end() {
    let by = |signal| ends_cleanly(move |process| process.signal(signal));
    tokio::join!(by("TERM"), by("INT"));
}

#[tokio::test]
async fn a_write_that_band_never_answers_is_cut_off_and_may_have_gone_through() {
    let world = World::new().await;
    let (mut process, client) = Launch::new(&world).stdio().await;
    world.band.inject(Fault::delay(Duration::from_hours(1)).on("POST", ""));
    let stuck = client.in_room(&world.launch).begin(SEND, to("dana", "Hi")).await;
    eventually(|| world.posts() == 1).await;

    process.close_stdin();
    assert_says!(stuck.answer().await.error(), "shut down", "may have");
    process.ends_well().await;
}

#[tokio::test]
async fn a_client_that_leaves_before_the_handshake_is_no_error() {
    Launch::new(&World::new().await).spawn().stop().await;
}

#[tokio::test]
async fn a_stderr_that_is_closed_or_never_drained_stops_nothing() {
    let world = World::new().await;
    // A call is a line of the log, and 600 of them are more than a pipe holds.
    for (closed, calls) in [(true, 10), (false, 600)] {
        let launch = Launch::new(&world).args(["--log-format", "json"]).stderr_unread();
        let (mut process, client) = launch.stdio().await;
        let _open = process.child.stderr.take().filter(|_| !closed);

        futures::future::join_all((0..calls).map(|_| client.ok("band_no_reply", json!({})))).await;
        process.stop().await;
    }
}
