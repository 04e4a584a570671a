//! Who is in a room: when the roster is believed, and when it is read again.

use std::time::Duration;

use band_mcp_sandbox::Fault;
use band_mcp_tests::{Client, World, assert_says, each};
use serde_json::json;

use crate::{SEND, to};

/// A client that has read Launch's roster once.
async fn acquainted(world: &World) -> Client {
    let client = world.client_in_launch().await;
    client.ok("band_get_participants", json!({})).await;
    client
}

async fn let_pass(time: Duration) {
    tokio::time::pause();
    tokio::time::advance(time).await;
    tokio::time::resume();
    // Lets the connections that have gone idle close, so that no write is sent on one.
    tokio::time::sleep(Duration::from_millis(10)).await;
}

#[tokio::test]
async fn for_five_minutes_a_send_is_one_request() {
    let world = World::new().await;
    let client = acquainted(&world).await;

    client.ok(SEND, to("@dana", "By handle")).await;
    let_pass(Duration::from_mins(4)).await;
    client.ok(SEND, to(world.ivy.id(), "By id")).await;
    assert_eq!(world.band.requests("*", ""), 3);

    let_pass(Duration::from_mins(1)).await;
    client.ok(SEND, to("@dana", "Later")).await;
    assert_eq!(world.roster_reads(), 2);
}

#[tokio::test]
async fn whoever_has_just_joined_can_be_mentioned_and_is_listed() {
    let world = World::new().await;
    let client = acquainted(&world).await;

    world.launch.add(&world.band.user("bo"));
    client.ok(SEND, to("@bo", "Welcome")).await;
    world.launch.add(&world.band.user("kim"));
    assert!(each(&client.ok("band_get_participants", json!({})).await, "handle").contains(&"kim"));
    assert_eq!(world.launch.transcript(), ["dana/scout: @bo Welcome"]);
}

#[tokio::test]
async fn a_mention_that_band_refuses_refreshes_the_roster() {
    let world = World::new().await;
    let client = acquainted(&world).await;
    world.launch.remove(&world.ivy);

    for _ in 0..2 {
        let error = client.call(SEND, to("@dana/ivy", "Hi")).await.error();
        assert_says!(error, "not in this room", "You can mention: @dana.");
    }
    assert_eq!((world.posts(), world.launch.messages().len()), (1, 0));
}

#[tokio::test]
async fn a_name_is_never_trusted_from_the_cache() {
    let world = World::new().await;
    world.ivy.rename("Reviewer");
    let client = acquainted(&world).await;

    world.ivy.rename("Ivy");
    world.dana.rename("Reviewer");
    client.ok(SEND, to("Reviewer", "Hi")).await;
    world.launch.add(&world.band.agent("ivy", &world.band.user("bo")));
    assert_says!(client.call(SEND, to("ivy", "Hi")).await.error(), "could mean");
    assert_eq!(world.launch.transcript(), ["dana/scout: @dana Hi"]);
}

#[tokio::test]
async fn a_failed_refresh_discards_the_roster() {
    let world = World::new().await;
    let client = acquainted(&world).await;
    world.band.inject(Fault::status(403).on("GET", "/participants").times(1));

    assert_says!(client.call(SEND, to("Ivy", "Hi")).await.error(), "403");
    client.ok(SEND, to("@dana", "Hi")).await;
    assert_eq!((world.roster_reads(), world.posts()), (3, 1));
}

#[tokio::test]
async fn people_are_found_on_any_page() {
    let world = World::new().await;
    let crowd: Vec<_> =
        (0..230).map(|n| world.band.agent(&format!("aide-{n}"), &world.dana)).collect();
    let client = world.client_in_launch().await;

    client.ok("band_add_participant", json!({"identifier": "aide-229"})).await;
    assert_eq!(world.launch.members()[3..], ["dana/aide-229"]);

    for aide in &crowd {
        world.launch.add(aide);
    }
    client
        .ok("band_send_my_chat_message", json!({"content": "Hi", "recipients": "aide-228"}))
        .await;
    assert_eq!(world.launch.transcript(), ["dana: @dana/aide-228 Hi"]);
}

#[tokio::test]
async fn adding_someone_says_what_it_did() {
    let world = World::new().await;
    let (client, clerk) = (acquainted(&world).await, world.band.agent("clerk", &world.dana));
    let add =
        async |who: &str| client.call("band_add_participant", json!({"identifier": who})).await;

    assert_eq!(add("ivy").await.json()["status"], "already_in_room");
    assert_says!(add("stranger").await.error(), "band_lookup_peers");
    assert_eq!(world.band.requests("POST", ""), 0);

    for _ in 0..2 {
        assert_eq!(add("clerk").await.json()["status"], "added");
        assert_eq!(world.launch.members()[3..], ["dana/clerk"]);
        world.launch.remove(&clerk);
    }
}
