//! When Band fails: nothing is posted twice, and every error says what to do next.

use std::time::{Duration, Instant};

use band_mcp_sandbox::{Fault, Feature};
use band_mcp_tests::{World, assert_says, eventually};
use serde_json::json;

use crate::{SEND, to};

#[tokio::test]
async fn a_message_of_unknown_fate_is_never_sent_again() {
    for (fault, stored) in [
        (Fault::status(500), 0),
        (Fault::status(503), 0),
        (Fault::status(408), 0),
        (Fault::hang_up(), 0),
        (Fault::status_after_storing(502), 1),
        (Fault::status_after_storing(504), 1),
        (Fault::hang_up_after_storing(), 1),
    ] {
        let world = World::new().await;
        let client = world.client_in_launch().await;
        world.band.inject(fault.clone().on("POST", "").times(1));

        assert_says!(client.call(SEND, to("dana", "Hi")).await.error(), "may have", "whether");
        assert_eq!((world.posts(), world.launch.messages().len()), (1, stored), "{fault:?}");
    }
}

#[tokio::test]
async fn no_other_write_is_repeated_either_and_each_names_a_tool_to_check_with() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    let tools = client.tools().await;
    let memory = json!({
        "content": "a", "thought": "b", "system": "working", "type": "semantic", "segment": "user", "scope": "agent",
    });
    world.band.user("bo");
    world.band.agent("clerk", &world.dana);
    world.band.inject(Fault::hang_up_after_storing().on("POST", ""));

    let writes = [
        ("band_create_chatroom", json!({})),
        ("band_add_participant", json!({"identifier": "clerk"})),
        ("band_create_task", json!({"subject": "Draft"})),
        ("band_update_task", json!({"id": 1, "comment": "Done"})),
        ("band_store_memory", memory),
        ("band_add_contact", json!({"handle": "bo"})),
        ("band_create_my_chat_room", json!({})),
        ("band_send_my_chat_message", json!({"content": "Hi", "recipients": "ivy"})),
        ("band_register_my_agent", json!({"name": "Aide", "description": "Helps with things"})),
        ("band_create_contact_request", json!({"recipient_handle": "bo"})),
    ];
    for (earlier, (tool, arguments)) in writes.into_iter().enumerate() {
        let error = client.call(tool, arguments).await.error();
        assert_says!(error, "may have");
        let mut named = error.split([' ', ',', '.']).filter_map(|word| tools.get(word));
        assert!(named.any(|check| check["annotations"]["readOnlyHint"] == true), "{error}");
        assert_eq!(world.band.requests("POST", ""), earlier + 1, "{tool}");
    }
}

#[tokio::test]
async fn a_write_that_outlasts_the_deadline_may_have_gone_through() {
    let world = World::new().await;
    let client = world.server().timeout(Duration::from_secs(2)).connect().await;
    world.band.inject(Fault::delay(Duration::from_millis(2_200)).on("POST", ""));

    let error = client.in_room(&world.launch).call(SEND, to("dana", "Hi")).await.error();
    assert_says!(error, "may have");
    eventually(|| world.launch.messages().len() == 1).await;
    assert_eq!(world.posts(), 1);
}

#[tokio::test]
async fn a_throttled_write_is_sent_again_once_band_allows_it() {
    let world = World::new().await;
    let (client, second) = (world.client_in_launch().await, Duration::from_secs(1));
    world.band.inject(Fault::throttle(None).on("POST", "").times(1));
    world.band.inject(Fault::throttle(Some(second)).on("POST", "").times(1));

    let start = Instant::now();
    client.ok(SEND, to("dana", "Hi")).await;
    assert!(start.elapsed() >= second);
    assert_eq!((world.posts(), world.launch.messages().len()), (3, 1));
}

#[tokio::test]
async fn a_retry_after_past_the_deadline_is_reported_at_once() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    world.band.inject(Fault::throttle(Some(Duration::from_mins(2))).on("POST", ""));

    let error = client.call(SEND, to("dana", "Hi")).await.error();
    assert_says!(error, "429", "Nothing was changed", "120 s");
    assert_eq!(world.posts(), 1);
}

#[tokio::test]
async fn a_write_that_found_no_connection_says_that_nothing_changed() {
    let world = World::new().await;
    let client = world.server().timeout(Duration::from_secs(10)).connect().await;
    world.band.shutdown().await;

    let error = client.call("band_create_chatroom", json!({})).await.error();
    assert_says!(error, "could not be reached", "Nothing was changed");
}

#[tokio::test]
async fn a_stored_write_with_a_strange_receipt_is_no_failure() {
    for status in [200, 204] {
        let world = World::new().await;
        let client = world.client_in_launch().await;
        world.band.inject(Fault::status_after_storing(status).on("POST", ""));

        client.ok(SEND, to("dana", "Hi")).await;
        assert_eq!((world.posts(), world.launch.messages().len()), (1, 1));
    }
}

#[tokio::test]
async fn reads_are_retried_but_neither_refusals_nor_redirects() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    for fault in [Fault::status(503), Fault::hang_up()] {
        world.band.inject(fault.times(1));
    }
    client.ok("band_get_participants", json!({})).await;
    assert_eq!(world.roster_reads(), 3);

    for (status, advice) in [(307, "Redirects"), (401, "key"), (404, "Check the ids")] {
        let before = world.roster_reads();
        world.band.inject(Fault::status(status).times(1));
        let error = client.call("band_get_participants", json!({})).await.error();
        assert_says!(error, &status.to_string(), "(request ", advice);
        assert_eq!(world.roster_reads(), before + 1);
    }
}

#[tokio::test]
async fn what_the_plan_lacks_is_not_reported_as_missing() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    assert_says!(client.call("band_get_task", json!({"id": 7})).await.error(), "not_found");
    for feature in [Feature::Tasks, Feature::Memories, Feature::HumanApi] {
        world.band.set_feature(feature, false);
    }

    for (tool, arguments) in [
        ("band_get_task", json!({"id": 7})),
        ("band_create_task", json!({"subject": "Draft"})),
        ("band_get_board", json!({})),
        ("band_list_memories", json!({})),
        ("band_list_my_chats", json!({})),
        ("band_wait_in_my_chat", json!({})),
    ] {
        let error = client.call(tool, arguments).await.error();
        assert!(error.contains("plan does not include") && !error.contains("not_found"), "{error}");
    }
    assert!(client.call("health_check", json!({})).await.error().starts_with("Failed | human | "));
}

#[tokio::test]
async fn a_stopped_agent_is_told_so_and_can_post_once_resumed() {
    let world = World::new().await;
    let client = world.client_in_launch().await;

    world.launch.stop(&world.scout);
    assert_says!(client.call(SEND, to("dana", "Hi")).await.error(), "has stopped this agent");
    world.launch.resume(&world.scout);
    client.ok(SEND, to("dana", "Hi")).await;
    assert_eq!(world.launch.transcript(), ["dana/scout: @dana Hi"]);
}
