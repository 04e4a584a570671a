//! The steps of working with others that take one call each.

use band_mcp_sandbox::Fault;
use band_mcp_tests::{World, assert_says, each};
use serde_json::json;

use crate::{SEND, WAIT, heard, now, to};

const REPLY: &str = "band_reply";

#[tokio::test]
async fn a_reply_goes_to_the_sender_and_empties_the_inbox() {
    let world = World::new().await;
    let (client, job) = (world.client_in_launch().await, world.ivy_says("A job"));

    let reply = json!({"message_id": job, "content": "Done", "mentions": ["dana", "ivy"]});
    assert_eq!(client.ok(REPLY, reply).await["marked"], true);
    assert_says!(world.launch.transcript()[1], "@dana ", "@dana/ivy ", "Done");
    assert!(heard(&client.ok("band_check_inbox", json!({})).await).is_empty());

    client.ok(REPLY, json!({"message_id": job, "content": "One more thing"})).await;
    assert_eq!(world.band.requests("POST", "/processing"), 1);
    let unknown = client.call(REPLY, json!({"message_id": "unknown", "content": "Hm"})).await;
    assert_says!(unknown.error(), "Nothing was posted");
    assert_eq!(world.launch.messages().len(), 3);
}

#[tokio::test]
async fn a_reply_whose_mark_fails_says_that_it_is_posted_and_one_that_fails_marks_nothing() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    let reply = json!({"message_id": world.ivy_says("A job"), "content": "Done"});

    world.band.inject(Fault::status(403).on("POST", "").times(1));
    assert!(client.call(REPLY, reply.clone()).await.is_error());
    assert_eq!(world.band.requests("POST", "/processing"), 0);

    world.band.inject(Fault::status(403).on("POST", "/processing"));
    let answer = client.call(REPLY, reply).await;
    assert_eq!(answer.json()["marked"], false);
    assert_says!(answer.notes(), "is posted", "band_mark_message");
    assert_eq!(world.launch.transcript()[1], "dana/scout: @dana/ivy Done");
}

#[tokio::test]
async fn several_messages_are_marked_at_once_and_one_failure_stops_no_other() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    let [one, other] = [world.ivy_says("One"), world.ivy_says("Two")];

    let answer =
        client.call("band_mark_message", json!({"message_ids": [one, "unknown", other]})).await;
    assert_eq!(each(&answer.json()["messages"], "id"), [&one, &other]);
    assert_eq!(answer.json()["unmarked"], json!(["unknown"]));
    assert_says!(answer.notes(), "404");
    assert!(heard(&client.ok("band_check_inbox", json!({})).await).is_empty());
}

#[tokio::test]
async fn a_question_that_timed_out_is_awaited_again_with_what_it_returned() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    let question = json!({"content": "Well?", "mentions": ["ivy"], "timeout_seconds": 0});
    let asked = client.call("band_ask", question).await;
    assert_says!(asked.notes(), WAIT, "`waiting_for`");

    let asked = asked.json();
    let waiting = client
        .begin(WAIT, json!({"after": asked["after"], "waiting_for": asked["waiting_for"]}))
        .await;
    world.launch.post(&world.dana, "Unrelated", [&world.scout]);
    world.next_poll().await;
    world.next_poll().await;
    world.ivy_says("Yes");
    assert_eq!(heard(&waiting.answer().await.json()), ["@dana/scout Unrelated", "@dana/scout Yes"]);
    assert_says!(client.call(WAIT, json!({"waiting_for": ["nobody"]})).await.error(), "@dana/ivy");
}

#[tokio::test]
async fn own_messages_are_read_in_order_and_move_no_wait_past_anything() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    let mut said = Vec::new();
    for number in 0..60 {
        world.ivy_says(&format!("Question {number}"));
        client.ok(SEND, to("ivy", &format!("Answer {number}"))).await;
        said.extend([
            format!("@dana/scout Question {number}"),
            format!("@dana/ivy Answer {number}"),
        ]);
    }
    client.ok("band_send_event", json!({"content": "Hmm", "message_type": "thought"})).await;

    let mut page = client.ok("band_read_messages", json!({"include_own": true, "limit": 50})).await;
    assert_eq!(page["after"], now(&client).await);
    loop {
        assert_eq!(heard(&page), said.split_off(said.len().saturating_sub(50)));
        let Some(cursor) = page.get("next_cursor") else { break };
        page = client.ok("band_read_messages", json!({"cursor": cursor, "limit": 50})).await;
    }
    assert!(said.is_empty());
}

#[tokio::test]
async fn a_search_finds_each_match_once_in_all_rooms_or_in_its_pin() {
    let world = World::new().await;
    let (client, other) = (world.client().await, world.room("Other"));
    for number in 0..130 {
        world.ivy_says(&format!("The RELEASE slips: {number} {}", "again ".repeat(200)));
        world.ivy_says("Lunch slips");
    }
    client.in_room(&other).ok(SEND, to("dana", "It slips past the release")).await;
    other.share_file(&world.ivy, "release-slips.txt", b"Notes".into(), [&world.scout]);

    world.band.inject(Fault::status(403).on("GET", world.room("Closed").id()));

    let (mut found, mut search) = (Vec::new(), json!({"query": "Slips release"}));
    loop {
        let answer = client.call("band_search_messages", search.clone()).await;
        assert!(answer.0.to_string().len() <= 36_000);
        let mut page = answer.json();
        found.extend(each(&page["messages"], "id").into_iter().map(String::from));
        if page["has_more"] == false {
            break;
        }
        search["cursor"] = page["next_cursor"].take();
    }
    assert_eq!(found.len(), 132);
    assert_eq!(found.iter().collect::<std::collections::HashSet<_>>().len(), 132);

    let pinned = world.server().pinned_to(&other).connect().await;
    let in_pin = pinned.ok("band_search_messages", json!({"query": "release"})).await;
    assert_eq!(each(&in_pin["messages"], "from"), ["@dana/scout", "@dana/ivy"]);
    let in_marker = json!({"query": world.scout.id()});
    assert!(heard(&pinned.ok("band_search_messages", in_marker).await).is_empty());
}

#[tokio::test]
async fn a_room_is_made_with_its_people_and_its_id_comes_back_even_if_one_is_missing() {
    let world = World::new().await;
    let client = world.client().await;

    let room = json!({"title": "Review", "participants": ["dana", "nobody", "Ivy"]});
    let made = client.call("band_create_chatroom", room).await;
    let room = world.band.find_room(&made.text()).unwrap();
    assert_eq!(room.members(), ["dana/scout", "dana", "dana/ivy"]);
    assert_says!(made.notes(), "\"nobody\" could not be added");
    assert_eq!(client.ok("band_whoami", json!({})).await["owner_handle"], "dana");
}

#[tokio::test]
async fn a_handle_that_starts_another_is_mentioned_without_breaking_it() {
    let world = World::new().await;
    let message = json!({"content": "@dana and @dana/ivy, or @Ivy", "mentions": ["dana", "ivy"]});
    world.client_in_launch().await.ok(SEND, message).await;

    let (dana, ivy) = (world.dana.id(), world.ivy.id());
    assert_eq!(
        world.launch.messages()[0].content,
        format!("@[[{dana}]] and @[[{ivy}]], or @[[{ivy}]]")
    );
}
