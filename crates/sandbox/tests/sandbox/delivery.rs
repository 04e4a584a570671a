//! What reaches an agent, and how it works through it.

use std::time::Duration;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde_json::json;

use crate::client::{Client, Reply, Scene, event};

async fn mark(client: &Client, id: &str, state: &str) -> Reply {
    client.post(&format!("messages/{id}/{state}"), json!({ "error": "Out of ideas" })).await
}

#[tokio::test]
async fn an_agent_sees_what_mentions_it_and_in_context_what_it_sent() {
    let scene = Scene::new().await;
    let scout = scene.inside(&scene.scout);
    scene.room.post(&scene.dana, "For scout", [&scene.scout]);
    scene.room.post(&scene.dana, "For echo", [&scene.echo]);
    scout.say("From scout", &scene.dana).await.data();
    scout.post("events", event("thought", "Mine", &json!({}))).await.data();
    scene.inside(&scene.echo).post("events", event("thought", "Theirs", &json!({}))).await.data();

    assert_eq!(scout.get("messages?status=all").await.each("content"), ["For scout"]);
    assert_eq!(
        scout.read_on("context?limit=1", "content").await,
        ["For scout", "From scout", "Mine"]
    );
    assert_eq!(scene.inside(&scene.dana).get("messages").await.each("id").len(), 5);
}

#[tokio::test]
async fn next_returns_the_same_message_until_it_is_processed() {
    let scene = Scene::new().await;
    let scout = scene.inside(&scene.scout);
    assert_eq!(scout.get("messages/next").await.status, 204);
    let [first, second] = ["1", "2"].map(|text| scene.room.post(&scene.dana, text, [&scene.scout]));

    let steps = [
        ("processing", 1, &first),
        ("processing", 1, &first),
        ("failed", 1, &first),
        ("processing", 2, &first),
        ("processed", 2, &second),
        ("processing", 3, &first),
    ];
    for (state, attempt, next) in steps {
        let receipt = mark(&scout, &first, state).await.data();
        assert_eq!(
            (&receipt["status"], &receipt["attempt_number"]),
            (&json!(state), &json!(attempt))
        );
        assert_eq!(&scout.get("messages/next").await.id(), next);
    }
    let delivery = &scene.room.messages()[0].metadata["delivery_status"][scene.scout.id()];
    assert_eq!(delivery["current_attempt"], 3);
    assert_eq!(delivery["attempts"][0]["error"], "Out of ideas");
    let attempts = [0, 1, 2].map(|number| delivery["attempts"][number]["status"].clone());
    assert_eq!(attempts, ["failed", "success", "processing"]);
}

#[tokio::test]
async fn a_sender_can_mark_its_own_message_without_queueing_it() {
    let scene = Scene::new().await;
    let scout = scene.inside(&scene.scout);
    let id = scout.say("Mine", &scene.echo).await.id();
    mark(&scout, &id, "processing").await.data();
    assert_eq!(scout.get("messages/next").await.status, 204);
    mark(&scout, &id, "processed").await.data();

    let deliveries = &scene.room.messages()[0].metadata["delivery_status"];
    assert_eq!(deliveries[scene.scout.id()]["status"], "processed");
    assert_eq!(scout.get("context").await.each("content"), ["Mine"]);
    assert_eq!(scene.inside(&scene.echo).get("messages/next").await.id(), id);
}

#[tokio::test]
async fn context_takes_a_cursor_that_the_client_built() {
    let scene = Scene::new().await;
    let scout = scene.inside(&scene.scout);
    for text in ["1", "2", "3"] {
        scene.room.post(&scene.dana, text, [&scene.scout]);
    }
    let first = scout.get("messages/next").await.data();
    let keyset = json!({ "t": first["inserted_at"], "i": first["id"] });
    let cursor = URL_SAFE_NO_PAD.encode(keyset.to_string());
    assert_eq!(scout.get(&format!("context?cursor={cursor}")).await.each("content"), ["2", "3"]);
}

#[tokio::test]
async fn a_mark_needs_an_open_attempt_on_a_message_for_the_agent() {
    let scene = Scene::new().await;
    let scout = scene.inside(&scene.scout);
    let mine = scene.room.post(&scene.dana, "Go", [&scene.scout]);
    let theirs = scene.room.post(&scene.dana, "Go", [&scene.echo]);
    let elsewhere =
        scene.band.room("Other", [&scene.scout]).post(&scene.dana, "Go", [&scene.scout]);

    mark(&scout, &mine, "failed").await.refused(422, "/processing_attempt");
    mark(&scout, &mine, "processing").await.data();
    scout.post(&format!("messages/{mine}/failed"), json!({})).await.refused(422, "/error");
    mark(&scout, &mine, "processed").await.data();
    mark(&scout, &mine, "processed").await.refused(422, "/processing_attempt");
    mark(&scout, &theirs, "processing").await.refused(404, "not_found");
    mark(&scout, &elsewhere, "processing").await.refused(404, "not_found");
}

#[tokio::test]
async fn the_status_filter_follows_each_recipients_own_state() {
    let scene = Scene::new().await;
    let scout = scene.inside(&scene.scout);
    let histories: [(_, &[_]); 4] = [
        ("done", &["processing", "processed"]),
        ("broken", &["processing", "failed"]),
        ("busy", &["processing"]),
        ("new", &[]),
    ];
    for (text, marks) in histories {
        let id = scene.room.post(&scene.dana, text, [&scene.scout, &scene.echo]);
        for state in marks {
            mark(&scout, &id, state).await.data();
        }
    }

    let listed = async |query| scout.read_on(&format!("messages?limit=1&{query}"), "content").await;
    assert_eq!(listed("").await, ["broken", "busy", "new"]);
    assert_eq!(listed("status=pending").await, ["broken", "new"]);
    assert_eq!(listed("status=processing").await, ["busy"]);
    assert_eq!(listed("status=processed").await, ["done"]);
    assert_eq!(listed("status=failed").await, ["broken"]);
    assert_eq!(listed("status=all&sort_order=desc").await, ["new", "busy", "broken", "done"]);
    assert_eq!(
        scout.get("messages?status=all&page=2&page_size=2").await.each("content"),
        ["busy", "new"]
    );
    assert_eq!(scene.inside(&scene.echo).get("messages?status=pending").await.each("id").len(), 4);
}

#[tokio::test]
async fn a_stopped_agent_is_refused_until_resumed() {
    let scene = Scene::new().await;
    let scout = scene.inside(&scene.scout);
    let id = scene.room.post(&scene.dana, "Go", [&scene.scout]);
    scene.room.stop(&scene.scout);

    scout.say("But", &scene.dana).await.refused(403, "execution is stopped");
    scout
        .post("events", event("error", "But", &json!({})))
        .await
        .refused(403, "execution is stopped");
    assert_eq!(scout.get("messages/next").await.status, 204);
    for state in ["processing", "processed", "failed"] {
        assert_eq!(mark(&scout, &id, state).await.status, 204);
    }
    assert_eq!(scout.get("messages?status=pending").await.each("content"), ["Go"]);

    scene.room.resume(&scene.scout);
    assert_eq!(scout.get("messages/next").await.id(), id);
    scout.say("Going", &scene.dana).await.data();
}

#[tokio::test]
async fn a_late_commit_sorts_behind_what_was_already_seen() {
    let scene = Scene::new().await;
    let scout = scene.inside(&scene.scout);
    let seen = scene.room.post(&scene.dana, "Seen", [&scene.scout]);
    scene.room.post_late(&scene.dana, "Late", [&scene.scout], Duration::from_hours(1));

    let newest_first = scout.get("messages?status=all&sort_order=desc").await;
    assert_eq!(newest_first.each("content"), ["Seen", "Late"]);
    assert!(newest_first.each("inserted_at").iter().rev().is_sorted());
    let after = scene.inside(&scene.dana).get(&format!("messages?after={seen}")).await;
    assert!(after.each("id").is_empty());

    // Even two that want the same microsecond are both kept.
    for _ in 0..2 {
        scene.room.post_late(&scene.dana, "Ancient", [&scene.scout], Duration::MAX);
    }
    assert_eq!(
        scout.read_on("messages?limit=1", "content").await,
        ["Ancient", "Ancient", "Late", "Seen"]
    );
}
