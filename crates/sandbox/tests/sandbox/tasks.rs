//! Tasks and the board.

use serde_json::json;

use crate::client::Scene;

#[tokio::test]
async fn status_is_each_callers_own_and_rolls_up() {
    let scene = Scene::new().await;
    let (scout, echo) = (scene.inside(&scene.scout), scene.inside(&scene.echo));
    let id = scout.post("tasks", json!({ "subject": "Pack" })).await.id();
    let commented = scout.post("tasks/1", json!({ "comment": "Anyone?" })).await.data();
    assert_eq!(commented["assignments"], json!([]));

    let reports = [
        (&scout, "in_progress", "in_progress"),
        (&echo, "blocked", "blocked"),
        (&echo, "completed", "in_progress"),
        (&scout, "completed", "completed"),
    ];
    for (who, status, overall) in reports {
        let task = who.post(&format!("tasks/{id}"), json!({ "status": status })).await.data();
        assert_eq!(task["overall_status"], overall);
        assert_eq!(task["completed_at"].is_string(), overall == "completed");
    }
    assert_eq!(
        scout.get("tasks/1").await.data()["assignments"][1]["assignee"]["handle"],
        "dana/echo"
    );
    scout.get("tasks/2").await.refused(404, "not_found");
    scout.post("tasks/1", json!({})).await.refused(422, "at least one");
    scout.post("tasks", json!({ "subject": " " })).await.refused(422, "subject");
}

#[tokio::test]
async fn only_an_active_task_accepts_work() {
    let scene = Scene::new().await;
    let scout = scene.inside(&scene.scout);
    let old = scout.post("tasks", json!({ "subject": "Old" })).await.id();
    let replace = json!({ "subject": "New", "supersedes_id": old });
    let new = scout.post("tasks", replace.clone()).await.id();
    assert_eq!(scout.get("tasks/1").await.data()["superseded_by_id"], new);
    assert_eq!(scout.get("tasks").await.each("subject"), ["New"]);
    scout.post("tasks", replace).await.refused(422, "supersedes_id");

    scout.post("tasks/2", json!({ "status": "completed", "state": "archived" })).await.data();
    scout.post("tasks/2", json!({ "detail": "More" })).await.refused(422, "active");
    scout.post("tasks/2", json!({ "detail": "More", "state": "active" })).await.data();
    scout.post("tasks/2", json!({ "state": "cancelled" })).await.data();
    scout.post("tasks/2", json!({ "state": "active" })).await.refused(422, "active");

    assert_eq!(
        scout.read_on("tasks?state=all&limit=1", "state").await,
        ["superseded", "cancelled"]
    );
    assert_eq!(
        scout.read_on("tasks/2/history?limit=4", "event").await,
        ["created", "status_changed", "archived", "unarchived", "edited", "cancelled"]
    );
}

#[tokio::test]
async fn a_task_embeds_its_last_hundred_changes() {
    let scene = Scene::new().await;
    let scout = scene.inside(&scene.scout);
    scout.post("tasks", json!({ "subject": "Talk" })).await.data();
    for number in 0..100 {
        scout.post("tasks/1", json!({ "comment": number.to_string() })).await.data();
    }

    let task = scout.get("tasks/1?include=history").await.data();
    assert_eq!(task["history_truncated"], true);
    assert_eq!(task["history"][0]["payload"], json!({ "text": "0" }));
    assert_eq!(task["history"][99]["payload"], json!({ "text": "99" }));
    assert_eq!(scout.get("tasks/1").await.data().get("history"), None);
}

#[tokio::test]
async fn anyone_edits_the_board_a_field_at_a_time() {
    let scene = Scene::new().await;
    let (scout, echo) = (scene.inside(&scene.scout), scene.inside(&scene.echo));
    assert_eq!(scout.get("board").await.data()["goal_title"], json!(null));
    scout
        .call("PUT", "board", json!({ "goal_title": "Ship", "goal_summary": "Soon" }))
        .await
        .data();
    for _ in 0..2 {
        echo.call("PUT", "board", json!({ "goal_summary": "" })).await.data();
    }

    let board = scout.get("board?include=history").await.data();
    assert_eq!([&board["goal_title"], &board["goal_summary"]], ["Ship", ""]);
    assert_eq!([&board["created_by"]["name"], &board["updated_by"]["name"]], ["Scout", "Echo"]);
    let [set, edited] = board["history"].as_array().unwrap().as_slice() else { panic!("{board}") };
    assert_eq!([&set["event"], &edited["event"]], ["goal_set", "goal_edited"]);
    assert_eq!(edited["payload"], json!({ "goal_summary": { "from": "Soon", "to": "" } }));
}
