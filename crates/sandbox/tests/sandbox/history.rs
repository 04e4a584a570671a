//! The timeline that a user reads.

use serde_json::json;

use crate::client::{Scene, event};

#[tokio::test]
async fn an_anchor_gives_its_neighbours_and_says_what_lies_beyond() {
    let scene = Scene::new().await;
    let dana = scene.inside(&scene.dana);
    let ids =
        ["0", "1", "2", "3", "4"].map(|text| scene.room.post(&scene.scout, text, [&scene.dana]));
    // The contents, then `has_more`, `has_newer` and `has_older`.
    let cases = [
        ("after", 0, "123", [true, true, true]),
        ("after", 2, "34", [false, false, true]),
        ("after", 4, "", [false, false, true]),
        ("before", 4, "321", [true, true, true]),
        ("before", 1, "0", [false, true, false]),
        ("around", 2, "321", [true, true, true]),
        ("around", 0, "210", [true, true, false]),
        ("around", 4, "432", [true, false, true]),
    ];
    for (anchor, place, contents, beyond) in cases {
        let page = dana.get(&format!("messages?limit=3&{anchor}={}", ids[place])).await;
        let metadata = &page.json["metadata"];
        assert_eq!(page.each("content").concat(), contents, "{anchor} {place}");
        assert_eq!(
            ["has_more", "has_newer", "has_older"].map(|flag| metadata[flag] == true),
            beyond
        );
        assert_eq!(metadata["next_cursor"], json!(null));
    }
}

#[tokio::test]
async fn it_runs_newest_first_and_filters_by_type_and_time() {
    let scene = Scene::new().await;
    let (scout, dana) = (scene.inside(&scene.scout), scene.inside(&scene.dana));
    scout.say("a", &scene.dana).await.data();
    scout.post("events", event("thought", "b", &json!({}))).await.data();
    scout.post("events", event("error", "c", &json!({}))).await.data();
    scout.say("d", &scene.echo).await.data();

    let read =
        async |query| dana.read_on(&format!("messages?limit=1&{query}"), "content").await.concat();
    assert_eq!(read("").await, "dcba");
    assert_eq!(read("message_type=text").await, "da");
    assert_eq!(read("message_types=error,text,error").await, "dca");
    assert_eq!(read("exclude_message_types=text").await, "cb");
    let time_of_b = &dana.get("messages").await.each("inserted_at")[2];
    assert_eq!(
        dana.get(&format!("messages?since={time_of_b}&page=1")).await.each("content"),
        ["d", "c"]
    );
}

#[tokio::test]
async fn parameters_that_clash_are_refused() {
    let scene = Scene::new().await;
    let dana = scene.inside(&scene.dana);
    let [id, _] = ["a", "b"].map(|text| scene.room.post(&scene.scout, text, [&scene.dana]));
    let page = dana.get("messages?limit=1").await;
    let cursor = page.json["metadata"]["next_cursor"].as_str().unwrap();

    for query in [
        format!("after={id}&before={id}"),
        format!("after={id}&cursor={cursor}"),
        format!("after={id}&page=1"),
        format!("after={id}&since=2026-01-01T00:00:00Z"),
        format!("cursor={cursor}&since=2026-01-01T00:00:00Z"),
        "message_type=text&exclude_message_types=error".to_owned(),
    ] {
        dana.get(&format!("messages?{query}")).await.refused(422, "invalid_params");
    }
    dana.get("messages?since=yesterday").await.refused(422, "/since");
    let elsewhere = scene.band.room("Other", [&scene.dana]).post(&scene.dana, "c", []);
    dana.get(&format!("messages?after={elsewhere}")).await.refused(404, "not_found");
}

#[tokio::test]
async fn a_long_room_is_read_backwards_a_page_at_a_time() {
    let scene = Scene::new().await;
    let post = |number: usize| scene.room.post(&scene.scout, &number.to_string(), []);
    let ids: Vec<_> = (0..10_000).map(post).collect();
    let dana = scene.inside(&scene.dana);

    assert_eq!(dana.get("messages?limit=2").await.each("content"), ["9999", "9998"]);
    let older = dana.get(&format!("messages?limit=2&before={}", ids[5_000])).await;
    assert_eq!(older.each("content"), ["4999", "4998"]);
}
