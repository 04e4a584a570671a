//! Waiting is kind to Band. A slow machine makes fewer requests, so it cannot fail these bounds.

use std::time::{Duration, Instant};

use band_mcp_sandbox::{Fault, Room};
use band_mcp_tests::{World, assert_says, eventually};
use serde_json::json;

use crate::{SEND, WAIT, heard, now, to};

#[tokio::test]
async fn a_hundred_waiters_share_one_poll_and_all_hear_the_message() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    let (after, start) = (now(&client).await, Instant::now());
    let mut waits = Vec::new();
    for _ in 0..100 {
        waits.push(client.begin(WAIT, json!({"after": after})).await);
    }
    client.ok(SEND, to("@dana", "Not held up")).await;
    world.next_poll().await;

    world.ivy_says("To all");
    for wait in waits {
        assert_eq!(heard(&wait.answer().await.json()), ["@dana/scout To all"]);
    }
    let allowed = 3 + start.elapsed().as_millis() / 400;
    assert!(world.polls() as u128 <= allowed, "{} polls", world.polls());
}

#[tokio::test]
async fn waiters_that_hear_a_stranger_together_share_one_look_at_the_roster() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    let after = now(&client).await;
    let mut waits = Vec::new();
    for _ in 0..20 {
        waits.push(client.begin(WAIT, json!({"after": after})).await);
    }
    client.catch_up().await;

    world.ivy_says("To all");
    for wait in waits {
        assert_eq!(wait.answer().await.json()["messages"][0]["from"], "@dana/ivy");
    }
    assert_eq!(world.roster_reads(), 1);
}

#[tokio::test]
async fn a_quiet_room_is_polled_less_and_less_while_progress_is_reported() {
    let world = World::new().await;
    let client = world.client_in_launch().await;

    assert_eq!(client.ok(WAIT, json!({"timeout_seconds": 4.5})).await["timed_out"], true);
    // At the pace of the first two seconds, there would be eleven.
    assert!(world.polls() <= 8, "{} polls", world.polls());
    let progress = client.progress();
    assert!(progress.len() >= 2 && progress.is_sorted_by(|a, b| a.0 < b.0), "{progress:?}");
    assert!(progress.iter().all(|(_, total)| *total == Some(4.5)), "{progress:?}");
}

#[tokio::test]
async fn throttling_slows_the_poll_and_fails_no_waiter() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    let after = now(&client).await;
    world.band.inject(Fault::throttle(None).on("GET", "/messages").times(2));
    world.ivy_says("Worth the wait");

    let start = Instant::now();
    let waits = [(); 5].map(|()| client.ok(WAIT, json!({"after": after})));
    for result in futures::future::join_all(waits).await {
        assert_eq!(heard(&result), ["@dana/scout Worth the wait"]);
    }
    assert!(start.elapsed() >= Duration::from_secs(1 + 2));
    assert_eq!(world.polls(), 1 + 3);
}

#[tokio::test]
async fn a_short_wait_that_is_only_ever_throttled_ends_and_says_why() {
    let throttled = async |retry_after| {
        let world = World::new().await;
        let client = world.client_in_launch().await;
        let after = now(&client).await;
        world.band.inject(Fault::throttle(retry_after));

        let failed = client.call(WAIT, json!({"after": after, "timeout_seconds": 0})).await;
        assert_says!(failed.error(), "429");
        assert_eq!(json!(failed.advised_after()), after);
        world.polls() - 1
    };
    assert_eq!(throttled(Some(Duration::from_mins(2))).await, 1);
    assert!(throttled(None).await <= 3);
}

#[tokio::test]
async fn a_few_failed_polls_go_unnoticed() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    let after = now(&client).await;
    for fault in [Fault::status(503), Fault::hang_up()] {
        world.band.inject(fault.on("GET", "/messages").times(1));
    }
    world.ivy_says("Still here");

    assert_eq!(heard(&client.ok(WAIT, json!({"after": after})).await), ["@dana/scout Still here"]);
}

#[tokio::test]
async fn when_the_polling_waiter_is_cancelled_another_takes_over() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    let after = now(&client).await;
    world.band.inject(Fault::delay(Duration::from_hours(1)).on("GET", "/messages").times(1));
    let polling = client.begin(WAIT, json!({"after": after})).await;
    eventually(|| world.polls() >= 2).await;
    let other = client.begin(WAIT, json!({"after": after})).await;

    polling.cancel().await;
    world.ivy_says("Hello");
    assert_eq!(heard(&other.answer().await.json()), ["@dana/scout Hello"]);
}

#[tokio::test]
async fn polling_stops_with_the_last_waiter() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    let wait = client.begin(WAIT, json!({})).await;
    world.next_poll().await;

    wait.cancel().await;
    client.catch_up().await;
    let polls = |room: &Room| world.band.requests("GET", &format!("{}/messages", room.id()));
    let (before, other) = (polls(&world.launch), world.room("Other"));

    // A wait in another room polls at the same pace, and so shows when three more were due.
    let _other_wait = client.in_room(&other).begin(WAIT, json!({})).await;
    eventually(|| polls(&other) > 3).await;
    assert!(polls(&world.launch) <= before + 1, "only one can have been on its way");
}
