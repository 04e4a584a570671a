//! What a result tells the model is true, and leads somewhere.

use std::time::Duration;

use band_mcp_engine::{Call, Engine};
use band_mcp_local_server::CachingResolver;
use band_mcp_sandbox::Fault;
use band_mcp_tests::{World, assert_says, eventually};
use band_mcp_tools::Catalogue;
use serde_json::json;
use tokio::sync::watch;

use crate::{SEND, WAIT, now, to};

#[tokio::test]
async fn at_a_shutdown_only_the_write_that_was_sent_may_have_gone_through() {
    let [(held_post, _gate), (held_roster, _other_gate)] = [Fault::hold(), Fault::hold()];
    for (fault, requests, first_was_sent) in [
        (held_post.on("POST", "/messages"), 2, true),
        (held_roster.on("GET", "/participants"), 1, false),
    ] {
        let world = World::new().await;
        world.band.inject(fault);
        let engine = Engine::builder("band", CachingResolver::new(world.platform()));
        let engine = engine.tools(Catalogue::embedded().tools()).build().unwrap();
        let (engine, stop) =
            (engine.pinned(world.launch.id().parse().unwrap()), watch::Sender::new(()));
        let calls = ["First", "Second", "Third"].map(|text| {
            let mut stopped = stop.subscribe();
            let closing = async move { drop(stopped.changed().await) };
            tokio::spawn(
                engine.call(Call::new(SEND, to("dana", text)).close_on(closing, Duration::ZERO)),
            )
        });
        eventually(|| world.band.requests("*", "") == requests).await;
        drop(stop);

        let mut in_doubt = Vec::new();
        for call in calls {
            let reply = call.await.unwrap();
            assert_says!(reply.result(), "shut down");
            in_doubt.push(reply.result().contains("may have"));
        }
        assert_eq!(in_doubt, [first_was_sent, false, false]);
    }
}

#[tokio::test]
async fn a_wrong_room_points_to_the_list_of_rooms() {
    let world = World::new().await;
    let client = world.client().await;
    for chat_id in ["no-such-room", "A room's title"] {
        for (tool, list) in [
            ("band_get_participants", "band_list_chats"),
            ("band_read_messages", "band_list_chats"),
            ("band_list_my_chat_messages", "band_list_my_chats"),
        ] {
            assert_says!(client.call(tool, json!({"chat_id": chat_id})).await.error(), list);
        }
    }
}

#[tokio::test]
async fn a_revoked_key_is_not_told_to_go_on_waiting_and_keeps_its_position() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    let after = now(&client).await;
    world.band.inject(Fault::status(401));

    let failed = client.call(WAIT, json!({"after": after})).await;
    assert!(!failed.error().contains("Go on waiting"), "{}", failed.error());
    assert_eq!(json!(failed.advised_after()), after);
}

#[tokio::test]
async fn a_room_made_under_a_pin_says_that_it_is_out_of_reach() {
    let world = World::new().await;
    let (pinned, free) =
        (world.server().pinned_to(&world.launch).connect().await, world.client().await);
    for tool in ["band_create_chatroom", "band_create_my_chat_room"] {
        assert_says!(pinned.call(tool, json!({})).await.notes(), "cannot post to the new room");
        assert_eq!(free.call(tool, json!({})).await.notes(), "");
    }
}

#[tokio::test]
async fn the_human_tools_take_a_handle_or_a_name_for_an_id() {
    let world = World::new().await;
    let room = world.band.room("Hers", [&world.dana]);
    let client = world.client().await;
    let in_room = client.in_room(&room);
    let ivy = |name: &str| json!({"participant_id": name});

    let added = in_room.call("band_add_my_chat_participant", ivy("@dana/ivy")).await;
    assert_says!(added.text(), world.ivy.id());
    assert_eq!(room.members(), ["dana", "dana/ivy"]);
    in_room.call("band_remove_my_chat_participant", ivy("Ivy")).await.text();
    assert_eq!(room.members(), ["dana"]);
    let unknown = in_room.call("band_add_my_chat_participant", ivy("nobody")).await;
    assert_says!(unknown.error(), "band_list_my_peers");

    let sam = world.band.user("sam");
    let sams = world.server_of(&world.scout, &sam).connect().await;
    for (settler, tool, handle, status) in [
        (&sams, "band_cancel_contact_request", "@dana", "cancelled"),
        (&client, "band_reject_contact_request", "Sam", "rejected"),
        (&client, "band_approve_contact_request", "@sam", "approved"),
    ] {
        sams.ok("band_create_contact_request", json!({"recipient_handle": "dana"})).await;
        assert_says!(settler.call(tool, json!({"request_id": "else"})).await.error(), "No pending");
        assert_eq!(settler.ok(tool, json!({"request_id": handle})).await["data"]["status"], status);
    }
}
