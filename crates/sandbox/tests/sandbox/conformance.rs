//! Every operation of the specification is either served and validated, or listed as left out.

use std::collections::BTreeSet;

use serde_json::json;

use crate::{
    client::{Scene, event, memory, participant},
    spec::Operation,
};

const LEFT_OUT: [(&str, &str); 4] = [
    ("post", "/api/v1/agent/delegation/token"),
    ("post", "/api/v1/me/agents/bulk-delete"),
    ("post", "/api/v1/me/chats/bulk-delete"),
    ("get", "/api/v1/me/bulk-deletions/{id}"),
];

fn is_served(operation: &Operation) -> bool {
    !LEFT_OUT.contains(&(operation.method, operation.path))
}

#[tokio::test]
async fn every_served_operation_succeeds_in_the_specified_shape() {
    let scene = Scene::new().await;
    tour_messages(&scene).await;
    tour_tasks(&scene).await;
    tour_rooms(&scene).await;
    tour_accounts(&scene).await;
    tour_contacts(&scene).await;
    tour_memories(&scene).await;

    let served: BTreeSet<_> = Operation::all().filter(is_served).collect();
    let validated = scene.validated.lock();
    let missed: Vec<_> = served.difference(&validated).collect();
    assert!(missed.is_empty(), "never validated: {missed:#?}");
    assert_eq!(served.len(), 66);
}

#[tokio::test]
async fn every_operation_refuses_in_the_specified_shape() {
    let scene = Scene::new().await;
    for operation in Operation::all() {
        let (side, path) = operation.path["/api/v1/".len()..].split_once('/').unwrap();
        let path = path.replace(['{', '}'], "");
        let (right, wrong) =
            if side == "agent" { (&scene.scout, &scene.dana) } else { (&scene.dana, &scene.scout) };
        let try_with =
            async |key| scene.client_with(side, key).call(operation.method, &path, json!({})).await;

        try_with("band_a_revoked").await.refused(401, "unauthorized");
        try_with(wrong.key()).await.refused(403, "forbidden");
        if !is_served(&operation) {
            try_with(right.key()).await.refused(404, "no such route");
        } else if operation.path.contains('{') {
            try_with(right.key()).await.refused(404, " not found");
        }
    }
}

async fn tour_messages(scene: &Scene) {
    let (scout, dana) = (scene.inside(&scene.scout), scene.inside(&scene.dana));
    let file = scout.upload("notes.txt", b"notes").await.id();
    scout.get(&format!("files/{file}")).await.data();
    scene.room.share_file(&scene.dana, "plan.txt", b"plan".to_vec(), [&scene.scout]);
    scout.say("Hello", &scene.dana).await.data();
    scout.post("events", event("thought", "Hm", &json!({ "depth": 1 }))).await.data();
    let id = dana.say("Go", &scene.scout).await.id();
    for mark in ["processing", "failed", "processing", "processed"] {
        scout.post(&format!("messages/{id}/{mark}"), json!({ "error": "Oops" })).await.data();
    }
    scout.post("activity", json!({ "working": true })).await.data();
    for path in
        ["messages/next", "messages?status=all", "messages?page=1", "context", "context?page=1"]
    {
        scout.get(path).await.data();
    }
    for path in ["messages", "messages?page=1", &format!("messages?around={id}")] {
        dana.get(path).await.data();
    }
}

async fn tour_tasks(scene: &Scene) {
    let scout = scene.inside(&scene.scout);
    scout.get("board").await.data();
    scout.call("PUT", "board", json!({ "goal_title": "Ship" })).await.data();
    scout.post("tasks", json!({ "subject": "Pack" })).await.data();
    scout.post("tasks/1", json!({ "status": "completed", "comment": "Done" })).await.data();
    for path in ["board?include=history", "tasks", "tasks/1?include=history", "tasks/1/history"] {
        scout.get(path).await.data();
    }
}

async fn tour_rooms(scene: &Scene) {
    let (scout, dana) = (scene.client(&scene.scout), scene.client(&scene.dana));
    for client in [&scout, &dana] {
        let room = client.post("chats", json!({ "chat": {} })).await.id();
        let roster = format!("chats/{room}/participants");
        client.post(&roster, participant(&scene.echo, "admin")).await.data();
        client.get(&roster).await.data();
        client.delete(&format!("{roster}/{}", scene.echo.id())).await.data();
    }
    let room = format!("chats/{}", scene.room.id());
    scout.call("PATCH", &room, json!({ "chat": { "title": "Lift-off" } })).await.data();
    scout.get(&room).await.data();
    scout.get("chats?include=participants").await.data();
    dana.get(&format!("{room}?include=message_counts")).await.data();
    dana.get("chats?include=agent_rooms,participants,last_message,membership,total_count")
        .await
        .data();
}

async fn tour_accounts(scene: &Scene) {
    let (scout, dana) = (scene.client(&scene.scout), scene.client(&scene.dana));
    let agent = json!({ "agent": { "name": "Night Owl", "description": "Works while we sleep" } });
    let owl = dana.post("agents/register", agent).await.data();
    dana.delete(&format!("agents/{}", owl["agent"]["id"].as_str().unwrap())).await.data();
    dana.call("PUT", "profile", json!({ "user": { "last_name": "Reyes" } })).await.data();
    for (client, path) in
        [(&scout, "me"), (&scout, "peers"), (&dana, "profile"), (&dana, "peers"), (&dana, "agents")]
    {
        client.get(path).await.data();
    }
}

async fn tour_contacts(scene: &Scene) {
    let (scout, dana) = (scene.client(&scene.scout), scene.client(&scene.dana));
    let bo = scene.client(&scene.band.user("bo"));
    let ask =
        |handle| json!({ "contact_request": { "recipient_handle": handle, "message": "Hi" } });
    dana.post("contacts/resolve", json!({ "handle": "bo" })).await.data();
    let id = bo.post("contacts/requests", ask("dana")).await.id();
    bo.delete(&format!("contacts/requests/{id}")).await.data();
    for answer in ["reject", "approve"] {
        let id = bo.post("contacts/requests", ask("dana")).await.id();
        dana.get("contacts/requests").await.data();
        dana.post(&format!("contacts/requests/{id}/{answer}"), json!({})).await.data();
    }
    bo.get("contacts/requests/sent").await.data();

    bo.post("contacts/requests", ask("dana/scout")).await.data();
    scout.post("contacts/add", json!({ "handle": "dana/echo" })).await.data();
    scout.get("contacts/requests").await.data();
    scout
        .post("contacts/requests/respond", json!({ "action": "approve", "handle": "bo" }))
        .await
        .data();
    for client in [&scout, &dana] {
        client.get("contacts").await.data();
        client.post("contacts/remove", json!({ "handle": "bo" })).await.data();
    }
}

async fn tour_memories(scene: &Scene) {
    let (scout, dana) = (scene.client(&scene.scout), scene.client(&scene.dana));
    let about_dana = json!({ "subject_id": scene.dana.id(), "metadata": { "tags": ["tea"] } });
    let path =
        format!("memories/{}", scout.post("memories", memory("Likes tea", &about_dana)).await.id());
    for client in [&scout, &dana] {
        client.get("memories?status=all").await.data();
        client.get(&path).await.data();
        client.post(&format!("{path}/supersede"), json!({})).await.data();
        client.post(&format!("{path}/archive"), json!({})).await.data();
    }
    dana.post(&format!("{path}/restore"), json!({})).await.data();
    dana.delete(&path).await.data();
}
