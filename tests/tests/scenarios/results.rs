//! Results that are right, also in a crowded room.

use std::time::Duration;

use band_mcp_sandbox::Room;
use band_mcp_tests::{World, assert_says, each, eventually};
use band_mcp_tools::{Draft, Mark, Scope, Senders};
use serde_json::{Value, json};

const ASK: &str = "band_ask";

fn question(text: &str, seconds: u64) -> Value {
    json!({"content": text, "mentions": ["ivy"], "timeout_seconds": seconds})
}

/// Has a stranger mention Scout `count` times. Returns the messages' ids.
fn flood(world: &World, room: &Room, count: usize) -> Vec<String> {
    let bo = world.band.user("bo");
    room.add(&bo);
    (0..count).map(|n| room.post(&bo, &n.to_string(), [&world.scout])).collect()
}

#[tokio::test]
async fn code_and_addresses_arrive_as_written_by_every_tool_that_posts() {
    let world = World::new().await;
    let (client, asked) = (world.client_in_launch().await, world.ivy_says("Hello"));
    let text = "Run `npm i @dana/ivy`, then write to ops@dana/ivy.dev or @Ivylike.";
    for (tool, arguments) in [
        ("band_send_message", json!({"content": text, "mentions": ["ivy"]})),
        ("band_reply", json!({"content": text, "message_id": asked})),
        ("band_send_my_chat_message", json!({"content": text, "recipients": "dana/ivy"})),
        (ASK, question(text, 0)),
    ] {
        client.ok(tool, arguments).await;
        let stored = world.launch.messages().pop().unwrap().content;
        assert_eq!(stored, format!("@[[{}]] {text}", world.ivy.id()), "{tool}");
    }
}

#[tokio::test]
async fn search_matches_a_mention_as_it_is_shown_and_not_its_id() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    client.ok("band_send_message", json!({"content": "When @dana is", "mentions": ["dana"]})).await;
    for (query, count) in [("when @Dana", 1), (&world.dana.id()[..8], 0)] {
        let found = world.client().await.ok("band_search_messages", json!({"query": query})).await;
        assert_eq!(found["messages"].as_array().unwrap().len(), count, "{query}");
    }
}

#[tokio::test]
async fn a_second_question_to_someone_waits_for_the_first_and_holds_up_nothing_else() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    let first = client.begin(ASK, question("1+1", 30)).await;
    let second = client.begin(ASK, question("2+3", 30)).await;
    client.ok("band_send_message", json!({"content": "Meanwhile", "mentions": ["dana"]})).await;
    assert_eq!(
        world.launch.transcript(),
        ["dana/scout: @dana/ivy 1+1", "dana/scout: @dana Meanwhile"]
    );

    world.ivy_says("2");
    assert_eq!(each(&first.answer().await.json()["messages"], "content"), ["@dana/scout 2"]);
    eventually(|| world.launch.messages().len() == 4).await;
    world.ivy_says("5");
    let second = second.answer().await;
    assert_eq!(each(&second.json()["messages"], "content"), ["@dana/scout 5"]);
    assert_eq!(second.notes(), "");
}

#[tokio::test]
async fn a_question_says_who_is_offline_and_for_as_long_as_an_answer_is_owed() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    let notes = async |text| client.call(ASK, question(text, 0)).await.notes();
    let first = notes("one").await;
    assert_says!(first, "@dana/ivy as offline");
    assert!(!first.contains("earlier question"));

    assert_says!(notes("two").await, "earlier question of yours to @dana/ivy");
    world.ivy_says("To one");
    assert_says!(notes("three").await, "earlier question");
    world.ivy_says("To two");
    world.ivy_says("To three");
    assert!(!notes("four").await.contains("earlier question"));
}

#[tokio::test]
async fn both_ends_of_a_huge_inbox_are_in_reach_and_a_mark_that_cannot_tell_changes_nothing() {
    let world = World::new().await;
    let (client, ids) = (world.client_in_launch().await, flood(&world, &world.launch, 20_201));
    for id in [&ids[0], &world.ivy_says("New")] {
        let before = world.polls();
        let reply = client.ok("band_reply", json!({"message_id": id, "content": "Hi"})).await;
        assert!(reply["marked"] == true && world.polls() - before <= 3);
    }

    let marks = world.band.requests("POST", "/process");
    let refusal = client.call("band_mark_message", json!({"message_id": ids[10_100]})).await;
    assert_says!(refusal.error(), "too many to search", "Nothing was changed");
    assert_eq!(world.band.requests("POST", "/process"), marks);
}

#[tokio::test]
async fn a_room_is_one_room_in_any_case() {
    let world = World::new().await;
    let client = world.client().await;
    for id in [world.launch.id().to_uppercase(), world.launch.id().into()] {
        let message = json!({"chat_id": id, "content": id, "mentions": ["dana"]});
        client.ok("band_send_message", message).await;
    }
    assert_eq!((world.launch.messages().len(), world.roster_reads()), (2, 1));
}

#[tokio::test]
async fn an_error_names_all_that_is_missing_or_wrong() {
    let client = World::new().await.client().await;
    let error = async |arguments| client.call("band_send_message", arguments).await.error();
    assert_says!(error(json!({})).await, "`chat_id`", "`content`", "`mentions`");
    assert_says!(error(json!({"content": {}})).await, "`chat_id`", "`content` must", "`mentions`");
}

#[tokio::test]
async fn someone_who_has_left_keeps_their_handle_or_else_a_name_that_nobody_has() {
    let world = World::new().await;
    let early = world.client_in_launch().await;
    world.ivy_says("Goodbye");
    early.ok("band_get_participants", json!({})).await;
    world.launch.remove(&world.ivy);
    early.ok("band_get_participants", json!({})).await;

    for (client, from) in [(early, "@dana/ivy"), (world.client_in_launch().await, "@Ivy")] {
        let read = client.ok("band_read_messages", json!({})).await;
        assert_eq!(each(&read["messages"], "from"), [from]);
    }
}

#[tokio::test]
async fn a_history_reaches_the_last_answer_behind_a_flood_and_says_that_it_has_a_gap() {
    let world = World::new().await;
    let scout = world.platform().room(&world.launch.id().parse().unwrap());
    let scout = scout.acting_as(Scope::Agent).unwrap();
    let first = world.ivy_says("First");
    let mut conversation = scout.conversation();
    conversation.wait(Duration::ZERO).await.unwrap();
    world.ivy_says("Second");
    let second = conversation.wait(Duration::from_secs(30)).await.unwrap().messages.pop().unwrap();
    scout.mark(&first, &Mark::Processing).await.unwrap();
    flood(&world, &world.launch, 400);
    tokio::time::sleep(Duration::from_secs(1)).await;
    scout.send(&Draft::new("Answer", ["ivy"])).await.unwrap();
    scout.mark(&first, &Mark::Processed).await.unwrap();

    let senders = Senders::new(["@dana/ivy"]);
    let history = scout.transcript().history(&second, &senders, 20, None).await.unwrap();
    let texts: Vec<_> = history.messages().iter().map(|message| &message.content).collect();
    assert_eq!(texts, ["@dana/scout First", "@dana/ivy Answer"]);
    assert!(!history.is_complete());
}
