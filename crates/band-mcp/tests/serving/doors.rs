//! One suite for both front doors, so that they cannot drift apart.

use std::{any::Any, time::Duration};

use band_mcp_engine::{EmbeddedResolver, Engine};
use band_mcp_local_server::{Endpoint, LocalServer};
use band_mcp_sandbox::Fault;
use band_mcp_tests::{Client, World, assert_says, each, eventually};
use band_mcp_tools::{Catalogue, Group, Scope};
use serde_json::{Value, json};

use crate::{SEND, WAIT, process::Launch, to};

#[derive(Clone, Copy)]
enum FrontDoor {
    Command,
    Embedded,
}

/// A front door with every tool, on HTTP.
struct Open {
    world: World,
    client: Client,
    _server: Box<dyn Any>,
}

impl FrontDoor {
    /// The endpoint for all rooms, with a client whose calls name Launch.
    async fn shared(self) -> Open {
        let mut open = self.open(false).await;
        open.client = open.client.in_room(&open.world.launch);
        open
    }

    /// Launch's own endpoint.
    async fn pinned(self) -> Open {
        self.open(true).await
    }

    async fn open(self, pinned: bool) -> Open {
        let world = World::new().await;
        let pin = pinned.then(|| world.launch.id());
        let (server, client): (Box<dyn Any>, _) = match self {
            Self::Command => {
                let launch = Launch::new(&world).env("BAND_MCP_ROOM_ID", pin.unwrap_or_default());
                let (process, client) = launch.http().await;
                (Box::new(process), client)
            }
            Self::Embedded => {
                let server = embed(&world).await;
                let own = |room: &str| server.open_room(&room.parse().unwrap());
                let client = connect(&pin.map_or_else(|| server.endpoint(), own)).await;
                (Box::new(server), client)
            }
        };
        Open { world, client, _server: server }
    }
}

/// An adapter that works in Launch alone.
async fn embed(world: &World) -> LocalServer {
    let id = world.launch.id().parse().unwrap();
    let launch = world.platform().room(&id);
    let rooms = EmbeddedResolver::new(move |room| (*room == id).then(|| launch.clone()));
    let catalogue = Catalogue::embedded().scopes(Scope::ALL.to_vec()).groups(Group::ALL.to_vec());
    let engine = Engine::builder("band", rooms).tools(catalogue.tools());
    let engine = engine.instructions(band_mcp_tools::instructions).build().unwrap();
    LocalServer::start(&engine).await.unwrap()
}

async fn connect(endpoint: &Endpoint) -> Client {
    Client::over_http(endpoint.url(), endpoint.token()).await
}

macro_rules! at_both_doors {
    ($($scenario:ident),+ $(,)?) => {$(
        mod $scenario {
            #[tokio::test]
            async fn command() {
                super::$scenario(super::FrontDoor::Command).await;
            }

            #[tokio::test]
            async fn embedded() {
                super::$scenario(super::FrontDoor::Embedded).await;
            }
        }
    )+};
}

at_both_doors!(
    an_agent_brings_in_a_peer_and_gets_an_answer,
    a_pin_hides_the_room_and_overrides_it,
    loose_arguments_are_taken_and_bad_ones_named,
    nothing_is_posted_twice,
    a_wait_reports_progress_and_hears_of_a_file,
    a_send_is_one_request,
);

async fn an_agent_brings_in_a_peer_and_gets_an_answer(door: FrontDoor) {
    let Open { world, client, .. } = &door.shared().await;
    world.band.answer_with(&world.band.agent("critic", &world.dana), |_| "Too long".into());

    client.ok("band_add_participant", json!({"identifier": "Critic"})).await;
    let asked = client.ok("band_ask", to("critic", "Thoughts?")).await;
    client.ok("band_mark_message", json!({"message_id": asked["messages"][0]["id"]})).await;

    assert_eq!(each(&asked["messages"], "content"), ["@dana/scout Too long"]);
    assert_eq!(client.ok("band_check_inbox", json!({})).await["messages"], json!([]));
    let expected = ["dana/scout: @dana/critic Thoughts?", "dana/critic: @dana/scout Too long"];
    assert_eq!(world.launch.transcript(), expected);
}

async fn a_pin_hides_the_room_and_overrides_it(door: FrontDoor) {
    let Open { world, client, .. } = &door.pinned().await;
    let payroll = world.room("Payroll");
    payroll.post(&world.dana, "Private", [&world.scout]);

    for (name, tool) in client.tools().await {
        assert!(!asks_for_a_room(&tool), "{name}");
    }
    assert_says!(client.server()["instructions"].to_string(), "one fixed room");
    let astray = client.in_room(&payroll);
    assert_says!(astray.call(SEND, to("dana", "Shipped")).await.notes(), "pinned");
    for tool in ["band_read_messages", "band_check_inbox"] {
        assert_eq!(astray.ok(tool, json!({})).await["messages"], json!([]));
    }
    assert_eq!(world.launch.transcript(), ["dana/scout: @dana Shipped"]);
    assert_eq!(world.band.requests("*", payroll.id()), 0);
}

async fn loose_arguments_are_taken_and_bad_ones_named(door: FrontDoor) {
    let Open { world, client, .. } = &door.open(false).await;
    let loose =
        json!({"room_id": world.launch.id(), "content": "42", "mentions": "IVY", "mood": 1});

    assert_says!(client.call(SEND, loose).await.notes(), "mood");
    assert_says!(client.call(SEND, to("ivy", "Hi")).await.error(), "`chat_id`");
    let here = client.in_room(&world.launch);
    assert_says!(
        here.call(SEND, to("bo", "Hi")).await.error(),
        "You can mention: @dana, @dana/ivy"
    );
    assert_says!(here.call("band_send_mesage", json!({})).await.error(), SEND);
    assert_eq!(world.launch.transcript(), ["dana/scout: @dana/ivy 42"]);
}

async fn nothing_is_posted_twice(door: FrontDoor) {
    let Open { world, client, .. } = &door.shared().await;
    for fault in [Fault::throttle(None), Fault::hang_up_after_storing()] {
        world.band.inject(fault.on("POST", "").times(1));
    }
    assert_says!(client.call(SEND, to("dana", "One")).await.error(), "may have");

    world.band.inject(Fault::delay(Duration::from_secs(1)).on("POST", ""));
    let (first, twin) =
        tokio::join!(client.ok(SEND, to("dana", "Two")), client.ok(SEND, to("dana", "Two")));
    assert_eq!(first, twin);
    assert_eq!(world.launch.transcript(), ["dana/scout: @dana One", "dana/scout: @dana Two"]);
}

async fn a_wait_reports_progress_and_hears_of_a_file(door: FrontDoor) {
    let Open { world, client, .. } = &door.shared().await;
    let after = client.ok("band_read_messages", json!({})).await["after"].take();
    let wait = client.begin(WAIT, json!({"after": after})).await;
    eventually(|| !client.progress().is_empty()).await;

    world.launch.share_file(&world.ivy, "plan.txt", b"a\r\nb".into(), [&world.scout]);
    let id = wait.answer().await.json()["messages"][0]["files"][0]["file_id"].take();
    assert_eq!(client.ok("band_read_room_file", json!({"file_id": id})).await["content"], "a\r\nb");
}

async fn a_send_is_one_request(door: FrontDoor) {
    let Open { world, client, .. } = &door.shared().await;
    client.tools().await;
    for text in ["One", "Two", "Three"] {
        client.ok(SEND, to("@dana", text)).await;
    }
    assert_eq!((world.roster_reads(), world.band.requests("*", "")), (1, 4));
}

#[tokio::test]
async fn the_doors_list_the_same_tools_but_for_what_an_adapter_does_itself() {
    let mut command = FrontDoor::Command.pinned().await.client.tools().await;
    let mut embedded = FrontDoor::Embedded.pinned().await.client.tools().await;

    assert!(command.remove("health_check").is_some());
    let kinds = [&mut command, &mut embedded].map(|tools| {
        let event = tools.get_mut("band_send_event").unwrap();
        event["inputSchema"]["properties"]["message_type"]["enum"].take()
    });
    assert_eq!(kinds[0], json!(["thought", "error", "task", "tool_call", "tool_result"]));
    assert_eq!(kinds[1], json!(["thought", "error", "task"]));
    assert_eq!(command, embedded);
}

#[tokio::test]
async fn the_command_asks_for_a_room_where_one_is_needed_and_the_embedded_server_always() {
    let command = FrontDoor::Command.shared().await.client.tools().await;
    assert!(asks_for_a_room(&command[SEND]) && !asks_for_a_room(&command["band_create_chatroom"]));

    let Open { world, client, .. } = &FrontDoor::Embedded.open(false).await;
    let foreign = client.in_room(&world.room("Not the adapter's"));
    for (name, tool) in client.tools().await {
        assert!(asks_for_a_room(&tool), "{name}");
        assert_says!(client.call(&name, json!({})).await.error(), "`chat_id`");
    }
    assert_says!(foreign.call(SEND, to("dana", "Hi")).await.error(), "has no room");
    let report = json!({"content": "{}", "message_type": "tool_call"});
    assert_says!(
        client.in_room(&world.launch).call("band_send_event", report).await.error(),
        "thought"
    );
    assert_eq!(world.band.requests("*", ""), 0);
}

/// Whether `chat_id` is listed. It is never optional.
fn asks_for_a_room(tool: &Value) -> bool {
    let schema = &tool["inputSchema"];
    let listed = schema["properties"].get("chat_id").is_some();
    assert_eq!(listed, schema["required"][0] == "chat_id", "{tool}");
    listed
}
