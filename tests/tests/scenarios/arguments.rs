//! Arguments as models send them: what has one meaning reaches Band, and the rest nothing.

use band_mcp_tests::{World, assert_says, each};
use serde_json::{Value, json};

use crate::{SEND, to};

#[tokio::test]
async fn a_person_is_found_however_they_are_named() {
    let world = World::new().await;
    world.ivy.rename("Ivy Émond, Jr");
    let (client, id) = (world.client_in_launch().await, world.ivy.id());
    let spellings = [
        json!([id]),
        json!([id.to_uppercase()]),
        json!([format!("@[[{id}]]")]),
        json!(["dana/ivy"]),
        json!([" @DANA/Ivy "]),
        json!(["ivy émond, jr"]),
        json!(["@ivy"]),
        json!("ivy"),
        json!(r#"["@dana/ivy"]"#),
        json!(["ivy", "@dana/ivy", id, ""]),
    ];
    for mentions in &spellings {
        let receipt = client.ok(SEND, json!({"content": "Hi", "mentions": mentions})).await;
        assert_eq!(each(&receipt["recipients"], "id"), [id], "{mentions}");
    }
    assert_eq!(world.launch.transcript(), vec!["dana/scout: @dana/ivy Hi"; spellings.len()]);
}

#[tokio::test]
async fn a_handle_beats_a_name_and_a_name_a_slug() {
    let world = World::new().await;
    let (named_dana, named_ivy) = (world.band.user("kim"), world.band.user("lee"));
    for (account, name) in [(&named_dana, "dana"), (&named_ivy, "Ivy"), (&world.ivy, "Helper")] {
        account.rename(name);
        world.launch.add(account);
    }
    let client = world.client_in_launch().await;

    let receipt = client.ok(SEND, json!({"content": "Hi", "mentions": ["dana", "ivy"]})).await;
    assert_eq!(each(&receipt["recipients"], "handle"), ["dana", "lee"]);
}

#[tokio::test]
async fn a_name_that_two_share_is_refused_with_both_handles() {
    let world = World::new().await;
    let other_ivy = world.band.agent("ivy", &world.band.user("bo"));
    world.launch.add(&other_ivy);
    let client = world.client_in_launch().await;

    for (tool, arguments) in [
        (SEND, to("Ivy", "Hi")),
        ("band_remove_participant", json!({"identifier": "ivy"})),
        ("band_send_my_chat_message", json!({"content": "Hi", "recipients": "ivy"})),
    ] {
        assert_says!(client.call(tool, arguments).await.error(), "@dana/ivy", "@bo/ivy");
    }
    assert_eq!(world.band.requests("POST", "") + world.band.requests("DELETE", ""), 0);
}

#[tokio::test]
async fn a_failed_mention_lists_everyone_but_the_sender() {
    let world = World::new().await;
    let client = world.client_in_launch().await;

    for mentions in [json!(["dana", "nobody"]), json!([]), json!(["scout"])] {
        let error = client.call(SEND, json!({"content": "Hi", "mentions": mentions})).await.error();
        assert!(error.ends_with("You can mention: @dana, @dana/ivy."), "{error}");
    }
    for number in 0..300 {
        world.launch.add(&world.band.user(&format!("guest-{number}")));
    }
    assert_says!(client.call(SEND, to("nobody", "Hi")).await.error(), "@guest-0", " more.");
    assert!(world.launch.messages().is_empty());
}

#[tokio::test]
async fn recipients_are_a_list_or_text_with_commas() {
    let world = World::new().await;
    let client = world.client_in_launch().await;

    for recipients in
        [json!("Scout, @dana/ivy,"), json!(["scout", "ivy"]), json!(r#"["scout","ivy"]"#)]
    {
        let message = json!({"content": "Hi", "recipients": recipients});
        let receipt = client.ok("band_send_my_chat_message", message).await;
        assert_eq!(each(&receipt["data"]["recipients"], "handle"), ["dana/scout", "dana/ivy"]);
    }
}

#[tokio::test]
async fn text_stays_text_whatever_it_looks_like() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    let texts = ["42", "null", "true", "[1, 2]", r#"{"a": 1}"#, "a\r\nb\u{2028}c  ", "🚀"];

    for text in texts {
        client.ok(SEND, to("dana", text)).await;
    }
    assert_eq!(world.launch.transcript(), texts.map(|text| format!("dana/scout: @dana {text}")));
}

#[tokio::test]
async fn loose_types_reach_band_in_the_form_that_it_takes() {
    let world = World::new().await;
    let client = world.client().await;
    let here = client.in_room(&world.launch);

    here.ok("band_create_task", json!({"subject": "Draft", "detail": null, "supersedes_id": ""}))
        .await;
    for id in [json!(1), json!(1.0), json!("#1"), json!(" 1 ")] {
        let task = here.ok("band_update_task", json!({"id": id, "status": "IN_REVIEW"})).await;
        assert_eq!(task["overall_status"], "in_review");
    }
    for size in [json!("30"), json!(30.0)] {
        let page = client.ok("band_list_chats", json!({"page_size": size, "page": ""})).await;
        assert_eq!(page["metadata"]["page_size"], 30);
    }
    let event = json!({
        "room_id": world.launch.id(), "content": "Hm", "message_type": "Thought",
        "metadata": r#"{"step": 1}"#, "mood": "calm",
    });
    let sent = client.call("band_send_event", event).await;
    assert_eq!(sent.json()["success"], true);
    assert_says!(sent.notes(), "mood");
    assert_eq!(world.launch.messages()[0].metadata, json!({"step": 1}));
}

#[tokio::test]
async fn empty_text_clears_free_text_and_leaves_the_rest_alone() {
    let world = World::new().await;
    let client = world.client().await;
    let here = client.in_room(&world.launch);

    here.ok("band_create_task", json!({"subject": "Draft", "detail": "Long"})).await;
    let task = here.ok("band_update_task", json!({"id": 1, "subject": "", "detail": ""})).await;
    assert_eq!([&task["subject"], &task["detail"]], ["Draft", ""]);

    here.ok("band_set_board", json!({"goal_title": "Ship", "goal_summary": "Soon"})).await;
    let board = here.ok("band_set_board", json!({"goal_title": "", "goal_summary": ""})).await;
    assert_eq!([&board["goal_title"], &board["goal_summary"]], ["Ship", ""]);

    client.ok("band_update_my_profile", json!({"last_name": "Reyes"})).await;
    let profile =
        client.ok("band_update_my_profile", json!({"first_name": "", "last_name": ""})).await;
    assert_eq!(profile["data"]["first_name"], "Dana");
    assert_ne!(profile["data"]["last_name"], "Reyes");
}

#[tokio::test]
async fn a_lone_page_size_pages_by_cursor() {
    let world = World::new().await;
    let client = world.client().await;
    world.room("Second");

    let first = client.ok("band_list_my_chats", json!({"page_size": 1})).await;
    assert_eq!(first["metadata"].get("total_pages"), None, "sent as a page number");
    let cursor = &first["metadata"]["next_cursor"];
    let by_cursor =
        client.ok("band_list_my_chats", json!({"page_size": 1, "cursor": cursor})).await;
    let by_number = client.ok("band_list_my_chats", json!({"limit": 1, "page": 2})).await;

    let titles = [&first, &by_cursor, &by_number].map(|page| each(&page["data"], "title"));
    assert_eq!(titles, [["Second"], ["Launch"], ["Launch"]]);
}

#[tokio::test]
async fn what_cannot_work_is_refused_by_name_before_band_is_asked() {
    let world = World::new().await;
    let client = world.client().await;
    let here = client.in_room(&world.launch);
    let memory = |system, scope| json!({"content": "a", "thought": "b", "type": "semantic", "segment": "user", "system": system, "scope": scope});
    let bulky =
        json!({"content": "a", "message_type": "task", "metadata": {"a": "x".repeat(65_536)}});

    for (tool, arguments, named) in [
        (SEND, json!({"mentions": ["dana"]}), "`content`"),
        (SEND, to("dana", " \n\u{200b}"), "visible"),
        (SEND, to("dana", &"é".repeat(262_145)), "524,288 bytes"),
        (SEND, json!({"content": "a", "mentions": vec!["dana"; 501]}), "500"),
        ("band_send_event", json!({"content": "a", "message_type": "idea"}), "thought"),
        ("band_send_event", bulky, "65,536"),
        ("band_create_chatroom", json!({"title": "a\nb"}), "`title`"),
        ("band_lookup_peers", json!({"page_size": 101}), "`page_size`"),
        ("band_lookup_peers", json!({"page": 1.5}), "`page`"),
        ("band_update_task", json!({"id": 1, "comment": ""}), "at least one"),
        ("band_set_board", json!({}), "`goal_title`"),
        ("band_remove_contact", json!({}), "`contact_id`"),
        ("band_store_memory", memory("sensory", "agent"), "iconic"),
        ("band_store_memory", memory("working", "subject"), "`subject_id`"),
        ("band_list_my_chats", json!({"page": 2, "cursor": "a"}), "not both"),
        ("band_list_my_chat_messages", json!({"since": "yesterday"}), "`since`"),
        ("band_mark_message", json!({"message_id": "a", "status": "failed"}), "`error`"),
        ("band_wait_for_messages", json!({"timeout_seconds": -1}), "`timeout_seconds`"),
    ] {
        assert_says!(here.call(tool, arguments).await.error(), named);
    }
    assert_says!(client.call(SEND, to("dana", "Hi")).await.error(), "`chat_id`");
    assert_eq!(world.band.requests("*", ""), 0);
}

#[tokio::test]
async fn no_id_can_change_the_route() {
    let world = World::new().await;
    let client = world.client().await;
    let mut tried = 0;

    for (name, tool) in client.tools().await {
        let required = tool["inputSchema"]["required"].as_array().cloned().unwrap_or_default();
        let required = || required.iter().filter_map(Value::as_str);
        // These also take a handle, so what is no id is looked up and never reaches a path.
        let in_path =
            |id: &&str| id.ends_with("id") && !["participant_id", "request_id"].contains(id);
        for id in required().filter(in_path) {
            for bad in ["..", "a/b", "a?b", "a#b", "a%2Fb", "é"] {
                let mut arguments = json!({"message_type": "task", "comment": "a", "goal_title": "a", "message_id": "a"});
                required()
                    .filter(|other| *other != "message_type")
                    .for_each(|other| arguments[other] = json!("a"));
                arguments[id] = json!(bad);
                assert_says!(client.call(&name, arguments).await.error(), &format!("`{id}`"));
                tried += 1;
            }
        }
    }
    assert!(tried > 180, "{tried}");
    assert_eq!(world.band.requests("*", ""), 0);
}

#[tokio::test]
async fn the_longest_message_is_posted_and_a_longer_event_loses_its_middle() {
    let world = World::new().await;
    let client = world.client_in_launch().await;

    client.ok(SEND, to("dana", &"é".repeat(262_144))).await;
    let long = format!("start{}end", "é".repeat(20_000));
    let sent =
        client.call("band_send_event", json!({"content": long, "message_type": "task"})).await;
    assert_says!(sent.notes(), "cut out");

    let [message, event] = &world.launch.messages()[..] else { panic!("two were sent") };
    assert_eq!(message.content.matches('é').count(), 262_144);
    assert!(event.content.starts_with("start") && event.content.ends_with("end"));
    assert!((16_300..=16_384).contains(&event.content.chars().count()));
}
