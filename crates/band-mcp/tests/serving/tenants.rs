//! `--key-per-request`: nothing crosses keys.

use std::collections::HashMap;

use band_mcp_engine::Tenant;
use band_mcp_sandbox::{Account, Room};
use band_mcp_tests::{Answer, World, assert_says, eventually};
use futures::future::join_all;
use serde_json::{Value, json};

use crate::{
    SEND, WAIT, json_lines,
    process::{Launch, Process, TOKEN},
};

const AGENTS: usize = 24;

async fn call(process: &Process, key: &str, tool: &str, arguments: Value) -> Answer {
    process.call(&[("X-API-Key", key)], json!({"name": tool, "arguments": arguments})).await.1
}

/// What only one agent may know: it stands in all that it is told or says, and in its own room's roster.
fn secret(agent: usize) -> String {
    format!("secret{agent:02}")
}

/// The agents whose secrets `text` holds.
fn secrets_in(text: &str) -> Vec<usize> {
    (0..AGENTS).filter(|&agent| text.contains(&secret(agent))).collect()
}

struct Agent {
    number: usize,
    account: Account,
    own_room: Room,
}

impl Agent {
    /// Works in any room, also those that it is not in. Returns all that it was answered.
    async fn work(
        &self,
        world: &World,
        process: &Process,
        shared: &[Room],
        all: &[Self],
    ) -> String {
        let mut random = fastrand::Rng::with_seed(self.number as u64);
        let (secret, mut heard) = (secret(self.number), String::new());
        for step in 0..16 {
            let room = match random.u8(..6) {
                0 => &self.own_room,
                1 => &all[random.usize(..AGENTS)].own_room,
                _ => &shared[random.usize(..shared.len())],
            };
            let id = room.id();
            if room.members().iter().any(|member| member == self.account.handle()) {
                room.post(&world.dana, &format!("For {secret}"), [&self.account]);
            }
            let send = |content: &str, to: &str| json!({"chat_id": id, "content": content, "mentions": [to]});
            let (tool, arguments) = match random.u8(..8) {
                0 => (SEND, send(&format!("From {secret}, step {step}"), "dana")),
                // The same from every key, so that a shared receipt would lose one.
                1 => (SEND, send("Done", "dana")),
                // Its error lists the roster.
                2 => (SEND, send("Hello", "nobody")),
                3 => (WAIT, json!({"chat_id": id, "timeout_seconds": 1})),
                4 => ("band_check_inbox", json!({})),
                5 => ("band_read_messages", json!({"chat_id": id, "include_own": true})),
                6 => ("band_search_messages", json!({"query": "secret"})),
                _ => ("band_get_participants", json!({"chat_id": id})),
            };
            let is_twin = arguments["content"] == "Done";
            let answer = call(process, self.account.key(), tool, arguments).await;
            if is_twin && !answer.is_error() {
                let receipt = answer.text();
                let posted = room.messages().into_iter().find(|it| receipt.contains(&it.id));
                assert_eq!(posted.unwrap().sender, self.account.handle());
            }
            heard += &answer.0.to_string();
        }
        heard
    }
}

#[tokio::test]
async fn no_result_error_event_or_log_line_of_one_key_holds_anything_of_anothers() {
    let world = World::new().await;
    let shared = [world.room("One"), world.room("Two"), world.room("Three")];
    let agents = (0..AGENTS).map(|number| {
        let account = world.band.agent(&format!("agent{number}"), &world.dana);
        let confidant = world.band.user(&secret(number));
        shared.iter().skip(number % 2).for_each(|room| room.add(&account));
        let own_room = world.band.room(&secret(number), [&account, &world.dana, &confidant]);
        Agent { number, account, own_room }
    });
    let agents: Vec<_> = agents.collect();
    let flags =
        ["--key-per-request", "--narrate", "--activity-log", "calls", "--log-format", "json"];
    let process = Launch::new(&world).args(flags).env("BAND_LOG_LEVEL", "debug").listening().await;

    let heard = join_all(agents.iter().map(|it| it.work(&world, &process, &shared, &agents))).await;

    for (number, heard) in heard.iter().enumerate() {
        assert!(secrets_in(heard).iter().all(|&owner| owner == number), "agent {number}: {heard}");
    }
    assert!(heard.iter().filter(|heard| !secrets_in(heard).is_empty()).count() > AGENTS / 2);

    eventually(|| process.read("calls").matches('\n').count() == AGENTS * 16 * 2).await;
    let tenants = agents.iter().map(|it| (Tenant::new(it.account.key()).to_string(), it.number));
    let tenants: HashMap<_, _> = tenants.collect();
    for line in json_lines(&process.read("calls")) {
        let tenant = tenants[line["tenant"].as_str().unwrap()];
        assert!(secrets_in(&line.to_string()).iter().all(|&owner| owner == tenant), "{line}");
    }

    let rooms = shared.iter().chain(agents.iter().map(|agent| &agent.own_room));
    let events: Vec<_> = rooms.flat_map(Room::messages).filter(|it| it.kind != "text").collect();
    assert!(events.iter().any(|event| !secrets_in(&event.content).is_empty()));
    for event in events {
        let is_its_own = |&owner: &usize| agents[owner].account.handle() == event.sender;
        assert!(secrets_in(&event.content).iter().all(is_its_own), "{event:?}");
    }

    let (log, metrics) = (process.read("stderr"), process.get("/metrics", Some(TOKEN)).await.1);
    assert_eq!(secrets_in(&log), [0; 0]);
    assert!(tenants.keys().all(|tenant| log.contains(tenant) && !metrics.contains(tenant)));
    let written = [log, metrics, process.read("calls")].concat();
    assert!(agents.iter().all(|agent| !written.contains(agent.account.key())));
}

#[tokio::test]
async fn a_key_acts_in_the_scope_of_its_kind() {
    let world = World::new().await;
    let process = Launch::new(&world).args(["--key-per-request"]).listening().await;
    let (scout, dana) = (world.scout.key(), world.dana.key());
    let in_launch = json!({"chat_id": world.launch.id()});

    assert_says!(call(&process, scout, "health_check", json!({})).await.text(), "| agent |");
    assert_says!(call(&process, dana, "health_check", json!({})).await.text(), "| human |");
    assert_says!(call(&process, dana, "band_list_my_chats", json!({})).await.text(), "Launch");
    let error = call(&process, dana, "band_get_participants", in_launch).await.error();
    assert_says!(error, "no agent key");
}

#[tokio::test]
async fn made_up_keys_evict_no_real_one_and_fill_no_log() {
    let world = World::new().await;
    let process = Launch::new(&world).args(["--key-per-request"]).listening().await;
    let message = json!({"chat_id": world.launch.id(), "content": "Hi", "mentions": ["@dana"]});
    call(&process, world.scout.key(), SEND, message.clone()).await.json();

    // Each is resolved and then refused for its room's id, without a request to Band.
    let made_up = (0..2_400).map(|n| format!("band_a_made_up_{n}")).collect::<Vec<_>>();
    for keys in made_up.chunks(50) {
        let calls = keys
            .iter()
            .map(|key| call(&process, key, "band_get_participants", json!({"chat_id": "?"})));
        join_all(calls).await.iter().for_each(|answer| drop(answer.error()));
    }
    assert_says!(call(&process, &made_up[0], "band_whoami", json!({})).await.error(), "401");
    call(&process, world.scout.key(), SEND, message).await.json();

    assert_eq!(world.roster_reads(), 1);
    assert!(!process.read("stderr").contains("401"));
}

#[tokio::test]
async fn without_the_flag_a_key_in_a_request_draws_one_warning() {
    let world = World::new().await;
    let process = Launch::new(&world).args(["--log-format", "json"]).listening().await;
    for _ in 0..3 {
        assert_says!(
            call(&process, world.ivy.key(), "band_whoami", json!({})).await.text(),
            "scout"
        );
    }
    eventually(|| process.read("stderr").matches("activity_id").count() == 3).await;
    assert_eq!(process.read("stderr").matches("X-API-Key").count(), 1);
}
