//! Asking a question and getting its answer in one call, as an agent or as the user.

use std::time::Duration;

use band_mcp_sandbox::Fault;
use band_mcp_tests::{World, assert_says, each, eventually};
use serde_json::json;

use crate::{WAIT, heard, to};

const ASK: &str = "band_ask";

#[tokio::test]
async fn a_question_waits_for_everyone_it_mentions_and_brings_what_others_said() {
    let world = World::new().await;
    let (client, bo) = (world.client_in_launch().await, world.band.user("bo"));
    world.launch.add(&bo);
    world.ivy_says("From before the question");
    let question =
        client.begin(ASK, json!({"content": "Ready?", "mentions": ["ivy", "dana"]})).await;
    eventually(|| world.launch.messages().len() == 2).await;

    world.ivy_says("Yes");
    world.launch.post(&bo, "By the way", [&world.scout]);
    world.next_poll().await;
    world.launch.post(&world.dana, "Me too", [&world.scout]);

    let result = question.answer().await.json();
    assert_eq!(each(&result["messages"], "from"), ["@dana/ivy", "@bo", "@dana"]);
    assert_eq!(result["timed_out"], false);
    assert_eq!(result["posted"]["id"], world.launch.messages()[1].id);
}

#[tokio::test]
async fn an_unanswered_question_says_who_is_missing_and_how_to_go_on() {
    let world = World::new().await;
    let client = world.client_in_launch().await;

    let asked = client
        .call(ASK, json!({"content": "Well?", "mentions": "ivy", "timeout_seconds": 0}))
        .await;
    let result = asked.json();
    assert_eq!(
        [&result["timed_out"], &result["waiting_for"]],
        [&json!(true), &json!(["@dana/ivy"])]
    );
    assert_says!(asked.notes(), "do not ask it again", WAIT);

    world.ivy_says("Yes");
    assert_eq!(
        heard(&client.ok(WAIT, json!({"after": result["after"]})).await),
        ["@dana/scout Yes"]
    );
}

#[tokio::test]
async fn a_question_whose_wait_fails_says_that_it_was_posted_and_how_to_go_on() {
    for (ask, wait) in [(ASK, WAIT), ("band_ask_in_my_chat", "band_wait_in_my_chat")] {
        let world = World::new().await;
        let client = world.client_in_launch().await;
        let question = client.begin(ask, to("ivy", "Well?")).await;
        eventually(|| world.posts() == 1).await;
        world.band.inject(Fault::status(401).on("GET", "/messages"));

        let failed = question.answer().await;
        assert_says!(failed.error(), "was posted", "do not ask it again", "401", wait);

        world.band.clear_faults();
        world.launch.post(&world.ivy, "Yes", [&world.scout]);
        let result = client.ok(wait, json!({"after": failed.advised_after().unwrap()})).await;
        assert_eq!(heard(&result), ["@dana/scout Yes"]);
        assert_eq!(world.posts(), 1);
    }
}

#[tokio::test]
async fn a_question_of_unknown_fate_comes_with_an_after_that_finds_its_answer() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    world.band.answer_with(&world.ivy, |_| "Yes".into());
    world.band.inject(Fault::hang_up_after_storing().on("POST", ""));

    let failed = client.call(ASK, to("ivy", "Well?")).await;
    assert_says!(failed.error(), "may have");
    let result = client.ok(WAIT, json!({"after": failed.advised_after().unwrap()})).await;
    assert_eq!(heard(&result), ["@dana/scout Yes"]);
}

#[tokio::test]
async fn a_question_that_was_not_posted_sends_nobody_waiting() {
    let world = World::new().await;
    let client = world.client_in_launch().await;

    let misaddressed = client.call(ASK, to("nobody", "Well?")).await;
    world.band.inject(Fault::status(403).on("POST", "").times(1));
    let refused = client.call(ASK, to("ivy", "Well?")).await;
    world.band.inject(Fault::status(403).on("GET", "/messages"));
    let unread = client.call(ASK, to("ivy", "Well?")).await;

    for (failed, verdict) in [
        (misaddressed, "Nothing was posted"),
        (refused, "Nothing was changed"),
        (unread, "not posted"),
    ] {
        assert_says!(failed.error(), verdict);
        assert_eq!(failed.advised_after(), None);
    }
    assert!(world.launch.messages().is_empty());
}

#[tokio::test]
async fn a_question_asked_twice_at_once_is_posted_once_and_answered_for_both() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    world.band.answer_with(&world.ivy, |_| "Yes".into());
    world.band.inject(Fault::delay(Duration::from_secs(1)).on("POST", "").times(1));
    let question = json!({"content": "Well?", "mentions": "ivy", "timeout_seconds": 10});
    let first = client.begin(ASK, question.clone()).await;
    eventually(|| world.posts() == 1).await;

    // The twin's first look at the room takes until after the answer.
    world.band.inject(Fault::delay(Duration::from_millis(1_500)).on("GET", "/messages").times(1));
    let twin = client.begin(ASK, question).await;

    for asked in [first, twin] {
        assert_eq!(heard(&asked.answer().await.json()), ["@dana/scout Yes"]);
    }
    assert_eq!(world.posts(), 1);
}

#[tokio::test]
async fn the_user_hears_everyone_but_herself_and_no_events() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    let question = client.begin("band_ask_in_my_chat", to("ivy", "Status?")).await;
    eventually(|| world.posts() == 1).await;

    client.ok("band_send_event", json!({"content": "Hm", "message_type": "thought"})).await;
    world.launch.post(&world.dana, "Anyone?", [&world.ivy]);
    world.launch.post(&world.scout, "Over to you", [&world.ivy]);
    world.launch.post(&world.ivy, "Green", [&world.dana]);

    let result = question.answer().await.json();
    assert_eq!(heard(&result), ["@dana/ivy Over to you", "@dana Green"]);
    world.launch.post(&world.dana, "Thanks", [&world.ivy]);
    let rest = json!({"after": result["after"], "timeout_seconds": 0});
    assert_eq!(client.ok("band_wait_in_my_chat", rest).await["messages"], json!([]));
}

#[tokio::test]
async fn a_question_with_an_after_skips_nothing_and_takes_no_older_message_for_its_answer() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    let after = client.ok(WAIT, json!({"timeout_seconds": 0})).await["after"].clone();
    world.ivy_says("In between");

    let question =
        client.begin(ASK, json!({"content": "Ready?", "mentions": "ivy", "after": after})).await;
    eventually(|| world.launch.messages().len() == 2).await;
    world.next_poll().await;
    world.ivy_says("Yes");

    assert_eq!(
        heard(&question.answer().await.json()),
        ["@dana/scout In between", "@dana/scout Yes"]
    );
    client
        .call(ASK, json!({"content": "Again?", "mentions": "ivy", "after": "damaged"}))
        .await
        .error();
    assert_eq!(world.posts(), 1);
}
