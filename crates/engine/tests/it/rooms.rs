//! How a call gets its room, and its state.

use std::{collections::HashMap, sync::Arc};

use band_mcp_engine::{Context, EmbeddedResolver, Engine, InRoom, Reply, RoomId, Tool};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use validator::Validate;

use crate::support::{Outcome, answer, engine, failure, notes, result, room, schema};

#[derive(Deserialize, JsonSchema, Validate)]
struct Nothing {}

#[derive(Deserialize, JsonSchema, Validate)]
struct Book {
    room_id: String,
}

fn rooms() -> Engine {
    engine([
        Tool::reads("inside", |_: Nothing, cx: Context<(), InRoom>| async move {
            Reply::json(cx.room())
        }),
        Tool::reads("anywhere", |_: Nothing, cx: Context| async move { Reply::json(&cx.room()) }),
        Tool::writes("book", |input: Book, cx: Context<(), InRoom>| async move {
            Reply::json(&(cx.room(), input.room_id))
        }),
    ])
}

#[test]
fn chat_id_is_added_to_the_tools_that_need_a_room() {
    let engine = rooms();
    let chat_id = json!({"type": "string", "description": "Room id", "maxLength": 255});

    assert_eq!(
        schema(&engine, "inside"),
        json!({"type": "object", "properties": {"chat_id": chat_id}, "required": ["chat_id"]})
    );
    assert_eq!(schema(&engine, "book")["required"], json!(["chat_id", "room_id"]));
    assert_eq!(schema(&engine, "anywhere")["properties"], json!({}));

    assert_eq!(result(&answer(&engine, "inside", json!({"chat_id": "deck"}))), "deck");
    let stray = answer(&engine, "anywhere", json!({"chat_id": "deck"}));
    assert_eq!(result(&stray), json!(null));
    assert_eq!(notes(&stray), ["Ignored unknown arguments: `chat_id`. This tool takes no others."]);
}

#[test]
fn one_handle_can_ask_on_every_tool_while_another_does_not() {
    let engine = rooms();
    let everywhere = engine.with_room_on_every_tool();

    assert_eq!(schema(&everywhere, "anywhere")["required"], json!(["chat_id"]));
    assert_eq!(result(&answer(&everywhere, "anywhere", json!({"chat_id": "deck"}))), "deck");
    assert!(failure(&answer(&everywhere, "anywhere", ())).starts_with("`chat_id` is required"));
    assert_eq!(schema(&engine, "anywhere")["properties"], json!({}));
}

#[test]
fn a_room_is_named_by_1_to_255_characters_or_by_a_whole_number() {
    let engine = rooms();
    let inside = |id| answer(&engine, "inside", json!({"chat_id": id}));
    let longest = "é".repeat(255);

    for (sent, read) in
        [(json!(" deck\n"), "deck"), (json!(7), "7"), (json!(7.0), "7"), (json!(longest), &longest)]
    {
        assert_eq!(result(&inside(sent)), read);
    }
    for unset in [json!(null), json!("")] {
        assert!(failure(&inside(unset)).starts_with("`chat_id` is required"));
    }
    for wrong in [json!(" "), json!("é".repeat(256)), json!(7.5), json!(true), json!(["deck"])] {
        assert!(failure(&inside(wrong)).starts_with("`chat_id` must be a room's id"));
    }
}

#[test]
fn room_id_is_taken_in_its_place_and_loses_against_it() {
    let engine = rooms();

    for arguments in [
        json!({"room_id": "deck"}),
        json!({"room_id": "deck", "chat_id": null}),
        json!({"room_id": "deck", "chat_id": "deck"}),
        json!({"room_id": null, "chat_id": "deck"}),
    ] {
        let reply = answer(&engine, "inside", arguments);
        assert_eq!((result(&reply), notes(&reply)), (json!("deck"), vec![]));
    }
    let both = answer(&engine, "inside", json!({"chat_id": "deck", "room_id": "hold"}));
    assert_eq!(result(&both), "deck");
    assert!(notes(&both)[0].contains("`room_id`"));
}

#[test]
fn a_tools_own_room_id_is_never_taken_for_the_room() {
    let engine = rooms();

    let booked = answer(&engine, "book", json!({"chat_id": "deck", "room_id": "101"}));
    assert_eq!(result(&booked), json!(["deck", "101"]));
    let roomless = answer(&engine, "book", json!({"room_id": "101"}));
    assert!(failure(&roomless).starts_with("`chat_id` is required"));
}

#[test]
fn a_pin_hides_chat_id_overrides_it_and_says_so() {
    let engine = rooms().pinned(room("deck")).with_room_on_every_tool();

    for name in ["inside", "anywhere"] {
        assert_eq!(schema(&engine, name), json!({"type": "object", "properties": {}}));
        for agreeing in [json!({}), json!({"chat_id": "deck"}), json!({"chat_id": ""})] {
            let reply = answer(&engine, name, agreeing);
            assert_eq!((result(&reply), notes(&reply)), (json!("deck"), vec![]));
        }
        for other in
            [json!({"chat_id": "hold"}), json!({"room_id": "hold"}), json!({"chat_id": []})]
        {
            let reply = answer(&engine, name, other);
            assert_eq!(result(&reply), "deck");
            assert_eq!(
                notes(&reply),
                ["Ignored `chat_id`: this server is pinned to the room deck."]
            );
        }
    }
}

async fn topic(_: Nothing, cx: Context<String>) -> Outcome {
    Reply::json(cx.state())
}

#[test]
fn the_embedded_resolver_asks_the_adapter_on_every_call() {
    let topics = Arc::new(Mutex::new(HashMap::from([(room("deck"), "tides")])));
    let lookup = {
        let topics = Arc::clone(&topics);
        move |room: &RoomId| topics.lock().get(room).copied()
    };
    let engine = Engine::builder("band", EmbeddedResolver::new(lookup))
        .tools_with([Tool::reads("topic", topic)], str::to_uppercase)
        .build()
        .unwrap();
    let ask = || answer(&engine, "topic", json!({"chat_id": "deck"}));

    assert_eq!(schema(&engine, "topic")["required"], json!(["chat_id"]));
    assert_eq!(result(&ask()), "TIDES");
    topics.lock().insert(room("deck"), "knots");
    assert_eq!(result(&ask()), "KNOTS");
    topics.lock().clear();
    assert!(failure(&ask()).starts_with(r#"This agent has no room "deck"."#));
    assert!(failure(&answer(&engine, "topic", ())).starts_with("`chat_id` is required"));
}

#[test]
fn the_resolver_is_not_asked_about_a_refused_call_and_its_panic_is_an_answer() {
    let lookup = |_: &RoomId| -> Option<String> { panic!("the adapter has a bug") };
    let engine = Engine::builder("band", EmbeddedResolver::new(lookup))
        .tool(Tool::reads("topic", topic))
        .build()
        .unwrap()
        .pinned(room("deck"));

    assert_eq!(failure(&answer(&engine, "topic", 7)), "The arguments must be a JSON object.");
    assert!(failure(&answer(&engine, "topic", ())).starts_with("The tool crashed"));
}
