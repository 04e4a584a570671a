//! `band-mcp run --team`, as a process.

use std::{fmt::Write, fs};

use band_mcp_sandbox::{Account, Room};
use band_mcp_tests::{World, assert_says, eventually};
use tempfile::TempDir;

use crate::process::{Launch, Process};

/// A team file for the world's two agents, Scout and Ivy.
struct TeamFile(TempDir);

impl TeamFile {
    fn new(world: &World, scout: &str, ivy: &str) -> Self {
        let (folder, mut text) = (TempDir::new().unwrap(), String::from("input = 'text'\n"));
        for (name, key, script) in
            [("scout", world.scout.key(), scout), ("ivy", world.ivy.key(), ivy)]
        {
            fs::write(folder.path().join(name), key).unwrap();
            let command = serde_json::json!(["sh", "-c", script]);
            writeln!(text, "[[agents]]\nname = '{name}'\nkey_file = '{name}'\ncommand = {command}")
                .unwrap();
        }
        fs::write(folder.path().join("team.toml"), text).unwrap();
        Self(folder)
    }

    fn start(&self, world: &World) -> Process {
        Launch::new(world)
            .env("BAND_MCP_SCOPE", "agent")
            .env("BAND_MCP_TEAM", self.0.path().join("team.toml"))
            .args(["run"])
            .spawn()
    }
}

async fn answer(room: &Room, agent: &Account) -> String {
    let prefix = format!("{}:", agent.handle());
    let answer = || room.transcript().into_iter().find(|line| line.starts_with(&prefix));
    eventually(|| answer().is_some()).await;
    answer().unwrap()
}

#[tokio::test]
async fn one_agents_pause_stops_no_other_and_no_program_gets_a_key() {
    let world = World::new().await;
    let file = TeamFile::new(&world, "exit 75", "env | tr a-z A-Z");
    let process = file.start(&world);
    world.launch.post(&world.dana, "Go", [&world.scout]);
    assert_says!(answer(&world.launch, &world.scout).await, "Paused:");
    world.launch.post(&world.dana, "Go", [&world.ivy]);

    let environment = answer(&world.launch, &world.ivy).await;
    assert_says!(environment, "BAND_MCP_URL=");
    for account in [&world.dana, &world.scout, &world.ivy] {
        assert!(!environment.contains(&account.key().to_uppercase()), "{environment}");
    }
    assert_says!(process.read("stderr"), "[scout] [Launch] Turn for", "[ivy] [Launch] Turn for");
}

#[tokio::test]
async fn in_a_shared_folder_the_team_works_in_one_room_at_a_time() {
    let world = World::new().await;
    let other = world.band.room("Other", [&world.dana, &world.ivy]);
    let scout = "touch busy; until [ -e go ]; do sleep 0.01; done; rm busy; echo done";
    let file = TeamFile::new(&world, scout, "[ -e busy ] && echo beside it || echo alone");
    let process = file.start(&world);
    world.launch.post(&world.dana, "Work", [&world.scout]);
    eventually(|| process.path("busy").exists()).await;

    other.post(&world.dana, "Elsewhere", [&world.ivy]);
    world.launch.post(&world.dana, "Here", [&world.ivy]);
    assert_says!(answer(&world.launch, &world.ivy).await, "beside it");
    fs::write(process.path("go"), "").unwrap();
    assert_says!(answer(&other, &world.ivy).await, "alone");
}

#[tokio::test]
async fn stop_also_ends_the_teammates_work_so_that_the_next_question_gets_its_own_answer() {
    let world = World::new().await;
    let scout = r#"read -r word; curl -s "$BAND_MCP_URL" -H "Authorization: Bearer $BAND_MCP_TOKEN" \
        -H 'Content-Type: application/json' -d '{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params":
        {"name": "band_ask", "arguments": {"content": "'$word'", "mentions": ["ivy"]}}}' | grep -o 'ripe [a-z]*'"#;
    let ivy = "read -r word; touch $word; [ $word = apple ] && sleep 600; echo ripe $word";
    let file = TeamFile::new(&world, scout, ivy);
    let process = file.start(&world);
    world.launch.post(&world.dana, "apple", [&world.scout]);
    eventually(|| process.path("apple").exists()).await;
    for text in ["/stop", "banana"] {
        world.launch.post(&world.dana, text, [&world.scout]);
    }
    let report = || {
        world
            .launch
            .transcript()
            .into_iter()
            .find(|line| line.starts_with("dana/scout: @dana ripe"))
    };
    eventually(|| report().is_some()).await;
    assert_eq!(report().unwrap(), "dana/scout: @dana ripe banana");
}

#[tokio::test]
async fn an_agents_options_add_to_those_of_its_team() {
    let world = World::new().await;
    let script = include_str!("../../../host/tests/it/acp-agent.sh");
    let file = TeamFile::new(&world, "true", script);
    let path = file.0.path().join("team.toml");
    let agents = fs::read_to_string(&path).unwrap().replace("input = 'text'", "");
    let team = format!("acp = true\nset = {{ mode = 'plan' }}{agents}set = {{ colour = 'red' }}");
    fs::write(path, team).unwrap();

    let process = file.start(&world);
    world.launch.post(&world.dana, "Go", [&world.ivy]);
    eventually(|| process.read("stderr").contains("colour")).await;
    assert_says!(process.read("received"), r#""modeId":"plan""#);
}
