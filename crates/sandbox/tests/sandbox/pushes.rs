//! What each topic pushes, and to whom.

use serde_json::json;

use crate::{
    client::{Scene, event},
    socket_client::Socket,
};

#[tokio::test]
async fn an_agent_hears_its_mentions_and_a_user_everything() {
    let scene = Scene::new().await;
    let Scene { band, dana, scout, echo, room, .. } = &scene;
    let topic = &format!("chat_room:{}", room.id());
    let mut agent = Socket::on(band, scout, &[topic]).await;
    let mut user = Socket::on(band, dana, &[topic]).await;
    let rest = scene.inside(scout);

    let id = room.post(dana, "Go", [scout]);
    let stored = rest.get("messages/next").await.data();
    let mentions = json!([{ "id": echo.id() }, { "id": scout.id(), "kind": "reference" }]);
    let aside = json!({ "message": { "content": "Aside", "mentions": mentions } });
    scene.inside(dana).post("messages", aside).await.data();
    rest.post("events", event("thought", "Hm", &json!({}))).await.data();
    rest.say("Done", dana).await.data();

    assert_eq!(agent.pushes().await, [("message_created".to_owned(), stored)]);
    assert_eq!(
        user.heard("/content").await,
        ["message_created Go", "message_created Aside", "event_created Hm", "message_created Done"]
    );

    for mark in ["processing", "processing", "processed"] {
        rest.post(&format!("messages/{id}/{mark}"), json!({})).await.data();
    }
    assert_eq!(
        user.heard(&format!("/metadata/delivery_status/{}/status", scout.id())).await,
        ["message_updated processing", "message_updated processed"]
    );
    assert_eq!(agent.pushes().await, []);
}

#[tokio::test]
async fn rooms_come_and_go_for_an_agent_and_for_its_owner() {
    let scene = Scene::new().await;
    let Scene { band, dana, scout, echo, .. } = &scene;
    let mut agent = Socket::on(band, scout, &[&format!("agent_rooms:{}", scout.id())]).await;
    let mut user = Socket::on(band, dana, &[&format!("user_rooms:{}", dana.id())]).await;

    let room = band.room("Side", [scout]);
    assert_eq!(agent.heard("/title").await, ["room_added Side"]);
    assert_eq!(user.heard("/membership").await[0], "room_added via_agent");
    room.add(echo);
    let title = json!({ "chat": { "title": "Main" } });
    scene.client(scout).call("PATCH", &format!("chats/{}", room.id()), title).await.data();
    assert_eq!(user.heard("/title").await, ["room_updated Side", "room_updated Main"]);

    assert_eq!(agent.join(&format!("chat_room:{}", room.id())).await["status"], "ok");
    room.remove(scout);
    room.post(echo, "Behind its back", [scout]);
    assert_eq!(agent.heard("/title").await, ["room_removed Main"]);
    room.remove(echo);
    assert_eq!(user.heard("/title").await, ["room_updated Main", "room_removed Main"]);
}

#[tokio::test]
async fn the_owner_deletes_a_room_and_each_reader_hears_it_once() {
    let scene = Scene::new().await;
    let Scene { band, dana, echo, room, .. } = &scene;
    let bo = band.user("bo");
    room.add(&bo);
    let topics = [format!("room_participants:{}", room.id()), format!("agent_rooms:{}", echo.id())];
    let mut user = Socket::on(band, dana, &[&format!("user_rooms:{}", dana.id())]).await;
    let mut agent = Socket::on(band, echo, &[&topics[0], &topics[1]]).await;

    let path = format!("chats/{}", room.id());
    scene.client(&bo).unlisted("DELETE", &path, None).await.refused(403, "owner");
    scene.client(dana).unlisted("DELETE", &path, None).await.data();

    let expected = ["room_deleted", "room_removed"].map(|event| format!("{event} {}", room.id()));
    assert_eq!(agent.heard("/id").await, expected);
    let pushes = user.pushes().await;
    let [(_, removed)] = pushes.as_slice() else { panic!("{pushes:?}") };
    for field in ["status", "type", "removed_at", "title"] {
        assert!(removed[field].is_string(), "{field}");
    }
    for reader in [dana, echo, &bo] {
        scene.client(reader).get(&path).await.refused(404, "not_found");
        assert!(scene.client(reader).get("chats").await.each("id").is_empty());
    }
}

#[tokio::test]
async fn a_new_participant_is_pushed_with_its_description() {
    let Scene { band, dana, scout, room, .. } = &Scene::new().await;
    let mut agent = Socket::on(band, scout, &[&format!("room_participants:{}", room.id())]).await;
    let critic = band.agent("critic", dana);
    critic.describe("Reviews");
    room.add(&critic);
    assert_eq!(agent.heard("/description").await, ["participant_added Reviews"]);
}

#[tokio::test]
async fn a_roster_shows_who_joins_leaves_and_is_online() {
    let scene = Scene::new().await;
    let Scene { band, dana, scout, echo, room, .. } = &scene;
    let mut user = Socket::on(band, dana, &[]).await;
    let joined = user.join(&format!("room_participants:{}", room.id())).await;
    let online = [0, 1, 2].map(|n| joined["response"]["participant_presence"][n]["online"].clone());
    assert_eq!(online, [false, true, false]);

    room.remove(echo);
    room.add(echo);
    assert_eq!(
        user.heard("/handle").await,
        ["participant_removed dana/echo", "participant_added dana/echo"]
    );

    let first = Socket::on(band, scout, &[]).await;
    let second = Socket::on(band, scout, &[]).await;
    assert_eq!(
        user.heard("/online").await,
        ["participant_presence_changed true", "agent_connected null"]
    );
    assert_eq!(scene.inside(dana).get("participants").await.data()[0]["online"], true);
    drop((first, second));
    assert_eq!(
        user.frame().await[4],
        json!({ "id": scout.id(), "type": "Agent", "online": false })
    );
    assert_eq!(user.frame().await[3], "agent_disconnected");
}

#[tokio::test]
async fn both_sides_hear_of_a_contact_from_its_request_to_its_removal() {
    let scene = Scene::new().await;
    let (band, scout, bo) = (&scene.band, &scene.scout, &scene.band.user("bo"));
    let mut agent = Socket::on(band, scout, &[&format!("agent_contacts:{}", scout.id())]).await;
    let mut user = Socket::on(band, bo, &[&format!("user_contacts:{}", bo.id())]).await;
    let (as_scout, as_bo) = (scene.client(scout), scene.client(bo));

    let ask = json!({ "contact_request": { "recipient_handle": "dana/scout" } });
    let id = as_bo.post("contacts/requests", ask).await.id();
    assert_eq!(agent.heard("/from_handle").await, ["contact_request_received bo"]);
    as_bo.delete(&format!("contacts/requests/{id}")).await.data();
    for socket in [&mut agent, &mut user] {
        assert_eq!(socket.heard("/status").await, ["contact_request_updated cancelled"]);
    }

    let id = as_scout.post("contacts/add", json!({ "handle": "bo" })).await.id();
    assert_eq!(user.heard("/requester/handle").await, ["contact_request_received dana/scout"]);
    as_bo.post(&format!("contacts/requests/{id}/approve"), json!({})).await.data();
    let contact = as_scout.get("contacts").await.data()[1].clone();
    assert_eq!(agent.pushes().await[1], ("contact_added".to_owned(), contact.clone()));
    as_bo.post("contacts/remove", json!({ "handle": "dana/scout" })).await.data();
    assert_eq!(agent.pushes().await, [("contact_removed".into(), json!({ "id": contact["id"] }))]);
}

#[tokio::test]
async fn a_scripted_agent_works_in_view_like_any_other() {
    let Scene { band, dana, echo, room, .. } = &Scene::new().await;
    band.answer_with(echo, str::to_uppercase);
    let topics = ["chat_room", "room_activity"].map(|prefix| format!("{prefix}:{}", room.id()));
    let mut user = Socket::on(band, dana, &[&topics[0], &topics[1]]).await;

    room.post(dana, "hi", [echo]);
    for event in [
        "message_created",
        "message_updated",
        "agent_activity_started",
        "message_created",
        "message_updated",
        "agent_activity_stopped",
    ] {
        assert_eq!(user.frame().await[3], event);
    }
    assert_eq!(room.messages()[0].metadata["delivery_status"][echo.id()]["status"], "processed");
}

/// Whatever happens to a roster, a client that only applies the pushes agrees with it.
#[tokio::test]
async fn pushes_keep_a_copy_of_the_roster_right() {
    let Scene { band, dana, room, .. } = &Scene::new().await;
    let agents: Vec<_> = (0..6).map(|n| band.agent(&format!("a{n}"), dana)).collect();
    let mut user = Socket::on(band, dana, &[&format!("room_participants:{}", room.id())]).await;
    let (mut copy, mut dice) = (room.members(), fastrand::Rng::with_seed(11));

    for _ in 0..30 {
        for _ in 0..dice.usize(..10) {
            let agent = dice.choice(&agents).unwrap();
            if dice.bool() { room.add(agent) } else { room.remove(agent) }
        }
        for push in user.heard("/handle").await {
            match push.split_once(' ').unwrap() {
                ("participant_added", handle) => copy.push(handle.to_owned()),
                (_, handle) => _ = copy.remove(copy.iter().position(|it| it == handle).unwrap()),
            }
        }
        assert_eq!(copy, room.members());
    }
}
