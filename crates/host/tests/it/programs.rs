//! Plain programs, well behaved and not.

use std::{fs, os::unix::fs::PermissionsExt, path::Path, process::Command, time::Duration};

use band_mcp_host::{Error, Input, Program};
use band_mcp_tests::{Client, World, assert_says, eventually, http};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{attempts, exchange, host, notices, processed, said, start, tell};

/// `script`, run by `sh` in `folder`.
pub(crate) fn shell(folder: &TempDir, script: &str) -> Program {
    let script = format!("cd \"$0\"\n{script}");
    let folder = folder.path().to_str().unwrap();
    Program::new("sh", ["-c", &script, folder, "--config={mcp_config}"]).unwrap().input(Input::Text)
}

/// The content of a file, once the program has written a whole line to it.
pub(crate) async fn written(folder: &TempDir, name: &str) -> String {
    let read = || fs::read_to_string(folder.path().join(name)).unwrap_or_default();
    eventually(|| read().ends_with('\n')).await;
    read().trim().into()
}

/// Waits until no process has any of these ids, but for one that only waits to be reaped.
pub(crate) async fn gone(ids: &str) {
    assert!(!ids.is_empty());
    for id in ids.split_whitespace() {
        let probe = || Command::new("sh").args(["-c", "kill -0 $0", id]).output().unwrap().status;
        let status = || fs::read_to_string(format!("/proc/{id}/status")).unwrap_or_default();
        eventually(|| !probe().success() || status().contains("(zombie)")).await;
    }
}

#[tokio::test]
async fn each_input_has_its_form_and_a_message_stays_text() {
    let (world, folder) = (World::new().await, TempDir::new().unwrap());
    let text = "$(touch pwned) `touch pwned` {mcp_config}\n\"é\"";
    let mut inputs = Vec::new();
    for input in [Input::Text, Input::Json, Input::Prompt] {
        let running = start(host(&world), shell(&folder, "cat >input; echo Noted").input(input));
        let id = exchange(&world, text).await;
        inputs.push((id, fs::read_to_string(folder.path().join("input")).unwrap()));
        running.stop().await;
    }
    assert_eq!(inputs[0].1, format!("{text}\n"));
    let line: Value = serde_json::from_str(&inputs[1].1).unwrap();
    let fields = ["id", "chat_id", "from", "text"].map(|field| &line[field]);
    assert_eq!(fields, [&inputs[1].0, world.launch.id(), "@dana", text]);
    assert_eq!(band_mcp_tests::each(&line["history"], "from"), ["@dana", "@dana/scout"]);
    assert_says!(inputs[2].1, "You are @dana/scout", "> \"é\"");
    assert!(!folder.path().join("pwned").exists());
}

#[tokio::test]
async fn its_endpoint_and_its_file_are_good_for_one_room_and_one_turn() {
    let (world, folder) = (World::new().await, TempDir::new().unwrap());
    let script = "echo $BAND_MCP_URL $BAND_MCP_TOKEN $BAND_CHAT_ID $BAND_MESSAGE_ID $BAND_MCP_CONFIG $1 >given
                  until [ -e go ]; do sleep 0.01; done";
    let _running = start(host(&world), shell(&folder, script));
    let (other, id) = (world.room("Other"), tell(&world, &world.launch, "Go"));
    let given = written(&folder, "given").await;
    let [url, token, room, message, file, argument] = given.split(' ').collect::<Vec<_>>()[..]
    else {
        unreachable!("{given}")
    };
    assert_eq!([room, message, argument], [world.launch.id(), &id, &format!("--config={file}")]);
    assert_eq!(fs::metadata(file).unwrap().permissions().mode() & 0o777, 0o600);
    let config: Value = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    let headers = json!({"Authorization": format!("Bearer {token}")});
    assert_eq!(
        config["mcpServers"]["band"],
        json!({"type": "http", "url": url, "headers": headers})
    );

    let message = json!({"chat_id": other.id(), "content": "Here", "mentions": ["dana"]});
    Client::over_http(url, Some(token)).await.ok("band_send_message", message).await;
    fs::write(folder.path().join("go"), "").unwrap();
    processed(&world, &world.launch, &id).await;

    assert_eq!((said(&world.launch), said(&other)), (vec!["@dana Here".to_owned()], vec![]));
    assert_eq!(http().post(url).bearer_auth(token).send().await.unwrap().status(), 401);
    assert!(!Path::new(file).exists());
}

#[tokio::test]
async fn odd_output_is_posted_as_plain_text() {
    let (world, folder) = (World::new().await, TempDir::new().unwrap());
    let _running = start(host(&world), shell(&folder, "read -r format; printf \"$format\""));
    for (format, answer) in [
        (r"\357\273\277 one\r\n", "one"),
        (r"\033[1;31mred\033[0m \033]0;title\007and\000 so", "red and so"),
        (r"10%%\r100%%\r\ndone", "100%\ndone"),
        ("@dana ask @dana/ivy or @danamite", "ask @dana/ivy or @danamite"),
        (r"caf\351 au lait\n\tsecond", "caf\u{fffd} au lait\n\tsecond"),
    ] {
        exchange(&world, format).await;
        let stored = world.launch.messages().pop().unwrap().content;
        assert_eq!(stored, format!("@[[{}]] {answer}", world.dana.id()));
    }
}

#[tokio::test]
async fn unread_input_and_floods_on_both_pipes_block_nothing() {
    let (world, folder) = (World::new().await, TempDir::new().unwrap());
    let script = "head -c 3000000 /dev/zero >&2; yes 'A line' | head -c 20000000";
    let _running = start(host(&world), shell(&folder, script));
    exchange(&world, &"long ".repeat(100_000)).await;

    let files = world.client_in_launch().await.call("band_list_room_files", json!({})).await.json();
    let bytes = files["files"][0]["bytes"].as_u64().unwrap();
    assert!((8 << 20..(8 << 20) + 100).contains(&bytes), "{bytes}");
    assert_eq!(said(&world.launch).len(), 1);
}

#[tokio::test]
async fn children_may_finish_the_output_and_are_then_ended() {
    let (world, folder) = (World::new().await, TempDir::new().unwrap());
    let script =
        "(trap '' TERM; exec sleep 600) & echo $! >ids; { echo first; } | cat; echo second";
    let _running = start(host(&world), shell(&folder, script));
    exchange(&world, "Go").await;

    assert_eq!(said(&world.launch), ["@dana first\nsecond"]);
    gone(&written(&folder, "ids").await).await;
}

#[tokio::test]
async fn a_program_that_hangs_is_ended_with_its_children_even_if_they_ignore_sigterm() {
    let (world, folder) = (World::new().await, TempDir::new().unwrap());
    let script = "trap '' TERM; sleep 600 & echo $$ $! >ids; echo half an answer; wait";
    let limited = host(&world).turn_timeout(Duration::from_secs(2));
    let _running = start(limited, shell(&folder, script));
    let id = tell(&world, &world.launch, "Go");
    eventually(|| attempts(&world, &world.launch, &id) == ["failed"]).await;

    gone(&written(&folder, "ids").await).await;
    assert_says!(notices(&world.launch)[0], "took longer than 2 s", "half an answer");
}

#[tokio::test]
async fn a_notice_gives_a_failed_programs_status_and_its_stderr_or_else_its_stdout() {
    let (world, folder) = (World::new().await, TempDir::new().unwrap());
    let script = "read -r command; echo printed; eval \"$command\"";
    let _running = start(host(&world), shell(&folder, script));
    for command in ["echo Invalid key >&2; exit 3", "kill -9 $$"] {
        tell(&world, &world.launch, command);
    }
    exchange(&world, "true").await;

    let notices = notices(&world.launch);
    assert_says!(notices[0], "exit status 3.\n```\nInvalid key\n```");
    assert_says!(notices[1], "signal 9", "```\nprinted\n```");
    assert_eq!(said(&world.launch)[2..], ["@dana printed"]);
}

#[tokio::test]
async fn status_75_and_claudes_words_for_a_limit_pause_the_agent() {
    let worlds = ["exit 75", "echo \"You've hit your limit\"; exit 1"].map(async |failure| {
        let (world, folder) = (World::new().await, TempDir::new().unwrap());
        let script =
            format!("[ -e tried ] || {{ touch tried; {failure}; }}; echo Run $BAND_ATTEMPT");
        let _running = start(host(&world), shell(&folder, &script));
        exchange(&world, "Go").await;
        assert!(notices(&world.launch)[0].starts_with("Paused: "), "{failure}");
        assert_eq!(said(&world.launch)[1..], ["@dana Run 1"]);
    });
    futures::future::join_all(worlds).await;
}

#[test]
fn a_program_that_cannot_run_is_refused_at_once() {
    let folder = TempDir::new().unwrap();
    let unexecutable = folder.path().join("agent.sh");
    fs::write(&unexecutable, "#!/bin/sh\n").unwrap();
    for command in [Path::new("no-such-program"), &unexecutable, folder.path()] {
        assert!(matches!(Program::new(command, [""; 0]), Err(Error::NoProgram(_))), "{command:?}");
    }
}
