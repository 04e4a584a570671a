//! What a model is told: the tools, their schemas and the instructions.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use band_mcp_tests::{Client, World, assert_says};
use band_mcp_tools::{Catalogue, Group, Scope};
use serde_json::{Value, json};

use crate::{SEND, to};

async fn every_tool() -> BTreeMap<String, Value> {
    World::new().await.client().await.tools().await
}

fn words(list: &Value) -> String {
    let words = list.as_array().into_iter().flatten().map(|word| word.as_str().unwrap());
    words.collect::<Vec<_>>().join(" ")
}

fn tools_named_in(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !(c.is_ascii_alphanumeric() || c == '_'));
    words.filter(|word| word.starts_with("band_"))
}

#[tokio::test]
async fn each_tool_matches_its_snapshot() {
    let tools = every_tool().await;
    for (name, tool) in &tools {
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true, sort_maps => true }, {
            insta::assert_json_snapshot!(name.as_str(), tool);
        });
    }
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/scenarios/snapshots");
    for file in fs::read_dir(folder).unwrap() {
        let file = file.unwrap().file_name().into_string().unwrap();
        assert!(tools.contains_key(file.split('.').next().unwrap()), "{file} has no tool");
    }
}

#[tokio::test]
async fn every_tool_has_a_title_of_its_own() {
    let tools = every_tool().await;
    let titles: BTreeSet<_> = tools.values().filter_map(|tool| tool["title"].as_str()).collect();
    assert_eq!(titles.len(), tools.len());
}

#[tokio::test]
async fn groups_and_scopes_are_opt_in_and_listing_asks_band_nothing() {
    let world = World::new().await;
    let names = async |catalogue| {
        let tools = world.server().offering(catalogue).connect().await.tools().await;
        tools.into_keys().collect::<Vec<_>>()
    };
    assert_eq!(
        names(Catalogue::standalone()).await.join(" "),
        "band_add_participant band_create_chatroom band_get_participants band_lookup_peers \
         band_no_reply band_remove_participant band_send_event band_send_message health_check"
    );
    let both = Catalogue::standalone().scopes([Scope::Agent, Scope::Human]);
    let of_the_python_server = both.groups([Group::Contacts, Group::Memory, Group::Tasks]);
    assert_eq!(names(of_the_python_server).await.len(), 54);
    assert_eq!(world.band.requests("*", ""), 0);
}

#[tokio::test]
async fn enums_hold_what_band_takes() {
    let tools = every_tool().await;
    let kinds = "iconic echoic haptic episodic semantic procedural";
    for (tool, argument, values) in [
        ("band_send_event", "message_type", "thought error task tool_call tool_result"),
        ("band_add_participant", "role", "owner admin member"),
        ("band_add_my_chat_participant", "role", "owner admin member"),
        ("band_list_my_peers", "peer_type", "User Agent"),
        ("band_respond_contact_request", "action", "approve reject cancel"),
        ("band_list_contact_requests", "sent_status", "pending approved rejected cancelled all"),
        ("band_store_memory", "system", "sensory working long_term"),
        ("band_store_memory", "type", kinds),
        ("band_store_memory", "segment", "user agent tool guideline"),
        ("band_store_memory", "scope", "agent subject organization"),
        ("band_list_memories", "scope", "agent subject organization all"),
        ("band_list_memories", "status", "active superseded archived all"),
        ("band_list_user_memories", "scope", "about_me organization room all"),
        ("band_list_user_memories", "memory_type", kinds),
        ("band_list_tasks", "state", "active cancelled superseded archived all"),
        ("band_update_task", "state", "active cancelled archived"),
        ("band_update_task", "status", "pending in_progress blocked in_review failed completed"),
        ("band_mark_message", "status", "processing processed failed"),
        ("band_send_room_file", "encoding", "text base64"),
    ] {
        let listed = &tools[tool]["inputSchema"]["properties"][argument]["enum"];
        assert_eq!(words(listed), values, "{tool}: {argument}");
    }
}

#[tokio::test]
async fn only_what_a_tool_cannot_do_without_is_required() {
    let tools = every_tool().await;
    for (tool, required) in [
        ("band_send_message", "chat_id content mentions"),
        ("band_send_event", "chat_id content message_type"),
        ("band_add_participant", "chat_id identifier"),
        ("band_lookup_peers", "chat_id"),
        ("band_create_chatroom", ""),
        ("band_no_reply", ""),
        ("band_remove_contact", ""),
        ("band_store_memory", "content scope segment system thought type"),
        ("band_update_task", "chat_id id"),
        ("band_set_board", "chat_id"),
        ("band_ask", "chat_id content mentions"),
        ("band_wait_for_messages", "chat_id"),
        ("band_check_inbox", ""),
        ("band_mark_message", "chat_id"),
        ("band_reply", "chat_id content message_id"),
        ("band_send_room_file", "chat_id content filename mentions"),
        ("band_send_my_chat_message", "chat_id content recipients"),
        ("band_register_my_agent", "description name"),
        ("health_check", ""),
    ] {
        let mut listed = tools[tool]["inputSchema"]["required"].clone();
        if let Value::Array(names) = &mut listed {
            names.sort_by_key(Value::to_string);
        }
        assert_eq!(words(&listed), required, "{tool}");
    }
}

#[tokio::test]
async fn annotations_agree_with_the_verb_in_each_name() {
    for (name, tool) in every_tool().await {
        let verb = name.split('_').nth(1).unwrap();
        let hints =
            ["readOnlyHint", "destructiveHint"].map(|hint| tool["annotations"][hint].as_bool());
        let expected = match verb {
            "list" | "get" | "lookup" | "search" | "read" | "wait" | "check" | "whoami"
            | "resolve" | "no" => [Some(true), None],
            // The user can restore what they archive; an agent cannot.
            "archive" => [Some(false), Some(!name.contains("user"))],
            "remove" | "delete" | "supersede" | "reject" | "cancel" => [Some(false), Some(true)],
            _ => [Some(false), Some(false)],
        };
        assert_eq!(hints, expected, "{name}");
        if matches!(verb, "send" | "ask" | "create" | "store" | "register") {
            assert_ne!(tool["annotations"]["idempotentHint"], true, "{name}");
        }
    }
}

#[tokio::test]
async fn every_tool_suits_every_provider() {
    fn assert_flat(node: &Value, place: &str) {
        assert!(node["type"].is_string() && node["type"] != "null", "{place}: {node}");
        for (keyword, value) in node.as_object().unwrap() {
            let banned = ["$ref", "$defs", "$schema", "anyOf", "oneOf", "allOf", "const", "format"];
            assert!(!banned.contains(&keyword.as_str()) && !value.is_null(), "{place}: {keyword}");
        }
        for (name, property) in node["properties"].as_object().into_iter().flatten() {
            assert!(property["description"].is_string(), "{place}.{name} has no description");
            assert_ne!(name, "room_id", "{place}");
            assert_flat(property, &format!("{place}.{name}"));
        }
        for name in words(&node["required"]).split_whitespace() {
            assert!(node["properties"][name].is_object(), "{place} requires {name}");
        }
        if node["type"] == "array" {
            assert_flat(&node["items"], place);
        }
    }

    let tools = every_tool().await;
    for (name, tool) in &tools {
        assert!(name.len() <= 52 && name.chars().all(|c| c.is_ascii_lowercase() || c == '_'));
        let description = tool["description"].as_str().unwrap();
        assert!((40..=1_024).contains(&description.len()), "{name}");
        assert!(tool["inputSchema"]["properties"].is_object(), "{name}");
        assert_flat(&tool["inputSchema"], name);
        for other in tools_named_in(&tool.to_string()) {
            assert!(tools.contains_key(other), "{name} speaks of {other}");
        }
    }
}

#[tokio::test]
async fn a_pinned_agent_is_asked_for_no_room_and_posts_to_its_own_whatever_it_asks_for() {
    let world = World::new().await;
    let payroll = world.room("Payroll");
    let client = world.server().pinned_to(&world.launch).connect().await;

    for (name, tool) in client.tools().await {
        let schema = &tool["inputSchema"];
        assert!(schema["properties"].get("chat_id").is_none(), "{name}");
        assert!(!words(&schema["required"]).contains("chat_id"), "{name}");
    }
    let overridden = client.in_room(&payroll).call(SEND, to("dana", "One")).await;
    assert_says!(overridden.notes(), "chat_id", "pinned");
    let by_alias = json!({"room_id": payroll.id(), "content": "Two", "recipients": "scout"});
    client.ok("band_send_my_chat_message", by_alias).await;

    assert_eq!(world.launch.transcript(), ["dana/scout: @dana One", "dana: @dana/scout Two"]);
    assert!(payroll.messages().is_empty());
}

#[tokio::test]
async fn instructions_name_only_tools_that_are_on_offer() {
    async fn instructions(client: Client) -> String {
        let (text, tools) = (client.server()["instructions"].to_string(), client.tools().await);
        for tool in tools_named_in(&text.replace("\\n", " ")) {
            assert!(tools.contains_key(tool), "{tool} is not on offer: {text}");
        }
        assert!(text.len() < 1_500, "{text}");
        text
    }

    let world = World::new().await;
    let all = instructions(world.client().await).await;
    assert_says!(all, "band_ask ", "band_send_room_file", "band_list_tasks", "band_ask_in_my_chat");
    assert!(!all.contains("fixed room"));

    let core = world.server().offering(Catalogue::standalone()).pinned_to(&world.launch);
    assert_says!(instructions(core.connect().await).await, "band_send_message", "fixed room");
    let human = world.server().offering(Catalogue::standalone().scopes([Scope::Human]));
    assert_says!(instructions(human.connect().await).await, "band_list_my_chats");
    let cannot_wait = world.server().hiding(&["band_wait_for_messages"]);
    assert!(!instructions(cannot_wait.connect().await).await.contains("band_ask "));
}
