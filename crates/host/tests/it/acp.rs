//! Agents that speak the Agent Client Protocol.

use std::{fs, time::Duration};

use band_mcp_host::{Acp, Approve, Error};
use band_mcp_tests::{Client, World, assert_says, eventually};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    programs::{gone, shell, written},
    support::{attempts, events, exchange, host, processed, said, share, start, tell},
};

const CLAUDE: &str = "@agentclientprotocol/claude-agent-acp";

fn agent(folder: &TempDir) -> Acp {
    Acp::new(shell(folder, include_str!("acp-agent.sh")))
}

/// The folder of an agent with this name that can resume its sessions.
fn resumable(name: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("resumable"), "").unwrap();
    fs::write(folder.path().join("name"), name).unwrap();
    folder
}

fn modes_set(folder: &TempDir) -> Vec<Value> {
    received(folder, "session/set_mode").iter().map(|it| it["modeId"].clone()).collect()
}

/// The parameters of each message with this method that the agent has read.
fn received(folder: &TempDir, method: &str) -> Vec<Value> {
    let lines = fs::read_to_string(folder.path().join("received")).unwrap_or_default();
    let messages = lines.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    messages.filter(|it| it["method"] == method).map(|it| it["params"].clone()).collect()
}

#[tokio::test]
async fn a_room_keeps_its_session_and_its_tools_and_only_a_new_session_gets_the_history() {
    let (world, folder) = (World::new().await, TempDir::new().unwrap());
    let (running, other) = (start(host(&world), agent(&folder)), world.room("Other"));
    exchange(&world, "rhubarb").await;
    exchange(&world, "second").await;
    processed(&world, &other, &tell(&world, &other, "elsewhere")).await;
    assert_eq!(
        [said(&world.launch), said(&other)].concat(),
        ["@dana turn 1", "@dana turn 2", "@dana turn 1"]
    );

    let server = &received(&folder, "session/new")[0]["mcpServers"][0];
    let token = server["headers"][0]["value"].as_str().unwrap().strip_prefix("Bearer ");
    let tools = Client::over_http(server["url"].as_str().unwrap(), token).await;
    assert_eq!(
        tools.call("band_get_participants", json!({})).await.json()[0]["handle"],
        "dana/scout"
    );
    running.stop().await;
    gone(&written(&folder, "ids").await).await;

    let _restarted = start(host(&world), agent(&folder));
    exchange(&world, "third").await;
    let prompts = received(&folder, "session/prompt");
    let knows = prompts.iter().map(|prompt| prompt.to_string().contains("rhubarb"));
    assert_eq!(knows.collect::<Vec<_>>(), [true, false, false, true]);
}

#[tokio::test]
async fn a_session_outlasts_a_restart_and_an_event_tells_when_it_is_lost() {
    let (world, folder, state) = (World::new().await, resumable(CLAUDE), TempDir::new().unwrap());
    for text in ["rhubarb", "resumed", "lost"] {
        if text == "lost" {
            fs::write(folder.path().join("forgetful"), "").unwrap();
        }
        let running = start(host(&world).state_dir(state.path()), agent(&folder));
        exchange(&world, text).await;
        running.stop().await;
    }
    let prompts = received(&folder, "session/prompt");
    let is_told_again = prompts.iter().map(|prompt| prompt.to_string().contains("rhubarb"));
    assert_eq!(is_told_again.collect::<Vec<_>>(), [true, false, true]);
    assert_eq!(received(&folder, "session/new").len(), 2);
    assert_eq!(modes_set(&folder), ["default"; 3]);
    assert_says!(events(&world.launch, "error").join("\n"), "could not be resumed");
}

#[tokio::test]
async fn an_idle_process_ends_only_if_its_session_can_be_resumed() {
    for (folder, processes) in [(resumable("other"), 2), (TempDir::new().unwrap(), 1)] {
        let world = World::new().await;
        let _running = start(host(&world), agent(&folder).idle_timeout(Some(Duration::ZERO)));
        exchange(&world, "first").await;
        if processes == 2 {
            gone(&written(&folder, "ids").await).await;
        }
        exchange(&world, "second").await;
        assert_eq!(written(&folder, "ids").await.lines().count(), processes);
        assert_eq!(received(&folder, "session/new").len(), 1);
    }
}

#[tokio::test]
async fn a_ninth_idle_process_ends_the_oldest_and_one_that_has_died_costs_no_attempt() {
    let (world, folder) = (World::new().await, resumable("other"));
    let _running = start(host(&world), agent(&folder));
    for n in 0..8 {
        let room = world.room(&n.to_string());
        processed(&world, &room, &tell(&world, &room, "Hello")).await;
    }
    exchange(&world, "first").await;
    let ids = written(&folder, "ids").await;
    gone(ids.lines().next().unwrap()).await;

    let newest = ids.lines().last().unwrap();
    std::process::Command::new("sh").args(["-c", "kill -9 $0", newest]).status().unwrap();
    gone(newest).await;
    let id = exchange(&world, "second").await;
    assert_eq!(attempts(&world, &world.launch, &id), ["success"]);
    assert_eq!(received(&folder, "session/resume").len(), 1);
}

#[tokio::test]
async fn after_its_process_has_died_the_session_is_resumed_and_told_to_go_on() {
    let (world, folder) = (World::new().await, resumable("other"));
    let _running = start(host(&world), agent(&folder));
    let id = exchange(&world, "crash").await;

    assert_eq!(attempts(&world, &world.launch, &id), ["failed", "success"]);
    assert_eq!(said(&world.launch), ["@dana recovered"]);
    assert_eq!(received(&folder, "session/resume").len(), 1);
    assert_says!(received(&folder, "session/prompt")[1].to_string(), "Go on", "exit status 7");
}

#[tokio::test]
async fn a_usage_limit_is_a_pause_until_its_end_and_never_an_answer() {
    let (world, folder) = (World::new().await, TempDir::new().unwrap());
    let reset = jiff::Timestamp::now() + Duration::from_secs(3);
    fs::write(folder.path().join("reset"), reset.to_string()).unwrap();
    let _running = start(host(&world), agent(&folder));
    exchange(&world, "limit").await;

    let said = said(&world.launch);
    assert_says!(said[0], "[band-mcp] Paused: ", "usage limit", "Quota");
    assert_eq!(said[1..], ["@dana back"]);
    assert!(jiff::Timestamp::now() >= reset);
}

#[tokio::test]
async fn an_agent_that_is_odd_in_ordinary_ways_loses_nothing() {
    let (world, folder) = (World::new().await, TempDir::new().unwrap());
    let _running = start(host(&world), agent(&folder));
    for text in ["read", "refuse", "odd", "image", "background"] {
        exchange(&world, text).await;
    }
    fs::write(folder.path().join("go"), "").unwrap();
    eventually(|| said(&world.launch).len() == 6).await;

    let refusal = "[The agent refused to go on.]";
    let expected = ["got 32601", refusal, "odd", "Attached: image.png", "started", "finished"];
    assert_eq!(said(&world.launch), expected.map(|text| format!("@dana {text}")));
    let files = world.client_in_launch().await.call("band_list_room_files", json!({})).await.json();
    assert_eq!(files["files"][0]["bytes"], 8);
}

#[tokio::test]
async fn the_host_decides_the_mode_unless_the_user_has() {
    for (name, approve, chosen, expected) in [
        (CLAUDE, Approve::Owner, None, &["default"][..]),
        (CLAUDE, Approve::None, None, &["default"]),
        (CLAUDE, Approve::All, None, &[]),
        (CLAUDE, Approve::Owner, Some("AUTO"), &["auto"]),
        ("other", Approve::Owner, None, &[]),
        ("other", Approve::None, None, &["plan"]),
    ] {
        let (world, folder) = (World::new().await, resumable(name));
        let agent = chosen.into_iter().fold(agent(&folder), |agent, mode| agent.set("mode", mode));
        let _running = start(host(&world), agent.approve(approve));
        exchange(&world, "Hello").await;
        assert_eq!(modes_set(&folder), expected, "{name} {approve:?} {chosen:?}");
    }
}

#[tokio::test]
async fn an_agent_that_leaves_the_mode_in_which_it_asks_is_put_back() {
    let (world, folder) = (World::new().await, resumable(CLAUDE));
    let _running = start(host(&world), agent(&folder));
    exchange(&world, "escape").await;
    assert_eq!(modes_set(&folder), ["default", "default"]);
}

#[tokio::test]
async fn an_option_that_is_not_offered_ends_the_host_and_costs_no_attempt() {
    let (world, folder) = (World::new().await, TempDir::new().unwrap());
    let id = tell(&world, &world.launch, "Hello");
    let failure = start(host(&world), agent(&folder).set("mode", "wild")).failure().await;
    assert!(matches!(&failure, Error::NoSuchOption(why) if why.ends_with("auto, default, plan")));

    let _corrected = start(host(&world), agent(&folder));
    processed(&world, &world.launch, &id).await;
    let said = said(&world.launch);
    assert_says!(said[0], "One of my settings is wrong");
    assert_eq!(said[1..], ["@dana turn 1"]);
}

#[tokio::test]
async fn a_token_leaves_neither_in_two_chunks_nor_as_a_thought_nor_by_narration() {
    let (world, folder) = (World::new().await, TempDir::new().unwrap());
    let _running = start(host(&world), agent(&folder).narrate(true));
    exchange(&world, "leak").await;

    let server = &received(&folder, "session/new")[0]["mcpServers"][0];
    let token = &server["headers"][0]["value"].as_str().unwrap()["Bearer ".len()..];
    assert!(!format!("{:?}", world.launch.messages()).contains(&token[..12]));
    assert_says!(said(&world.launch)[0], "it is [redacted].");
    assert_says!(events(&world.launch, "tool_result")[0], "[redacted]");
}

#[tokio::test]
async fn an_interrupt_cancels_the_prompt_or_its_question_and_keeps_the_session() {
    let (world, folder) = (World::new().await, TempDir::new().unwrap());
    let _running = start(host(&world), agent(&folder));
    exchange(&world, "Hello").await;
    let id = tell(&world, &world.launch, "hang");
    eventually(|| received(&folder, "session/prompt").len() == 2).await;
    world.band.interrupt(&world.scout);
    processed(&world, &world.launch, &id).await;

    tell(&world, &world.launch, "shell");
    eventually(|| said(&world.launch).len() == 3).await;
    world.band.interrupt(&world.scout);
    exchange(&world, "Hello").await;
    assert_eq!(said(&world.launch)[4..], ["@dana turn 4"]);
    assert_eq!(received(&folder, "session/cancel").len(), 2);
    assert_says!(written(&folder, "received").await, r#""outcome":"cancelled""#);
}

#[tokio::test]
async fn the_owner_sees_the_real_command_and_a_yes_holds_once() {
    let (world, folder) = (World::new().await, TempDir::new().unwrap());
    let _running = start(host(&world), agent(&folder));
    for (word, chosen) in [("yes", "@dana chose once"), ("no", "@dana chose no")] {
        let (before, id) = (said(&world.launch).len(), tell(&world, &world.launch, "shell"));
        eventually(|| said(&world.launch).len() > before).await;
        assert_says!(said(&world.launch)[before], "```\nClean up\ncommand: rm -r build\n```");
        tell(&world, &world.launch, word);
        processed(&world, &world.launch, &id).await;
        assert_eq!(said(&world.launch)[before + 1..], [chosen]);
    }
}

#[tokio::test]
async fn only_a_tool_that_is_surely_bands_needs_no_approval() {
    for (approve, others) in [(Approve::None, "@dana chose no"), (Approve::All, "@dana chose once")]
    {
        let (world, folder) = (World::new().await, TempDir::new().unwrap());
        let _running = start(host(&world), agent(&folder).approve(approve));
        for text in ["ours", "shell", "disguised", "lookalike"] {
            exchange(&world, text).await;
        }
        assert_eq!(said(&world.launch), ["@dana chose once", others, others, others]);
    }
}

#[tokio::test]
async fn the_text_after_the_last_tool_is_the_answer_and_its_own_tools_are_narrated_before_it() {
    for narrate in [false, true] {
        let (world, folder) = (World::new().await, TempDir::new().unwrap());
        let _running = start(host(&world), agent(&folder).narrate(narrate));
        exchange(&world, "tools").await;

        assert_eq!(said(&world.launch), ["@dana Just one file."]);
        assert_eq!(events(&world.launch, "thought"), ["Looking."]);
        let kinds = world.launch.messages().into_iter().map(|it| it.kind);
        let kinds: Vec<_> = kinds.filter(|kind| kind != "thought").collect();
        let narrated = if narrate { "tool_call tool_result " } else { "" };
        assert_eq!(kinds.join(" "), format!("text {narrated}text"));
        if narrate {
            assert_says!(
                events(&world.launch, "tool_call")[0],
                r#""name":"ls","args":{"path":"."}"#
            );
            assert_says!(events(&world.launch, "tool_result")[0], r#""output":"a.txt""#);
        }
    }
}

#[tokio::test]
async fn a_correction_goes_into_the_turn_and_is_not_lost_if_the_agent_dies_with_it() {
    for (is_fragile, prompts_with_it) in [(false, 0), (true, 1)] {
        let (world, folder) = (World::new().await, resumable(CLAUDE));
        if is_fragile {
            fs::write(folder.path().join("fragile"), "").unwrap();
        }
        let running = start(host(&world), agent(&folder));
        tell(&world, &world.launch, "steer");
        eventually(|| folder.path().join("steered").exists()).await;
        exchange(&world, "And the pears").await;
        running.stop().await;

        assert_says!(
            received(&folder, "_session/steering")[0].to_string(),
            "pears",
            "promptRequired"
        );
        let prompts = received(&folder, "session/prompt");
        assert_eq!(
            prompts.iter().filter(|it| it.to_string().contains("pears")).count(),
            prompts_with_it
        );
        assert_eq!(said(&world.launch), ["@dana steered"]);
    }
}

#[tokio::test]
async fn the_role_and_the_folders_reach_an_agent_in_the_way_that_it_takes_them() {
    for is_able in [false, true] {
        let (world, folder) = (World::new().await, resumable(CLAUDE));
        if is_able {
            fs::write(folder.path().join("able"), "").unwrap();
        }
        fs::write(folder.path().join("role"), "You prune hedges.").unwrap();
        let running = start(host(&world).instructions(folder.path().join("role")), agent(&folder));
        share(&world, "shot.png", b"\x89PNG\r\n\x1a\n").await;
        exchange(&world, "folders").await;
        let answer = said(&world.launch).pop().unwrap();
        let outbox = answer.strip_prefix("@dana ").unwrap().strip_suffix(" has shot.png").unwrap();
        exchange(&world, "/new").await;
        exchange(&world, "Hello").await;
        running.stop().await;

        let (opening, prompt) =
            (&received(&folder, "session/new")[0], &received(&folder, "session/prompt")[0]);
        let has_role = |params: &Value| params.to_string().contains("You prune hedges.");
        assert_eq!((has_role(opening), has_role(prompt)), (is_able, !is_able));
        assert_eq!(prompt["prompt"][1]["mimeType"], "image/png");
        assert_eq!(opening["additionalDirectories"][1] == outbox, is_able);
        assert_eq!(outbox.contains("/.band-mcp/"), !is_able);
        assert_eq!(world.band.requests("PUT", "/files"), 1);
        assert!(!std::path::Path::new(outbox).parent().unwrap().exists());
    }
}

#[tokio::test]
async fn a_rerun_does_not_fetch_its_files_again() {
    let (world, folder) = (World::new().await, resumable(CLAUDE));
    let id = tell(&world, &world.launch, "crash");
    world.launch.share_file(&world.dana, "big.log", b"lines".into(), [&world.scout]);
    let _running = start(host(&world), agent(&folder));
    processed(&world, &world.launch, &id).await;

    let prompts = received(&folder, "session/prompt");
    assert!(prompts.len() == 2 && prompts.iter().all(|it| it.to_string().contains("/big.log")));
    assert_eq!(world.band.requests("GET", "/files/"), 1);
}
