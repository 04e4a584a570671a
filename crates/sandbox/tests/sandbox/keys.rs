//! Accounts, their keys, and what a plan withholds.

use band_mcp_sandbox::{Feature, Sandbox};
use serde_json::json;

use crate::client::Scene;

#[tokio::test]
async fn an_account_is_what_the_api_says_it_is() {
    let scene = Scene::new().await;
    let me = scene.client(&scene.scout).get("me").await.data();

    assert_eq!([&me["handle"], &me["name"]], ["dana/scout", "Scout"]);
    assert_eq!([&me["id"], &me["owner_uuid"]], [scene.scout.id(), scene.dana.id()]);
    assert_eq!(me["inserted_at"].as_str().unwrap().len(), "2026-01-01T00:00:00.000000Z".len());
    assert!(scene.dana.key().starts_with("band_u_"));
    assert_eq!(scene.band.user("dana").key(), scene.dana.key());
    assert!(!format!("{:?}", scene.scout).contains(scene.scout.key()));
}

#[tokio::test]
async fn a_rename_shows_in_clones_and_in_the_api() {
    let scene = Scene::new().await;
    let clone = scene.scout.clone();
    scene.scout.rename("Pathfinder");
    scene.scout.rename("Ranger");

    assert_eq!(clone.name(), "Ranger");
    assert_eq!(scene.client(&clone).get("me").await.data()["name"], "Ranger");
}

#[tokio::test]
#[should_panic(expected = "belongs to another sandbox")]
async fn an_account_of_another_sandbox_is_a_mistake() {
    let other = Sandbox::start().await.unwrap();
    Scene::new().await.room.add(&other.user("bo"));
}

#[tokio::test]
async fn a_profile_changes_only_in_the_names_sent() {
    let scene = Scene::new().await;
    let dana = scene.client(&scene.dana);
    let put = async |user| dana.call("PUT", "profile", json!({ "user": user })).await;

    put(json!({ "last_name": "Reyes" })).await.data();
    let profile = put(json!({ "first_name": "Dana Mae" })).await.data();
    assert_eq!([&profile["first_name"], &profile["last_name"]], ["Dana Mae", "Reyes"]);
    assert_eq!(put(json!({ "last_name": "" })).await.data()["last_name"], json!(null));
    put(json!({ "first_name": " " })).await.refused(422, "first_name");
}

#[tokio::test]
async fn a_registered_agent_gets_a_working_key_and_its_name_is_taken() {
    let scene = Scene::new().await;
    let dana = scene.client(&scene.dana);
    let register = async |description| {
        let agent = json!({ "name": "Night Owl", "description": description });
        dana.post("agents/register", json!({ "agent": agent })).await
    };

    register("Short").await.refused(422, "\"/agent/description\"");
    let created = register("Works while we sleep").await.data();
    let owl = scene.client_with("agent", created["credentials"]["api_key"].as_str().unwrap());
    assert_eq!(owl.get("me").await.data()["handle"], "dana/night-owl");
    register("Works while we sleep").await.refused(422, "\"name\"");

    assert_eq!(dana.get("agents").await.each("name"), ["Night Owl", "Echo", "Scout"]);
    assert_eq!(dana.get("agents?name=owl").await.each("slug"), ["night-owl"]);
    let by_name = dana.read_on("agents?sort=name&order=asc&limit=1", "name").await;
    assert_eq!(by_name, ["Echo", "Night Owl", "Scout"]);
}

#[tokio::test]
async fn a_withheld_feature_is_refused_as_band_refuses_it() {
    let scene = Scene::new().await;
    let (scout, dana) = (scene.client(&scene.scout), scene.client(&scene.dana));
    let room = scene.room.id();
    let file = scene.room.share_file(&scene.dana, "a.txt", b"a".to_vec(), [&scene.scout]);
    let gates = [
        (Feature::Files, &scout, format!("chats/{room}/files/{file}"), 404, "not_found"),
        (Feature::Tasks, &scout, format!("chats/{room}/tasks"), 404, "not_found"),
        (Feature::Tasks, &scout, format!("chats/{room}/board"), 404, "not_found"),
        (Feature::Memories, &scout, "memories".into(), 403, "plan_required"),
        (Feature::Memories, &dana, "memories".into(), 403, "plan_required"),
        (Feature::HumanApi, &dana, "profile".into(), 403, "plan_required"),
        (
            Feature::Organizations,
            &scout,
            "memories?memory_scope=org".into(),
            422,
            "org_scope_requires",
        ),
    ];
    for (feature, client, path, status, code) in gates {
        assert_eq!(client.get(&path).await.status, 200);
        scene.band.set_feature(feature, false);
        client.get(&path).await.refused(status, code);
        let flags = json!({
            "ff_file_transfer": feature != Feature::Files,
            "ff_room_tasks": feature != Feature::Tasks,
        });
        assert_eq!(scout.get("me").await.data()["feature_flags"], flags);
        scene.band.set_feature(feature, true);
    }
}
