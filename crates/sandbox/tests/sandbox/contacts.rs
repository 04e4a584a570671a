//! Contact requests, and the contacts that come of them.

use serde_json::json;

use crate::client::Scene;

#[tokio::test]
async fn asking_is_refused_when_there_is_nothing_to_ask() {
    let scene = Scene::new().await;
    let scout = scene.client(&scene.scout);
    scene.band.user("bo");
    let add = async |handle| {
        scout.post("contacts/add", json!({ "handle": handle, "message": null })).await
    };

    assert_eq!(add("@bo").await.data()["status"], "pending");
    add("bo").await.refused(409, "pending");
    add("dana").await.refused(409, "already contacts");
    add("dana/scout").await.refused(409, "your own");
    add("nobody").await.refused(404, "not_found");
    add("no such/handle/").await.refused(400, "handle");

    let wordy =
        json!({ "contact_request": { "recipient_handle": "bo", "message": "x".repeat(501) } });
    scene.client(&scene.dana).post("contacts/requests", wordy).await.refused(422, "500");
}

#[tokio::test]
async fn only_the_right_party_settles_a_request_and_only_once() {
    let scene = Scene::new().await;
    let (scout, bo) = (scene.client(&scene.scout), scene.client(&scene.band.user("bo")));
    let id = scout.post("contacts/add", json!({ "handle": "bo" })).await.id();
    let respond = async |body| scout.post("contacts/requests/respond", body).await;

    respond(json!({ "action": "cancel" })).await.refused(400, "request_id");
    respond(json!({ "action": "approve", "request_id": id })).await.refused(403, "recipient");
    respond(json!({ "action": "approve", "handle": "bo" })).await.refused(404, "not_found");
    bo.delete(&format!("contacts/requests/{id}")).await.refused(403, "sender");
    assert_eq!(bo.get("contacts/requests").await.each("id"), [id.as_str()]);

    bo.post(&format!("contacts/requests/{id}/reject"), json!({})).await.data();
    respond(json!({ "action": "cancel", "request_id": id })).await.refused(409, "settled");
    assert!(bo.get("contacts/requests").await.each("id").is_empty());
    assert!(bo.get("contacts").await.each("id").is_empty());
    assert_eq!(scout.get("contacts/requests").await.data()["sent"], json!([]));
    let all = scout.get("contacts/requests?sent_status=all").await;
    assert_eq!(all.data()["sent"][0]["status"], "rejected");
    assert_eq!(all.json["metadata"]["sent"]["total"], 1);
}

#[tokio::test]
async fn asking_back_makes_contacts_on_both_sides_and_removal_ends_both() {
    let scene = Scene::new().await;
    let account = scene.band.user("bo");
    let (scout, bo) = (scene.client(&scene.scout), scene.client(&account));
    bo.post(
        "contacts/requests",
        json!({ "contact_request": { "recipient_handle": "dana/scout" } }),
    )
    .await
    .data();
    assert_eq!(
        scout.post("contacts/add", json!({ "handle": "bo" })).await.data()["status"],
        "approved"
    );

    let contacts = scout.get("contacts").await;
    assert_eq!(contacts.each("handle"), ["dana", "bo"]);
    assert_eq!(bo.get("contacts").await.each("contact_id"), [scene.scout.id()]);

    let remove = async |body| scout.post("contacts/remove", body).await;
    remove(json!({})).await.refused(400, "contact_id");
    remove(json!({ "contact_id": account.id() })).await.refused(404, "not_found");
    remove(json!({ "contact_id": contacts.each("id")[1] })).await.data();
    assert!(bo.get("contacts").await.each("id").is_empty());
}
