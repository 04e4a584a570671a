//! The socket's handshake, its protocol, and how it ends.

use std::time::Duration;

use band_mcp_sandbox::Fault;
use futures::SinkExt;
use serde_json::json;
use tokio_tungstenite::tungstenite::Message;

use crate::{
    client::{Scene, eventually},
    socket_client::{Socket, refusal},
};

/// Moves the clock on. It must run meanwhile, or waiting for the network would move it too.
pub(crate) async fn skip(seconds: u64) {
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(seconds)).await;
    tokio::time::resume();
}

#[tokio::test]
async fn an_upgrade_needs_the_version_and_a_key_that_fits_the_agent() {
    let Scene { band, dana, scout, echo, .. } = &Scene::new().await;
    let bo = band.user("bo");
    let as_scout = format!("&agent_id={}", scout.id());

    for account in [echo, &bo] {
        assert_eq!(refusal(Socket::connect(band, account, &as_scout).await), (403, json!(null)));
    }
    for query in ["vsn=2.0.0", "vsn=2.0.0&api_key=band_a_wrong"] {
        assert_eq!(refusal(Socket::upgrade(band, query, &[]).await).0, 403);
    }
    let without_version = format!("api_key={}", scout.key());
    assert_eq!(refusal(Socket::upgrade(band, &without_version, &[]).await).0, 400);
    let (status, error) = refusal(Socket::connect(band, scout, "&on_conflict=ask").await);
    assert_eq!((status, &error["code"]), (400, &json!("invalid_on_conflict")));

    let by_owner = format!("vsn=2.0.0&api_key={}{as_scout}", dana.key());
    let mut socket = Socket::upgrade(band, &by_owner, &[]).await.unwrap();
    let control = format!("agent_control:{}", scout.id());
    assert_eq!(socket.join(&control).await["status"], "ok");
    assert_eq!(band.topics(scout), [control]);
}

#[tokio::test]
async fn a_topic_admits_only_those_who_may_read_it() {
    let Scene { band, dana, scout, echo, .. } = &Scene::new().await;
    let (theirs, bos) = (band.room("Echo's", [echo]), band.room("Bo's", [&band.user("bo")]));
    let mut agent = Socket::on(band, scout, &[]).await;
    let mut user = Socket::on(band, dana, &[]).await;
    // Whether Scout, and Dana, may join.
    let cases = [
        ("chat_room", theirs.id(), [false, true]),
        ("room_participants", theirs.id(), [false, true]),
        ("room_activity", bos.id(), [false, false]),
        ("agent_rooms", scout.id(), [true, false]),
        ("agent_control", echo.id(), [false, false]),
        ("user_rooms", scout.id(), [false, false]),
        ("user_contacts", dana.id(), [false, true]),
        ("tasks", dana.id(), [false, true]),
    ];
    for (prefix, id, expected) in cases {
        let topic = format!("{prefix}:{id}");
        let replies = [agent.join(&topic).await, user.join(&topic).await];
        assert_eq!(replies.map(|reply| reply["status"] == "ok"), expected, "{topic}");
    }
    assert_eq!(agent.join("chat_room:none").await["response"]["reason"], "unauthorized");
    assert_eq!(agent.join("weather").await["response"]["reason"], "unmatched topic");
}

#[tokio::test]
async fn pushes_carry_the_latest_join_and_end_with_a_leave() {
    let Scene { band, dana, scout, room, .. } = &Scene::new().await;
    let topic = &format!("chat_room:{}", room.id());
    let mut socket = Socket::on(band, scout, &[topic, topic]).await;
    let ok = json!({ "status": "ok", "response": {} });

    socket.send(json!(["1", "7", topic, "phx_leave", {}])).await;
    socket.send(json!([null, "8", "phoenix", "heartbeat", {}])).await;
    assert_eq!(socket.frame().await, json!([null, "8", "phoenix", "phx_reply", ok]));
    room.post(dana, "Hi", [scout]);
    let mut push = socket.frame().await;
    push[4].take();
    assert_eq!(push, json!(["2", null, topic, "message_created", null]));

    socket.send(json!(["2", "9", topic, "new_message", {}])).await;
    assert_eq!(socket.frame().await[4]["status"], "error");
    socket.send(json!(["2", "10", topic, "phx_leave", {}])).await;
    assert_eq!(socket.frame().await, json!(["2", "10", topic, "phx_reply", ok]));
    assert_eq!(socket.frame().await, json!(["2", "2", topic, "phx_close", {}]));
    room.post(dana, "Gone?", [scout]);
    assert_eq!(socket.pushes().await, []);
}

#[tokio::test]
async fn an_agent_has_one_socket_and_a_user_any_number() {
    let Scene { band, dana, scout, .. } = &Scene::new().await;
    let mut first = Socket::on(band, scout, &[&format!("agent_control:{}", scout.id())]).await;
    let (status, error) = refusal(Socket::connect(band, scout, "&on_conflict=reject").await);
    assert_eq!((status, &error["code"]), (409, &json!("connection_conflict")));
    assert_eq!(first.pushes().await, []);

    let mut second = Socket::on(band, scout, &[]).await;
    let notice = first.frame().await;
    assert_eq!([&notice[0], &notice[3]], ["1", "supersede"]);
    assert_eq!(notice[4]["reason"], "session.already_connected");
    assert_eq!(notice[4]["retryable"], false);
    assert_eq!(first.end().await, Some(1001));

    let (status, error) = refusal(Socket::connect(band, scout, "").await);
    assert_eq!((status, &error["code"]), (429, &json!("too_many_requests")));
    assert!((1..=30).contains(&error["retry_after"].as_u64().unwrap()));
    skip(30).await;
    let _third = Socket::on(band, scout, &[]).await;
    assert_eq!(second.end().await, Some(1001));

    let mut tab = Socket::on(band, dana, &[]).await;
    let _other_tab = Socket::connect(band, dana, "&on_conflict=reject").await.unwrap();
    assert_eq!(tab.pushes().await, []);
}

#[tokio::test]
async fn a_socket_lives_on_heartbeats_and_closes_after_silence() {
    let Scene { band, scout, .. } = &Scene::new().await;
    let mut socket = Socket::on(band, scout, &[]).await;
    for _ in 0..3 {
        assert_eq!(socket.pushes().await, []);
        skip(30).await;
    }
    skip(15).await;
    assert_eq!(socket.end().await, Some(1000));
    Socket::connect(band, scout, "&on_conflict=reject").await.unwrap();
}

#[tokio::test]
async fn a_ping_is_answered_and_a_bad_frame_closes_the_socket() {
    let Scene { band, dana, .. } = &Scene::new().await;
    let frames = [
        (Message::text("{}"), 1007),
        (Message::binary(vec![0]), 1003),
        (Message::text("x".repeat((64 << 10) + 1)), 1009),
    ];
    for (frame, code) in frames {
        let mut socket = Socket::on(band, dana, &[]).await;
        socket.stream.send(Message::Ping("there?".into())).await.unwrap();
        assert_eq!(socket.message().await, Some(Message::Pong("there?".into())));
        socket.stream.send(frame).await.unwrap();
        assert_eq!(socket.end().await, Some(code));
    }
}

#[tokio::test]
async fn a_client_that_does_not_read_is_dropped_and_delays_nobody() {
    let Scene { band, dana, scout, echo, room, .. } = &Scene::new().await;
    let topic = &format!("chat_room:{}", room.id());
    let _slow = Socket::on(band, scout, &[topic]).await;
    let mut quick = Socket::on(band, echo, &[topic]).await;

    let (long, mut sent) = ("x".repeat(1 << 19), 0);
    while !band.topics(scout).is_empty() {
        room.post(dana, &long, [scout]);
        let id = room.post(dana, "Still there?", [echo]);
        assert_eq!(quick.frame().await[4]["id"], id);
        sent += 1;
        assert!(sent < 200, "it was never dropped");
    }
    assert!(sent >= 32, "it was dropped with less than 16 MiB unread");
}

#[tokio::test]
async fn a_lost_push_is_still_stored_and_request_faults_leave_pushes_alone() {
    let Scene { band, dana, scout, room, .. } = &Scene::new().await;
    let mut socket = Socket::on(band, scout, &[&format!("chat_room:{}", room.id())]).await;
    band.inject(Fault::status(503));
    band.inject(Fault::lose_push().on("room_added", ""));
    band.inject(Fault::lose_push().on("message_created", room.id()).times(1));

    room.post(scout, "For no socket", [dana]);
    room.post(dana, "Lost", [scout]);
    room.post(dana, "Heard", [scout]);
    assert_eq!(socket.heard("/content").await, ["message_created Heard"]);
    assert_eq!(room.messages().len(), 3);
    assert_eq!(refusal(Socket::connect(band, dana, "").await).0, 503);
}

#[tokio::test]
async fn a_dropped_socket_gets_no_close_and_frees_its_agent() {
    let scene = Scene::new().await;
    let Scene { band, dana, scout, room, .. } = &scene;
    let mut socket = Socket::on(band, scout, &[&format!("chat_room:{}", room.id())]).await;
    band.inject(Fault::drop_socket().times(1));
    scene.inside(dana).say("Hi", scout).await.data();
    assert_eq!(socket.end().await, None);

    let mut socket = Socket::connect(band, scout, "&on_conflict=reject").await.unwrap();
    band.drop_sockets(scout);
    assert_eq!(socket.end().await, None);
}

#[tokio::test]
async fn a_client_that_leaves_frees_its_agent_and_a_shutdown_ends_the_rest() {
    let Scene { band, dana, scout, .. } = &Scene::new().await;
    let mut leaving = Socket::on(band, scout, &[&format!("agent_rooms:{}", scout.id())]).await;
    let mut staying = Socket::on(band, dana, &[]).await;
    leaving.stream.close(None).await.unwrap();
    assert_eq!(leaving.message().await, Some(Message::Close(None)));
    eventually(|| band.topics(scout).is_empty()).await;

    band.shutdown().await;
    assert_eq!(staying.end().await, None);
}
