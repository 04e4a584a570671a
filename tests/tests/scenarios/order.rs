//! Calls that overlap: their order, their retries and their cancellation.

use std::time::Duration;

use band_mcp_sandbox::{Fault, Gate};
use band_mcp_tests::{Client, Pending, World, assert_says, eventually};
use serde_json::json;

use crate::{SEND, to};

/// Returns once Band has "First", which it holds until the gate is released.
async fn held_first(world: &World, client: &Client) -> (Pending, Gate) {
    let (hold, gate) = Fault::hold();
    world.band.inject(hold.on("POST", "/messages").times(1));
    let first = client.begin(SEND, to("dana", "First")).await;
    eventually(|| world.posts() == 1).await;
    (first, gate)
}

/// Releases `gate` once the server has taken in all that the client has sent.
async fn release(gate: Gate, client: &Client) {
    client.catch_up().await;
    gate.release();
}

#[tokio::test]
async fn writes_of_every_kind_keep_their_order_of_arrival() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    world.band.agent("clerk", &world.dana);
    world.band.inject(Fault::delay(Duration::from_millis(40)).chance(0.5, 1));
    world.band.inject(Fault::throttle(None).on("POST", "/messages").times(1));

    let mut calls = Vec::new();
    for (tool, arguments) in [
        (SEND, to("dana", "1")),
        ("band_send_event", json!({"content": "2", "message_type": "task"})),
        ("band_add_participant", json!({"identifier": "clerk"})),
        ("band_ask", json!({"content": "3", "mentions": "clerk", "timeout_seconds": 0})),
        ("band_send_room_file", json!({"content": "", "filename": "4", "mentions": "clerk"})),
        ("band_send_my_chat_message", json!({"content": "5", "recipients": "clerk"})),
        ("band_remove_participant", json!({"identifier": "clerk"})),
        (SEND, to("dana", "6")),
    ] {
        calls.push(client.begin(tool, arguments).await);
    }
    for call in calls {
        call.answer().await.json();
    }
    let last_letters = world.launch.messages().into_iter().filter_map(|mut it| it.content.pop());
    assert_eq!(last_letters.collect::<String>(), "123456");
}

#[tokio::test]
async fn a_slow_room_delays_neither_another_room_nor_its_own_reads() {
    let world = World::new().await;
    let (client, other) = (world.client_in_launch().await, world.room("Other"));
    let _first = held_first(&world, &client).await;
    let _second = client.begin(SEND, to("dana", "Second")).await;

    client.in_room(&other).ok(SEND, to("dana", "First")).await;
    client.ok("band_get_participants", json!({})).await;
    assert_eq!(other.transcript(), ["dana/scout: @dana First"]);
    assert!(world.launch.messages().is_empty());
}

#[tokio::test]
async fn an_identical_message_shares_the_receipt_only_while_the_first_is_in_flight() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    let (first, gate) = held_first(&world, &client).await;
    let to_another = client.begin(SEND, to("ivy", "First")).await;
    let retry = client.begin(SEND, to(world.dana.id(), "First")).await;
    release(gate, &client).await;

    let (first, retry) = (first.answer().await, retry.answer().await);
    assert_eq!(first.json(), retry.json());
    assert_says!(retry.notes(), "identical");
    assert_ne!(to_another.answer().await.json()["id"], first.json()["id"]);
    assert_ne!(client.ok(SEND, to("dana", "First")).await["id"], first.json()["id"]);
    assert_eq!(world.launch.messages().len(), 3);
}

#[tokio::test]
async fn a_retry_shares_an_unknown_fate_but_not_a_sure_failure() {
    for (fault, retry_fails) in
        [(Fault::hang_up_after_storing(), true), (Fault::status(400), false)]
    {
        let world = World::new().await;
        let client = world.client_in_launch().await;
        world.band.inject(fault.on("POST", "").times(1));
        let (first, gate) = held_first(&world, &client).await;
        let retry = client.begin(SEND, to("dana", "First")).await;
        release(gate, &client).await;

        assert!(first.answer().await.is_error());
        assert_eq!(retry.answer().await.is_error(), retry_fails);
        assert_eq!(world.launch.transcript(), ["dana/scout: @dana First"]);
    }
}

#[tokio::test]
async fn a_call_cancelled_before_its_write_sends_nothing_and_frees_its_room() {
    let stuck_on_the_roster = Fault::delay(Duration::from_hours(1)).on("GET", "/participants");
    let backing_off = Fault::throttle(Some(Duration::from_secs(40))).on("POST", "/messages");
    for (fault, requests) in [(stuck_on_the_roster, 1), (backing_off, 2)] {
        let world = World::new().await;
        let client = world.client_in_launch().await;
        world.band.inject(fault.times(1));
        let at_the_front = client.begin(SEND, to("dana", "Never")).await;
        let queued = client.begin(SEND, to("dana", "Nor this")).await;
        let last = client.begin(SEND, to("dana", "Last")).await;
        eventually(|| world.band.requests("*", "") == requests).await;

        queued.cancel().await;
        at_the_front.cancel().await;
        last.answer().await.json();
        assert_eq!(world.launch.transcript(), ["dana/scout: @dana Last"]);
    }
}

#[tokio::test]
async fn a_write_that_is_cancelled_on_its_way_keeps_its_turn_and_its_retry_shares_the_receipt() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    let (first, gate) = held_first(&world, &client).await;
    first.cancel().await;

    let second = client.begin(SEND, to("dana", "Second")).await;
    let retry = client.begin(SEND, to("dana", "First")).await;
    release(gate, &client).await;
    let retry = retry.answer().await.json();
    second.answer().await.json();
    assert_eq!(world.launch.transcript(), ["dana/scout: @dana First", "dana/scout: @dana Second"]);
    assert_eq!(retry["id"], world.launch.messages()[0].id);
}

#[tokio::test]
async fn a_question_that_awaits_its_answer_holds_up_no_write() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    let question = client.begin("band_ask", to("ivy", "Well?")).await;

    client.ok(SEND, to("dana", "Meanwhile")).await;
    world.ivy_says("Yes");
    assert_eq!(question.answer().await.json()["timed_out"], false);
}
