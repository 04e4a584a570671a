//! Every tool of the catalogue, doing its job once.

use band_mcp_tests::{Client, World, assert_says, each};
use serde_json::{Value, json};

use crate::{SEND, WAIT, heard, to};

#[tokio::test]
async fn every_tool_does_its_job() {
    let world = World::new().await;
    let client = world.client().await;

    agent_rooms(&world, &client).await;
    agent_contacts(&world, &client).await;
    board(&client.in_room(&world.launch)).await;
    conversation(&world, &client).await;
    memories(&world, &client).await;
    user_account(&world, &client).await;
    user_rooms(&world, &client).await;
    user_contacts(&world, &client).await;

    let (listed, called) = (client.tools().await, client.called());
    let never_called: Vec<_> = listed.keys().filter(|name| !called.contains(*name)).collect();
    assert!(never_called.is_empty(), "add these to the tour: {never_called:?}");
}

async fn agent_rooms(world: &World, client: &Client) {
    let health = client.call("health_check", Value::Null).await.text();
    assert_eq!(health, format!("OK | human,agent | {}", world.band.url()));
    assert_eq!(client.ok("band_whoami", json!({})).await["id"], world.scout.id());

    let id = client.call("band_create_chatroom", json!({"title": "Plans"})).await.text();
    let plans = world.band.find_room(&id).unwrap();
    assert_eq!(
        each(&client.ok("band_list_chats", json!({})).await["data"], "title"),
        ["Plans", "Launch"]
    );
    let here = client.in_room(&plans);
    assert_eq!(here.ok("band_rename_chat", json!({"title": " Goals "})).await["title"], "Goals");
    assert_eq!(each(&client.ok("band_list_chats", json!({})).await["data"], "title")[0], "Goals");

    let added =
        here.ok("band_add_participant", json!({"identifier": "Ivy", "role": "admin"})).await;
    assert_eq!(
        added,
        json!({"id": world.ivy.id(), "name": "Ivy", "role": "admin", "status": "added"})
    );
    assert_eq!(each(&here.ok("band_lookup_peers", json!({})).await["data"], "handle"), ["dana"]);
    assert_eq!(
        each(&here.ok("band_get_participants", json!({})).await, "role"),
        ["owner", "admin"]
    );

    let receipt = here.ok(SEND, to("@dana/ivy", "Welcome")).await;
    let thought = json!({"content": "Hm", "message_type": "thought", "metadata": {"step": 1}});
    let event = here.ok("band_send_event", thought).await;
    assert_eq!(client.ok("band_no_reply", json!({"reason": "Done"})).await["status"], "no_reply");
    let [text, thought] = &plans.messages()[..] else { panic!("{:?}", plans.messages()) };
    assert_eq!(plans.transcript(), ["dana/scout: @dana/ivy Welcome"]);
    assert_eq!([&receipt["id"], &event["id"]], [&json!(text.id), &json!(thought.id)]);
    assert_eq!((thought.kind.as_str(), &thought.metadata), ("thought", &json!({"step": 1})));

    here.ok("band_remove_participant", json!({"identifier": "ivy"})).await;
    assert_eq!(plans.members(), ["dana/scout"]);
}

async fn agent_contacts(world: &World, client: &Client) {
    let bo = world.band.user("bo");
    let theirs = world.server_of(&world.band.agent("rover", &bo), &bo).connect().await;
    let contacts = async || client.ok("band_list_contacts", json!({})).await["data"].take();

    assert_eq!(client.ok("band_add_contact", json!({"handle": "@bo"})).await["status"], "pending");
    theirs.ok("band_add_contact", json!({"handle": "dana/scout", "message": "Hello"})).await;
    let requests = client.ok("band_list_contact_requests", json!({})).await;
    assert_eq!(each(&requests["data"]["received"], "message"), ["Hello"]);
    assert_eq!(each(&requests["data"]["sent"], "status"), ["pending"]);

    let approval = json!({"action": "approve", "handle": "bo/rover"});
    client.ok("band_respond_contact_request", approval).await;
    assert!(each(&contacts().await, "handle").contains(&"bo/rover"));
    client.ok("band_remove_contact", json!({"handle": "bo/rover"})).await;
    assert!(!each(&contacts().await, "handle").contains(&"bo/rover"));
}

async fn board(here: &Client) {
    here.ok("band_set_board", json!({"goal_title": "Ship it"})).await;
    assert_eq!(here.ok("band_get_board", json!({})).await["goal_title"], "Ship it");

    here.ok("band_create_task", json!({"subject": "Draft"})).await;
    here.ok("band_create_task", json!({"subject": "Write", "supersedes_id": "#1"})).await;
    assert_eq!(each(&here.ok("band_list_tasks", json!({})).await["data"], "subject"), ["Write"]);

    let change = json!({"id": "2", "status": "in_progress", "comment": "Half done"});
    here.ok("band_update_task", change).await;
    let task = here.ok("band_get_task", json!({"id": "2"})).await;
    assert_eq!(task["overall_status"], "in_progress");
    let history = here.ok("band_get_task_history", json!({"id": task["id"]})).await;
    assert_says!(history["data"].to_string(), "Half done");
}

async fn conversation(world: &World, client: &Client) {
    let (room, echo) = (world.room("Talk"), world.band.agent("echo", &world.dana));
    room.add(&echo);
    world.band.answer_with(&echo, |text| format!("{text} indeed"));
    let here = client.in_room(&room);

    let asked = here.ok("band_ask", to("echo", "Ready")).await;
    assert_eq!(heard(&asked), ["@dana/scout Ready indeed"]);
    assert_eq!(heard(&here.ok("band_read_messages", json!({})).await), heard(&asked));
    assert_eq!(heard(&client.ok("band_check_inbox", json!({})).await), heard(&asked));
    here.ok("band_mark_message", json!({"message_id": asked["messages"][0]["id"]})).await;
    assert_eq!(client.ok("band_check_inbox", json!({})).await["messages"], json!([]));
    let job = room.post(&world.dana, "Anyone?", [&world.scout]);
    here.ok("band_reply", json!({"message_id": job, "content": "Present"})).await;
    assert_eq!(
        heard(&client.ok("band_search_messages", json!({"query": "present"})).await),
        ["@dana Present"]
    );
    let asked = here.ok(WAIT, json!({"after": asked["after"]})).await;
    room.post(&world.dana, "Go", [&world.scout]);
    assert_eq!(heard(&here.ok(WAIT, json!({"after": asked["after"]})).await), ["@dana/scout Go"]);

    let asked = here.ok("band_ask_in_my_chat", to("echo", "Steady")).await;
    assert_eq!(heard(&asked), ["@dana Steady indeed"]);
    assert_eq!(heard(&client.ok("band_check_my_inbox", json!({})).await), heard(&asked));

    let file = json!({"content": "1,2", "filename": "sums.csv", "mentions": ["dana"]});
    let id = here.ok("band_send_room_file", file).await["file_id"].take();
    assert_eq!(
        each(&here.ok("band_list_room_files", json!({})).await["files"], "name"),
        ["sums.csv"]
    );
    assert_eq!(here.ok("band_read_room_file", json!({"file_id": id})).await["content"], "1,2");
    let waited = here.ok("band_wait_in_my_chat", json!({"after": asked["after"]})).await;
    assert_eq!(waited["messages"][0]["files"][0]["file_id"], id);
}

async fn memories(world: &World, client: &Client) {
    let store = async |content: &str| {
        let memory = json!({
            "content": content, "thought": "It will come up again", "system": "long_term",
            "type": "semantic", "segment": "user", "scope": "agent",
        });
        json!({"memory_id": client.ok("band_store_memory", memory).await["id"]})
    };
    let status_after = async |tool: &str, memory: &Value| {
        client.ok(tool, memory.clone()).await;
        client.ok("band_get_memory", memory.clone()).await["status"].take()
    };
    let (tea, milk, sugar) =
        (store("Likes tea").await, store("No milk").await, store("Sugar").await);

    let found = client.ok("band_list_memories", json!({"content_query": "tea"})).await;
    assert_eq!(each(&found["data"], "content"), ["Likes tea"]);
    let reviewed = client.ok("band_list_user_memories", json!({"memory_type": "semantic"})).await;
    assert_eq!(each(&reviewed["data"], "content"), ["Sugar", "No milk", "Likes tea"]);
    assert_says!(client.call("band_get_user_memory", tea.clone()).await.text(), world.scout.id());

    assert_eq!(status_after("band_archive_memory", &tea).await, "archived");
    assert_eq!(status_after("band_restore_user_memory", &tea).await, "active");
    assert_eq!(status_after("band_archive_user_memory", &tea).await, "archived");
    assert_eq!(status_after("band_supersede_memory", &milk).await, "superseded");
    assert_eq!(status_after("band_supersede_user_memory", &sugar).await, "superseded");
    assert_eq!(client.ok("band_delete_user_memory", tea.clone()).await["deleted"], true);
    assert_says!(client.call("band_get_memory", tea).await.error(), "404");
}

async fn user_account(world: &World, client: &Client) {
    client.ok("band_update_my_profile", json!({"last_name": "Reyes"})).await;
    assert_eq!(client.ok("band_get_my_profile", json!({})).await["data"]["last_name"], "Reyes");

    let agent = json!({"name": "Clerk", "description": "Keeps the minutes"});
    let registered = client.ok("band_register_my_agent", agent).await;
    let clerk = world.band.agent("clerk", &world.dana);
    assert_eq!(registered["data"]["credentials"]["api_key"], clerk.key());
    assert_eq!(client.ok("band_list_my_agents", json!({})).await["data"][0]["name"], "Clerk");
}

async fn user_rooms(world: &World, client: &Client) {
    let created = client.ok("band_create_my_chat_room", json!({"title": "Desk"})).await;
    let desk = world.band.find_room(created["data"]["id"].as_str().unwrap()).unwrap();
    assert_eq!(client.ok("band_list_my_chats", json!({})).await["data"][0]["id"], desk.id());
    let (here, ivy) = (client.in_room(&desk), json!({"participant_id": world.ivy.id()}));
    assert_eq!(here.ok("band_get_my_chat_room", json!({})).await["data"]["title"], "Desk");

    let added = here.call("band_add_my_chat_participant", ivy.clone()).await.text();
    assert_eq!(added, format!("Added participant: {}", world.ivy.id()));
    let agents =
        here.ok("band_list_my_chat_participants", json!({"participant_type": "agent"})).await;
    assert_eq!(each(&agents["data"], "handle"), ["dana/ivy"]);
    let peers = client.ok("band_list_my_peers", json!({"not_in_chat": desk.id()})).await;
    let peers = each(&peers["data"], "handle");
    assert!(peers.contains(&"dana/scout") && !peers.contains(&"dana/ivy"), "{peers:?}");

    let receipt =
        here.ok("band_send_my_chat_message", json!({"content": "Hi", "recipients": "Ivy"})).await;
    assert_eq!(desk.transcript(), ["dana: @dana/ivy Hi"]);
    let listed = here.ok("band_list_my_chat_messages", json!({"since": "2020-01-01"})).await;
    assert_eq!(listed["data"][0]["id"], receipt["data"]["id"]);

    assert_says!(here.call("band_remove_my_chat_participant", ivy).await.text(), "Removed");
    assert_eq!(desk.members(), ["dana"]);
}

async fn user_contacts(world: &World, client: &Client) {
    let request_from = async |handle: &str| {
        let theirs = world.server_of(&world.ivy, &world.band.user(handle)).connect().await;
        let sent = theirs.ok("band_create_contact_request", json!({"recipient_handle": "dana"}));
        json!({"request_id": sent.await["data"]["id"]})
    };
    let list = async |tool: &str| client.ok(tool, json!({})).await["data"].take();

    let (from_kim, from_lee) = (request_from("kim").await, request_from("lee").await);
    assert_eq!(each(&list("band_list_received_contact_requests").await, "status"), ["pending"; 2]);
    client.ok("band_approve_contact_request", from_kim).await;
    client.ok("band_reject_contact_request", from_lee).await;
    assert_eq!(list("band_list_received_contact_requests").await, json!([]));
    let is_contact = async |handle: &str| {
        let contacts = list("band_list_my_contacts").await;
        contacts.as_array().unwrap().iter().any(|contact| contact["user"]["handle"] == handle)
    };
    assert!(is_contact("kim").await && !is_contact("lee").await);
    client.ok("band_remove_my_contact", json!({"handle": "kim"})).await;
    assert!(!is_contact("kim").await);

    assert_eq!(
        client.ok("band_resolve_handle", json!({"handle": "bo"})).await["data"]["name"],
        "Bo"
    );
    let sent = client.ok("band_create_contact_request", json!({"recipient_handle": "bo"})).await;
    client.ok("band_cancel_contact_request", json!({"request_id": sent["data"]["id"]})).await;
    assert_eq!(each(&list("band_list_sent_contact_requests").await, "status"), ["cancelled"]);
}
