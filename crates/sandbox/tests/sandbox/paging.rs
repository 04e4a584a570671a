//! Cursors, pages, and query parameters in general.

use serde_json::json;

use crate::client::{Scene, message};

#[tokio::test]
async fn both_styles_cover_a_list_exactly_once() {
    let scene = Scene::new().await;
    let scout = scene.inside(&scene.scout);
    let ids: Vec<_> = (0..60).map(|_| scene.room.post(&scene.dana, "Hi", [&scene.scout])).collect();

    assert_eq!(scout.get("messages").await.each("id"), ids[..20]);
    assert_eq!(scout.get("context").await.each("id"), ids[..50]);
    for limit in [7, 30, 100] {
        assert_eq!(scout.read_on(&format!("messages?limit={limit}"), "id").await, ids);
    }

    let last = scout.get("messages?page=3&page_size=25").await;
    assert_eq!(last.each("id"), ids[50..]);
    assert_eq!(
        [&last.json["metadata"]["total_count"], &last.json["metadata"]["total_pages"]],
        [60, 3]
    );
    assert!(last.header("deprecation").is_some() && last.header("sunset").is_some());
    assert!(scout.get(&format!("messages?page={}", usize::MAX)).await.each("id").is_empty());
}

#[tokio::test]
async fn bad_and_unknown_parameters_are_refused() {
    let scene = Scene::new().await;
    let (scout, inside) = (scene.client(&scene.scout), scene.inside(&scene.scout));
    let cases = [
        ("messages?limit=5&page=1", "invalid_params"),
        ("messages?sort_order=desc&page_size=5", "invalid_params"),
        ("messages?limit=101", "/limit"),
        ("messages?limit=0", "/limit"),
        ("messages?page=first", "/page"),
        ("messages?cursor=nonsense", "cursor"),
        ("messages?status=lost", "/status"),
        ("context?sort_order=desc", "/sort_order"),
        ("tasks?page=1", "/page"),
        ("participants?limit=5", "/limit"),
    ];
    for (path, words) in cases {
        inside.get(path).await.refused(422, words);
    }
    scout.get("chats?limit=5").await.refused(422, "/limit");
    assert_eq!(scout.get("memories?page_size=100").await.json["metadata"]["page_size"], 50);
    scout.get("contacts/requests?page_size=101").await.refused(422, "/page_size");

    inside.post("messages?urgent=true", message("Hi", &scene.dana)).await.refused(422, "/urgent");
    assert!(scene.room.messages().is_empty());
}

#[tokio::test]
async fn a_users_rooms_sort_and_a_cursor_keeps_to_its_filter() {
    let scene = Scene::new().await;
    let dana = scene.client(&scene.dana);
    for title in ["Second", "Third"] {
        scene.band.room(title, [&scene.dana]);
    }
    let renamed = json!({ "chat": { "title": "First" } });
    scene
        .client(&scene.scout)
        .call("PATCH", &format!("chats/{}", scene.room.id()), renamed)
        .await
        .data();

    let titles = async |query| dana.read_on(&format!("chats?limit=1&{query}"), "title").await;
    assert_eq!(titles("").await, ["Third", "Second", "First"]);
    assert_eq!(titles("order=asc").await, ["First", "Second", "Third"]);
    assert_eq!(titles("sort_by=updated_at").await, ["First", "Third", "Second"]);
    assert!(titles("status=closed").await.is_empty());

    let page = dana.get("chats?limit=1").await;
    let cursor = page.json["metadata"]["next_cursor"].as_str().unwrap();
    let other_filter = format!("chats?include=agent_rooms&cursor={cursor}");
    dana.get(&other_filter).await.refused(422, "cursor_filter_mismatch");
}

#[tokio::test]
async fn both_ends_of_a_large_world_are_in_reach() {
    let scene = Scene::new().await;
    for number in 1..10_000 {
        scene.band.room(&number.to_string(), [&scene.scout]);
    }
    for number in 0..100_000 {
        scene.room.post(&scene.dana, &number.to_string(), [&scene.scout]);
    }

    let (scout, dana) = (scene.inside(&scene.scout), scene.inside(&scene.dana));
    assert_eq!(
        scout.get("messages?status=all&sort_order=desc&limit=1").await.each("content"),
        ["99999"]
    );
    assert_eq!(dana.get("messages?page=100000&page_size=1").await.each("content"), ["0"]);
    let oldest = scene.client(&scene.scout).get("chats?page=5000&page_size=2").await;
    assert_eq!(oldest.each("title"), ["1", "Launch"]);
}
