//! The working indicator, stop, play, interrupt, and deleting an agent.

use serde_json::{Value, json};

use crate::{
    client::{Scene, eventually, memory},
    socket::skip,
    socket_client::{Socket, refusal},
};

/// A scene in which Scout has begun on a message.
async fn at_work() -> Scene {
    let scene = Scene::new().await;
    let id = scene.room.post(&scene.dana, "Go", [&scene.scout]);
    scene.inside(&scene.scout).post(&format!("messages/{id}/processing"), json!({})).await.data();
    scene
}

#[tokio::test]
async fn the_indicator_follows_the_reports() {
    let scene = at_work().await;
    let topic = format!("room_activity:{}", scene.room.id());
    let mut user = Socket::on(&scene.band, &scene.dana, &[&topic]).await;
    let scout = scene.inside(&scene.scout);
    let report = async |activity: Value| {
        scout.post("activity", json!({ "working": true, "activity": activity })).await
    };

    let idle = scene.inside(&scene.echo).post("activity", json!({ "working": true })).await;
    idle.refused(404, "Active execution");
    report(json!({ "kind": "tool_call" })).await.refused(422, "/activity/name");
    report(json!({ "kind": "memory", "name": "x" })).await.refused(422, "/activity/name");
    for activity in [json!(null), json!({ "kind": "reasoning" })] {
        assert_eq!(report(activity).await.data()["working"], true);
    }
    report(json!({ "kind": "tool_call", "name": format!("a <{}", "b".repeat(200)) })).await.data();
    assert_eq!(
        user.heard("/activity/name").await,
        [
            "agent_activity_started null".to_owned(),
            format!("agent_activity_changed a__{}", "b".repeat(125))
        ]
    );
    assert_eq!(user.join(&topic).await["response"]["agents"][0]["working"], true);
    assert_eq!(scene.client(&scene.dana).get("chats").await.each("work_status"), ["working"]);

    scout.post("activity", json!({ "working": false })).await.data();
    assert_eq!(user.heard("/working").await, ["agent_activity_stopped false"]);
}

#[tokio::test]
async fn the_indicator_lapses_ten_seconds_after_the_last_report() {
    let scene = at_work().await;
    let topic = format!("room_activity:{}", scene.room.id());
    let mut user = Socket::on(&scene.band, &scene.dana, &[&topic]).await;
    let scout = scene.inside(&scene.scout);
    for _ in 0..3 {
        scout.post("activity", json!({ "working": true })).await.data();
        skip(4).await;
    }
    assert_eq!(user.heard("/working").await, ["agent_activity_started true"]);
    assert_eq!(scene.room.working(), ["dana/scout"]);

    skip(6).await;
    assert_eq!(user.frame().await[3], "agent_activity_stopped");
    assert!(scene.room.working().is_empty());
}

#[tokio::test]
async fn the_rooms_owner_stops_and_resumes_its_agents() {
    let scene = at_work().await;
    let Scene { band, dana, scout, echo, room, .. } = &scene;
    let mut agent = Socket::on(band, scout, &[&format!("agent_control:{}", scout.id())]).await;
    let mut user = Socket::on(band, dana, &[&format!("room_activity:{}", room.id())]).await;
    let (as_dana, as_scout) = (scene.inside(dana), scene.inside(scout));
    let work = async || as_scout.post("activity", json!({ "working": true })).await.data();
    work().await;

    let bo = band.user("bo");
    scene.inside(&bo).unlisted("POST", "agents/stop", None).await.refused(404, "not_found");
    room.add(&bo);
    scene.inside(&bo).unlisted("POST", "agents/stop", None).await.refused(403, "owner");
    as_dana.unlisted("POST", "agents/stop", None).await.data();
    assert_eq!(work().await["working"], false);
    assert!(room.working().is_empty());
    let signal = &agent.pushes().await[0].1;
    let fields = ["mode", "scope", "agent_id", "room_id"].map(|field| signal[field].clone());
    assert_eq!(fields, ["stop", "room", scout.id(), room.id()]);
    assert!(signal["execution_id"].is_string() && signal["correlation_id"].is_string());

    user.pushes().await;
    let play =
        async |id| as_dana.unlisted("POST", "agents/play", Some(json!({ "agent_id": id }))).await;
    play(bo.id()).await.refused(404, "Agent not found");
    play(scout.id()).await.data();
    assert_eq!(agent.heard("/mode").await, ["agent.control play"]);
    assert_eq!(user.heard("/stopped").await, ["agent_execution_changed false"]);
    as_scout.say("Back", dana).await.data();
    scene.inside(echo).say("Me too", dana).await.refused(403, "execution is stopped");
}

#[tokio::test]
async fn an_interrupt_is_for_all_of_an_agents_rooms_and_only_from_its_owner() {
    let scene = at_work().await;
    let Scene { band, dana, scout, room, .. } = &scene;
    let mut agent = Socket::on(band, scout, &[&format!("agent_control:{}", scout.id())]).await;
    let (dana, bo) = (scene.client(dana), scene.client(&band.user("bo")));
    let list = format!("agents/{}/executions", scout.id());

    let executions = dana.unlisted("GET", &list, None).await;
    assert_eq!(executions.each("chat_room_id"), [room.id()]);
    let path = format!("{list}/{}/interrupt", executions.each("id")[0]);
    bo.unlisted("POST", &path, None).await.refused(404, "Agent");
    dana.unlisted("POST", &format!("{list}/1/interrupt"), None).await.refused(404, "Execution");
    dana.unlisted("POST", &path, None).await.data();
    band.interrupt(scout);

    let signals = agent.pushes().await;
    assert_eq!(signals.len(), 2);
    for (_, signal) in signals {
        assert_eq!([&signal["mode"], &signal["scope"]], ["interrupt", "agent"]);
        assert_eq!(signal.get("room_id"), Some(&json!(null)));
        assert!(signal.get("execution_id").is_some());
    }
}

#[tokio::test]
async fn a_deleted_agent_loses_all_but_its_messages() {
    let scene = at_work().await;
    let Scene { band, scout, room, .. } = &scene;
    let (dana, bo) = (scene.client(&scene.dana), scene.client(&band.user("bo")));
    let mut socket = Socket::on(band, scout, &[]).await;
    room.post(scout, "Last words", [&scene.dana]);
    scene.client(scout).post("memories", memory("Tea", &json!({}))).await.data();
    scene.client(scout).post("contacts/add", json!({ "handle": "bo" })).await.data();

    let path = format!("agents/{}", scout.id());
    bo.delete(&path).await.refused(404, "not_found");
    dana.delete(&path).await.refused(422, "force=true");
    dana.delete(&format!("{path}?force=true&now=1")).await.refused(422, "/now");
    assert_eq!(dana.delete(&format!("{path}?force=true")).await.data()["executions_deleted"], 1);

    assert_eq!(socket.end().await, Some(1008));
    assert_eq!(refusal(Socket::connect(band, scout, "").await).0, 403);
    scene.client(scout).get("me").await.refused(401, "unauthorized");
    assert_eq!(room.members(), ["dana", "dana/echo"]);
    assert_eq!(room.transcript()[1], "dana/scout: @dana Last words");
    for (client, list, left) in [
        (&dana, "agents", 1),
        (&dana, "contacts", 1),
        (&dana, "memories", 0),
        (&bo, "contacts/requests", 0),
    ] {
        assert_eq!(client.get(list).await.each("id").len(), left, "{list}");
    }
    let again = json!({ "agent": { "name": "Scout", "description": "The second one" } });
    dana.post("agents/register", again).await.data();
    assert_ne!(band.find_account("dana/scout").unwrap().key(), scout.key());
}

#[tokio::test]
async fn an_agent_has_a_description_from_the_start() {
    let scene = Scene::new().await;
    let scout = scene.client(&scene.scout);
    assert_eq!(scout.get("me").await.data()["description"], "An agent in the sandbox");
    scene.scout.describe("Finds things");
    assert_eq!(scout.get("me").await.data()["description"], "Finds things");
}

#[tokio::test]
async fn a_scripted_agent_answers_each_missed_message_once_after_a_resume() {
    let Scene { band, dana, echo, room, .. } = &Scene::new().await;
    band.answer_with(echo, |text| format!("Got {text}"));
    room.post(dana, "one", [echo]);
    room.stop(echo);
    room.post(dana, "two", [echo]);
    room.resume(echo);
    room.post(dana, "three", [echo]);

    eventually(|| room.transcript().iter().any(|line| line.ends_with("Got three"))).await;
    let answers = ["one", "two", "three"].map(|word| format!("dana/echo: @dana Got {word}"));
    assert_eq!(room.transcript()[3..], answers);
}
