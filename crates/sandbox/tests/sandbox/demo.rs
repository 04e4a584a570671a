//! The demo world, agents that answer, and watching.

use std::sync::Arc;

use band_mcp_sandbox::Sandbox;
use parking_lot::Mutex;
use serde_json::json;

use crate::client::{Scene, event, eventually};

#[tokio::test]
async fn the_demo_is_the_same_at_every_start() {
    let (band, other) = (Sandbox::start().await.unwrap(), Sandbox::start().await.unwrap());
    let demo = band.demo();

    assert_eq!(
        [demo.agent.key(), demo.user.key()],
        ["band_a_sandbox_scout", "band_u_sandbox_dana"]
    );
    assert_eq!(demo.echo.id(), other.demo().echo.id());
    assert_eq!(demo.room.id(), "lobby");
    assert_eq!(band.demo().room.members(), ["dana/scout", "dana", "dana/echo"]);
}

#[tokio::test]
async fn the_demo_has_someone_to_find_and_to_talk_to() {
    let scene = Scene::new().await;
    let demo = scene.band.demo();
    let scout = scene.client_with("agent", "band_a_sandbox_scout");

    assert_eq!(scout.get("peers?not_in_chat=lobby").await.each("handle"), ["dana/critic"]);
    assert_eq!(
        scout.post("contacts/add", json!({ "handle": "bo" })).await.data()["status"],
        "pending"
    );
    assert_eq!(
        scene.client_with("agent", "band_a_sandbox_critic").get("me").await.data()["name"],
        "Critic"
    );

    demo.room.post(&demo.agent, "Hello @dana/echo there", [&demo.echo]);
    eventually(|| demo.room.messages().len() == 2).await;
    assert_eq!(demo.room.transcript()[1], "dana/echo: @dana/scout You said: Hello there");
    assert_eq!(scout.get("chats/lobby/messages").await.each("content"), ["You said: Hello there"]);
}

#[tokio::test(start_paused = true)]
async fn answers_keep_their_order_and_are_not_answered_in_turn() {
    let Scene { band, scout, echo, dana, room, .. } = Scene::new().await;
    band.answer_with(&scout, |text| format!("Got {text}"));
    band.answer_with(&echo, str::to_uppercase);
    room.post(&scout, "one", [&echo]);
    room.post(&dana, "two", [&echo]);
    room.post(&dana, "three", [&scout]);
    room.stop(&scout);
    tokio::time::sleep(std::time::Duration::from_mins(1)).await;

    assert_eq!(room.transcript()[3..], ["dana/echo: @dana/scout ONE", "dana/echo: @dana TWO"]);

    room.resume(&scout);
    tokio::time::sleep(std::time::Duration::from_mins(1)).await;
    assert_eq!(room.transcript()[5..], ["dana/scout: @dana Got three"]);
}

#[tokio::test]
async fn a_watcher_gets_printable_lines_and_may_use_the_sandbox() {
    let scene = Scene::new().await;
    let lines = Arc::new(Mutex::new(Vec::new()));
    let (seen, room) = (Arc::clone(&lines), scene.room.clone());
    scene.band.watch(move |line| seen.lock().push((room.messages().len(), line.to_owned())));

    scene.room.post(&scene.dana, "a\nb\u{1b}[31m\u{202e}é", [&scene.echo]);
    scene.inside(&scene.scout).post("events", event("thought", "Hm", &json!({}))).await.data();
    scene.room.post(&scene.dana, &"é".repeat(5000), []);

    let lines = lines.lock();
    assert_eq!(lines[0], (1, r"[Launch] dana: @dana/echo a\nb\u{1b}[31m\u{202e}é".to_owned()));
    assert_eq!(lines[1], (2, "[Launch] dana/scout (thought): Hm".to_owned()));
    assert!(lines[2].1.ends_with("é…") && lines[2].1.chars().count() == 401);
}
