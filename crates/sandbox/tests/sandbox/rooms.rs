//! Rooms, their rosters, and roles.

use serde_json::json;

use crate::client::{Scene, participant};

#[tokio::test]
async fn the_creator_owns_a_room_which_its_first_message_names() {
    let scene = Scene::new().await;
    let scout = scene.client(&scene.scout);
    let id = scout.post("chats", json!({ "chat": { "task_id": null } })).await.id();
    assert_eq!(scout.get(&format!("chats/{id}/participants")).await.each("role"), ["owner"]);
    assert_eq!(scout.get(&format!("chats/{id}")).await.data()["title"], "New chat");

    let room = scene.band.find_room(&id).unwrap();
    room.add(&scene.dana);
    room.post(&scene.scout, "Budget\nand more", [&scene.dana]);
    assert_eq!(scout.get(&format!("chats/{id}")).await.data()["title"], "Budget");
    assert_eq!(room.members(), ["dana/scout", "dana"]);
    assert!(scene.band.find_room("nowhere").is_none());
}

#[tokio::test]
async fn only_the_owner_renames_and_only_to_a_fit_title() {
    let scene = Scene::new().await;
    let path = format!("chats/{}", scene.room.id());
    let rename = async |who, title: &str| {
        scene.client(who).call("PATCH", &path, json!({ "chat": { "title": title } })).await
    };

    assert_eq!(rename(&scene.scout, "  Lift-off ").await.data()["title"], "Lift-off");
    rename(&scene.scout, &"é".repeat(120)).await.data();
    rename(&scene.echo, "Mine").await.refused(403, "forbidden");
    for title in [" ", "two\nlines", &"é".repeat(121)] {
        rename(&scene.scout, title).await.refused(422, "title");
    }
}

#[tokio::test]
async fn a_room_does_not_exist_for_whoever_has_left() {
    let scene = Scene::new().await;
    let echo = scene.inside(&scene.echo);
    echo.delete(&format!("participants/{}", scene.echo.id())).await.data();

    for path in ["participants", "messages", "messages/next", "context", "tasks", "board"] {
        echo.get(path).await.refused(404, "not_found");
    }
    echo.say("Anyone?", &scene.dana).await.refused(404, "not_found");
    echo.post("participants", participant(&scene.echo, "member")).await.refused(404, "not_found");
    assert!(scene.client(&scene.echo).get("chats").await.each("id").is_empty());
}

#[tokio::test]
async fn adding_needs_a_peer_and_a_high_enough_role() {
    let scene = Scene::new().await;
    let (scout, echo) = (scene.inside(&scene.scout), scene.inside(&scene.echo));
    let (critic, bo) = (scene.band.agent("critic", &scene.dana), scene.band.user("bo"));

    echo.post("participants", participant(&scene.dana, "admin")).await.refused(403, "role");
    echo.post("participants", participant(&scene.dana, "member")).await.refused(409, "already");
    let added = scout.post("participants", participant(&critic, "admin")).await.data();
    assert_eq!([&added["role"], &added["status"]], ["admin", "inactive"]);

    scout.post("participants", participant(&bo, "member")).await.refused(403, "peers");
    scene.band.connect(&scene.scout, &bo);
    let by_default = json!({ "participant": { "participant_id": bo.id() } });
    assert_eq!(scout.post("participants", by_default).await.data()["role"], "member");
    assert_eq!(scene.room.members(), ["dana/scout", "dana", "dana/echo", "dana/critic", "bo"]);
}

#[tokio::test]
async fn removal_respects_roles_users_and_the_owner() {
    let scene = Scene::new().await;
    let Scene { scout, echo, dana, .. } = &scene;
    let admin = scene.band.agent("admin", dana);
    scene.inside(scout).post("participants", participant(&admin, "admin")).await.data();

    let attempts = [
        (echo, &admin, 403),
        (echo, scout, 403),
        (&admin, scout, 403),
        (scout, dana, 403),
        (scout, scout, 403),
        (&admin, echo, 200),
        (scout, echo, 404),
        (scout, &admin, 200),
    ];
    for (who, whom, status) in attempts {
        let reply = scene.inside(who).delete(&format!("participants/{}", whom.id())).await;
        assert_eq!(reply.status, status, "{who:?} removes {whom:?}");
    }
    assert_eq!(scene.room.members(), ["dana/scout", "dana"]);

    let own = scene.band.room("Own", [dana]);
    let leave = format!("chats/{}/participants/{}", own.id(), dana.id());
    scene.client(dana).delete(&leave).await.refused(403, "cannot_remove_sole_owner");
}

#[tokio::test]
async fn a_member_agent_removes_only_the_sibling_that_it_invited() {
    let scene = Scene::new().await;
    let Scene { band, dana, scout, echo, .. } = &scene;
    let (helper, other) = (band.agent("helper", dana), band.agent("other", dana));
    let foreign = band.agent("foreign", &band.user("bo"));
    band.connect(echo, &foreign);

    for (inviter, guest, status) in
        [(echo, &helper, 200), (scout, &other, 403), (echo, &foreign, 403)]
    {
        scene.inside(inviter).post("participants", participant(guest, "member")).await.data();
        let reply = scene.inside(echo).delete(&format!("participants/{}", guest.id())).await;
        assert_eq!(reply.status, status, "{guest:?}");
    }
}

#[tokio::test]
async fn peers_are_the_owner_siblings_and_contacts() {
    let scene = Scene::new().await;
    let (scout, dana) = (scene.client(&scene.scout), scene.client(&scene.dana));
    scene.band.user("stranger");
    scene.band.connect(&scene.scout, &scene.band.user("bo"));

    let peers = scout.get("peers").await;
    assert_eq!(peers.each("handle"), ["dana", "dana/echo", "bo"]);
    assert_eq!(peers.each("source"), ["registry", "registry", "contact"]);
    let outside = scout.get(&format!("peers?not_in_chat={}", scene.room.id())).await;
    assert_eq!(outside.each("handle"), ["bo"]);
    assert_eq!(dana.get("peers").await.each("handle"), ["dana/scout", "dana/echo"]);
    assert!(dana.get("peers?type=User").await.each("handle").is_empty());
}

#[tokio::test]
async fn a_user_can_read_but_not_post_where_only_her_agent_is() {
    let scene = Scene::new().await;
    let (dana, inside) = (scene.client(&scene.dana), scene.inside(&scene.dana));
    scene.room.post(&scene.scout, "Psst", [&scene.echo]);
    scene.room.remove(&scene.dana);

    assert_eq!(inside.get("messages").await.each("content"), ["Psst"]);
    inside.say("I heard that", &scene.scout).await.refused(404, "not_found");
    assert!(dana.get("chats").await.each("id").is_empty());
    assert_eq!(dana.get("chats?include=agent_rooms").await.each("membership"), ["via_agent"]);

    scene.room.remove(&scene.scout);
    scene.room.remove(&scene.echo);
    inside.get("messages").await.refused(404, "not_found");
    assert!(dana.get("chats?include=agent_rooms").await.each("id").is_empty());
}
