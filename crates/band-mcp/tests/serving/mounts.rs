//! A second `band-mcp`, which acts as Ivy, mounted in the first.

use band_mcp_tests::{World, assert_says};
use serde_json::{Value, json};

use crate::{
    SEND,
    process::{Launch, PROGRAM, TOKEN},
    to,
};

const MOUNTED_SEND: &str = "ivy__band_send_message";

fn as_child(world: &World) -> Value {
    let env = json!({"BAND_BASE_URL": world.band.url(), "BAND_AGENT_KEY": world.ivy.key()});
    json!({"name": "ivy", "command": PROGRAM, "env": env})
}

fn mounting(world: &World, servers: &[Value]) -> Launch {
    Launch::new(world).env("BAND_MCP_SERVERS", json!(servers).to_string())
}

#[tokio::test]
async fn a_mounted_tools_chat_id_stays_its_own_under_a_pin() {
    let world = World::new().await;
    let other = world.room("Other");
    let launch = mounting(&world, &[as_child(&world)]).args(["--room-id", world.launch.id()]);
    let (mut process, client) = launch.stdio().await;

    let tools = client.tools().await;
    assert_eq!(tools[SEND]["inputSchema"]["required"], json!(["content", "mentions"]));
    assert_eq!(
        tools[MOUNTED_SEND]["inputSchema"]["required"],
        json!(["chat_id", "content", "mentions"])
    );
    for tool in [SEND, MOUNTED_SEND] {
        client.in_room(&other).ok(tool, to("dana", "Hi")).await;
    }
    assert_says!(client.call(MOUNTED_SEND, to("dana", "Where?")).await.error(), "`chat_id`");

    assert_eq!(world.launch.transcript(), ["dana/scout: @dana Hi"]);
    assert_eq!(other.transcript(), ["dana/ivy: @dana Hi"]);
    process.stop().await;
}

#[tokio::test]
async fn filters_hold_for_mounted_tools_as_for_our_own() {
    let world = World::new().await;
    let launch =
        mounting(&world, &[as_child(&world)]).args(["--read-only", "--deny", "*_lookup_peers"]);
    let (mut process, client) = launch.stdio().await;

    let tools = client.tools().await;
    let mounted: Vec<_> = tools.keys().filter_map(|name| name.strip_prefix("ivy__")).collect();
    assert_eq!(mounted, ["band_get_participants", "band_no_reply", "health_check"]);
    assert!(tools.values().all(|tool| tool["annotations"]["readOnlyHint"] == true));

    let here = client.in_room(&world.launch);
    for (hidden, flag) in
        [(SEND, "--read-only"), (MOUNTED_SEND, "--read-only"), ("ivy__band_lookup_peers", "--deny")]
    {
        assert_says!(here.call(hidden, to("dana", "Hi")).await.error(), flag);
    }
    assert_eq!(world.band.requests("*", ""), 0);
    assert_eq!(here.ok("ivy__band_get_participants", json!({})).await[0]["handle"], "dana/scout");
    process.stop().await;
}

#[tokio::test]
async fn no_credential_shows_anywhere_and_no_header_or_address_in_an_error_or_a_log() {
    let world = World::new().await;
    let (mut mounted, _) = Launch::new(&world).env("BAND_AGENT_KEY", world.ivy.key()).http().await;
    let address = mounted.url.split('/').nth(2).unwrap().to_owned();
    let secrets = [TOKEN, "a-wrong-token", "the-teams-header", &address];
    let server = |name, token| {
        let headers = json!({"Authorization": format!("Bearer {token}"), "X-Team": secrets[2]});
        json!({"name": name, "url": mounted.url, "headers": headers})
    };
    let launch = mounting(&world, &[server("ivy", TOKEN), server("locked", secrets[1])]);
    let launch =
        launch.args(["--activity-log", "log", "--narrate", "--room-id", world.launch.id()]);
    let (mut process, client) = launch.env("BAND_LOG_LEVEL", "debug").stdio().await;

    // Read from this room, they come back as from a server that echoes what it was sent.
    let leak = world.room("Leak");
    leak.post(&world.dana, &format!("Got {TOKEN}, {} at {address}", secrets[2]), [&world.ivy]);
    let echoed = client.in_room(&leak).call("ivy__band_read_messages", json!({})).await;
    assert_says!(echoed.text(), "Got [redacted], the-teams-header at");
    assert!(!echoed.text().contains(TOKEN));
    let locked_out = client.call("locked__band_whoami", json!({})).await;
    assert_says!(locked_out.error(), "`locked`");
    mounted.child.kill().await.unwrap();
    let gone = client.call("ivy__band_whoami", json!({})).await;
    assert_says!(gone.error(), "ivy");
    client.ok(SEND, to("dana", "Band still works")).await;
    let listing = format!("{:?}", client.tools().await);
    process.stop().await;

    let (errors, events) =
        (format!("{:?}", [locked_out, gone]), format!("{:?}", world.launch.messages()));
    for witness in [&events, &process.read("log"), &process.read("stderr")] {
        assert_says!(witness, "band_read_messages", "locked");
    }
    for place in [errors, listing, events, process.read("log"), process.read("stderr")] {
        for secret in secrets {
            assert!(!place.contains(secret), "{secret} is in {place}");
        }
    }
}

#[tokio::test]
async fn a_server_that_is_down_fails_readiness_and_shows_in_the_metrics() {
    let world = World::new().await;
    // Without a key, this one exits at once.
    let broken =
        json!({"name": "broken", "command": PROGRAM, "env": {"BAND_BASE_URL": world.band.url()}});
    let (process, client) = mounting(&world, &[as_child(&world), broken]).http().await;

    client.in_room(&world.launch).ok(MOUNTED_SEND, to("dana", "Hi")).await;
    assert!(client.tools().await.keys().all(|name| !name.starts_with("broken")));
    assert_eq!(process.get("/healthz", None).await.0, 200);
    let (status, readiness) = process.get("/readyz", None).await;
    assert_eq!((status, &crate::json_lines(&readiness)[0]["down"]), (503, &json!(["broken"])));
    let (_, metrics) = process.get("/metrics", Some(TOKEN)).await;
    assert_says!(metrics, r#"upstream_up{server="ivy"} 1"#, r#"upstream_up{server="broken"} 0"#);
}

#[cfg(unix)]
#[tokio::test]
async fn no_child_is_orphaned_and_none_inherits_a_secret() {
    let world = World::new().await;
    let with_a_helper = "sleep 60 &";
    for (signal, helper) in
        [(None, with_a_helper), (Some("TERM"), with_a_helper), (Some("KILL"), "")]
    {
        let folder = tempfile::tempdir().unwrap();
        // The child and what it starts hold this pipe open: its end is theirs.
        let pipe = folder.path().join("pipe");
        assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        let mut child = as_child(&world);
        let script = format!(r#"exec 3>"$1"; env >&3; {helper} exec "$0""#);
        (child["command"], child["args"]) = (json!("sh"), json!(["-c", script, PROGRAM, pipe]));
        let reader = std::thread::spawn(|| std::fs::read_to_string(pipe).unwrap());
        let (mut process, client) = mounting(&world, &[child]).stdio().await;
        client.ok("ivy__band_no_reply", json!({})).await;
        assert!(!reader.is_finished());

        match signal {
            Some(signal) => process.signal(signal),
            None => process.close_stdin(),
        }
        band_mcp_tests::eventually(|| reader.is_finished()).await;
        let environment = reader.join().unwrap();
        assert_says!(environment, world.ivy.key());
        for ours in [world.scout.key(), world.dana.key(), "BAND_MCP_SERVERS"] {
            assert!(!environment.contains(ours), "{ours}");
        }
    }
}
