//! Waiting: every message comes once, whenever it commits and whoever asks for it.

use std::time::Duration;

use band_mcp_sandbox::Fault;
use band_mcp_tests::{Client, World, assert_says, eventually};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::{WAIT, heard, now};

/// Reads on from `after` until nothing is left. Returns the texts, and the size of each result.
async fn drain(client: &Client, after: &mut Value) -> (Vec<String>, Vec<usize>) {
    let (mut texts, mut sizes) = (Vec::new(), Vec::new());
    loop {
        let answer = client.call(WAIT, json!({"after": after, "timeout_seconds": 0})).await;
        let result = answer.json();
        after.clone_from(&result["after"]);
        texts.extend(heard(&result).iter().map(|text| text.replace("@dana/scout ", "")));
        sizes.push(answer.text().len());
        if result["has_more"] != true {
            return (texts, sizes);
        }
    }
}

#[tokio::test]
async fn a_wait_returns_what_mentions_the_agent_from_now_on() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    world.ivy_says("Old news");
    let wait = client.begin(WAIT, json!({})).await;
    eventually(|| world.polls() >= 2).await;

    world.launch.post(&world.ivy, "Not for Scout", [&world.dana]);
    world.room("Other").post(&world.ivy, "Not here", [&world.scout]);
    let id = world.launch.post(&world.ivy, "Ask @dana, not @[[a b]]", [&world.scout, &world.dana]);

    let result = wait.answer().await.json();
    assert_eq!(heard(&result), ["@dana/scout Ask @dana, not @[[a b]]"]);
    let message = &result["messages"][0];
    assert_eq!([&message["id"], &message["from"]], [&id, "@dana/ivy"]);
    assert_eq!(result["timed_out"], false);
    assert_eq!(world.band.requests("POST", ""), 0, "waiting marks nothing");
}

#[tokio::test]
async fn running_out_of_time_is_no_error_and_comes_before_the_deadline() {
    let world = World::new().await;
    let hurried = world.server().timeout(Duration::from_secs(2)).connect().await;

    let result = hurried.in_room(&world.launch).ok(WAIT, json!({"timeout_seconds": 1e300})).await;
    assert_eq!((&result["messages"], &result["timed_out"]), (&json!([]), &json!(true)));

    world.ivy_says("Just too late");
    let elsewhere = world.client_in_launch().await;
    assert_eq!(drain(&elsewhere, &mut result["after"].clone()).await.0, ["Just too late"]);
}

#[tokio::test]
async fn a_message_that_commits_behind_one_already_seen_still_comes() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    let mut after = now(&client).await;

    world.ivy_says("Quick");
    assert_eq!(drain(&client, &mut after).await.0, ["Quick"]);
    world.launch.post_late(&world.ivy, "Slow", [&world.scout], Duration::from_secs(30));
    assert_eq!(drain(&client, &mut after).await.0, ["Slow"]);
    assert_eq!(drain(&client, &mut after).await.0, [""; 0]);
}

#[tokio::test]
async fn any_order_of_commits_and_polls_over_two_servers_delivers_each_message_once() {
    let world = World::new().await;
    let clients = [world.client().await, world.client().await];
    let play = async |seed| {
        let (room, mut dice) = (world.room("Busy"), fastrand::Rng::with_seed(seed));
        let mut after = now(&clients[0].in_room(&room)).await;
        let (mut posted, mut received) = (Vec::new(), Vec::new());
        for _ in 0..10 {
            // Forty messages in all are within the window, however late each is.
            for _ in 0..dice.usize(0..=4) {
                let behind = Duration::from_millis([0, dice.u64(0..25_000)][dice.usize(0..2)]);
                posted.push(format!("{:02}", posted.len()));
                room.post_late(&world.ivy, posted.last().unwrap(), [&world.scout], behind);
            }
            let client = clients[dice.usize(0..2)].in_room(&room);
            received.extend(drain(&client, &mut after).await.0);
        }
        received.sort();
        assert_eq!(received, posted, "seed {seed}");
    };
    futures::future::join_all((0..12).map(play)).await;
}

#[tokio::test]
async fn a_burst_of_many_pages_comes_whole_and_in_order_and_is_read_once() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    let mut after = now(&client).await;
    let burst: Vec<_> = (0..750).map(|number| number.to_string()).collect();
    for text in &burst {
        world.ivy_says(text);
    }

    let (texts, sizes) = drain(&client, &mut after).await;
    assert_eq!(texts, burst);
    assert!(sizes.len() > 1 && sizes.iter().all(|size| *size <= 36_000), "{sizes:?}");
    assert!(world.polls() < 12, "{} requests for 8 pages", world.polls());
    assert_eq!(drain(&client, &mut after).await.0, [""; 0]);
}

#[tokio::test]
async fn long_messages_are_split_over_results_and_never_cut() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    let mut after = now(&client).await;
    let long = [("a", 15_000), ("b", 15_000), ("c", 15_000), ("d", 200_000), ("e", 1)]
        .map(|(letter, length)| letter.repeat(length));
    for text in &long {
        world.ivy_says(text);
    }

    let (texts, sizes) = drain(&client, &mut after).await;
    assert!(texts == long);
    assert_eq!(sizes.iter().map(|size| size / 15_000).collect::<Vec<_>>(), [2, 1, 13, 0]);
}

#[tokio::test]
async fn a_message_that_the_agents_own_runtime_has_processed_still_comes() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    let mut after = now(&client).await;

    client.ok("band_mark_message", json!({"message_id": world.ivy_says("Taken")})).await;
    assert_eq!(drain(&client, &mut after).await.0, ["Taken"]);
}

#[tokio::test]
async fn an_after_is_refused_when_damaged_or_from_another_conversation() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    let (after, elsewhere) = (now(&client).await, client.in_room(&world.room("Other")));

    for (client, tool, after) in [
        (&client, WAIT, &json!(after.as_str().unwrap()[1..])),
        (&client, WAIT, &json!(world.ivy_says("An id is no place"))),
        (&elsewhere, WAIT, &after),
        (&client, "band_wait_in_my_chat", &after),
    ] {
        assert_says!(
            client.call(tool, json!({"after": after})).await.error(),
            "`after`",
            "leave it out"
        );
    }
}

#[tokio::test]
async fn a_wait_that_fails_says_why_and_loses_nothing() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    let wait = client.begin(WAIT, json!({})).await;
    eventually(|| world.polls() >= 2).await;

    world.launch.remove(&world.scout);
    let failed = wait.answer().await;
    assert_says!(failed.error(), "404");
    world.launch.add(&world.scout);
    world.ivy_says("Welcome back");
    assert_eq!(
        drain(&client, &mut json!(failed.advised_after().unwrap())).await.0,
        ["Welcome back"]
    );
}

#[tokio::test]
async fn a_wait_that_could_start_only_late_says_so() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    world.band.inject(Fault::throttle(None).times(1));
    let wait = client.begin(WAIT, json!({"timeout_seconds": 0})).await;
    eventually(|| world.polls() > 0).await;
    world.ivy_says("While Band could not be read");

    let answer = wait.answer().await;
    assert_eq!(answer.json()["timed_out"], true);
    assert_says!(answer.notes(), "band_read_messages");
}

#[tokio::test]
async fn waits_end_at_shutdown_with_an_after_to_go_on_from() {
    let world = World::new().await;
    let (stop, stopped) = oneshot::channel::<()>();
    let client = world.server().until(stopped).connect().await.in_room(&world.launch);
    let wait = client.begin(WAIT, json!({})).await;
    let question = client.begin("band_ask", crate::to("ivy", "Well?")).await;
    eventually(|| world.posts() == 1).await;
    let stuck_room = world.room("Stuck");
    world.band.inject(Fault::delay(Duration::from_hours(1)).on("GET", stuck_room.id()));
    let stuck = client.in_room(&stuck_room).begin(WAIT, json!({})).await;
    client.catch_up().await;

    drop(stop);
    let results = [wait.answer().await.json(), question.answer().await.json()];
    assert_says!(stuck.answer().await.error(), "shutting down");
    world.ivy_says("Yes");
    for mut result in results {
        assert_eq!(result["timed_out"], true);
        assert_eq!(drain(&world.client_in_launch().await, &mut result["after"]).await.0, ["Yes"]);
    }
}
