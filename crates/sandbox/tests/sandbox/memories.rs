//! Memories, and who can see and change them.

use band_mcp_sandbox::Feature;
use serde_json::json;

use crate::client::{Scene, memory};

#[tokio::test]
async fn a_memory_must_make_sense() {
    let scene = Scene::new().await;
    let scout = scene.client(&scene.scout);
    scene.band.set_feature(Feature::Organizations, false);
    let cases = [
        (json!({ "type": "iconic" }), "type"),
        (json!({ "system": "sensory" }), "type"),
        (json!({ "scope": "subject" }), "subject_id"),
        (json!({ "thought": null }), "/memory/thought"),
        (json!({ "scope": "organization" }), "org_scope_requires_organization"),
    ];
    for (changes, words) in cases {
        scout.post("memories", memory("Tea", &changes)).await.refused(422, words);
    }
    scout
        .post("memories", memory("Tea", &json!({ "system": "sensory", "type": "haptic" })))
        .await
        .data();
}

#[tokio::test]
async fn scope_decides_the_audience() {
    let scene = Scene::new().await;
    let [scout, echo, dana] = [&scene.scout, &scene.echo, &scene.dana].map(|who| scene.client(who));
    let outsider = scene.client(&scene.band.agent("spy", &scene.band.user("bo")));
    let subject = scene.dana.id();
    let private = scout.post("memories", memory("Private", &json!({}))).await.id();
    scout
        .post("memories", memory("Likes green tea", &json!({ "subject_id": subject })))
        .await
        .data();
    let shared =
        scout.post("memories", memory("Shared", &json!({ "scope": "organization" }))).await.id();

    let all = ["Shared", "Likes green tea", "Private"];
    let cases = [
        (&scout, String::new(), &all[..]),
        (&scout, "scope=agent".into(), &all[2..]),
        (&scout, "content_query=TEA+likes".into(), &all[1..2]),
        (&scout, "segment=tool".into(), &[]),
        (&echo, String::new(), &[]),
        (&echo, "memory_scope=org".into(), &all[..1]),
        (&echo, format!("memory_scope=org&scope=subject&subject_id={subject}"), &all[1..2]),
        (&outsider, "memory_scope=org".into(), &[]),
        (&dana, String::new(), &all[..]),
        (&dana, "scope=about_me".into(), &all[1..2]),
        (&dana, format!("source_agent_id={}", scene.echo.id()), &[]),
    ];
    for (who, query, contents) in cases {
        assert_eq!(
            who.read_on(&format!("memories?limit=1&{query}"), "content").await,
            contents,
            "{query}"
        );
    }
    echo.get(&format!("memories/{private}")).await.refused(404, "not_found");
    outsider.get(&format!("memories/{shared}")).await.refused(404, "not_found");
    echo.post(&format!("memories/{shared}/archive"), json!({})).await.refused(403, "author");
}

#[tokio::test]
async fn a_retired_memory_is_hidden_and_only_an_archived_one_returns() {
    let scene = Scene::new().await;
    let (scout, dana) = (scene.client(&scene.scout), scene.client(&scene.dana));
    let path = format!("memories/{}", scout.post("memories", memory("Tea", &json!({}))).await.id());

    scout.post(&format!("{path}/supersede"), json!({})).await.data();
    assert!(scout.get("memories").await.each("id").is_empty());
    assert_eq!(scout.get("memories?status=all").await.each("status"), ["superseded"]);
    dana.post(&format!("{path}/restore"), json!({})).await.refused(422, "archived");

    scout.post(&format!("{path}/archive"), json!({})).await.data();
    dana.post(&format!("{path}/restore"), json!({})).await.data();
    assert_eq!(scout.get("memories").await.each("status"), ["active"]);
    assert_eq!(dana.delete(&path).await.status, 204);
    scout.get(&path).await.refused(404, "not_found");
}
