//! `band-mcp embed`, with the test as its adapter.

use std::process::Stdio;

use band_mcp_tests::{Client, PATIENCE, assert_says, http};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdout, Command},
    time::timeout,
};

struct Adapter {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Adapter {
    fn spawn() -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_band-mcp"));
        Self::spawn_by(command.arg("embed"))
    }

    fn spawn_by(command: &mut Command) -> Self {
        command.env("BAND_BASE_URL", "http://127.0.0.1:9").kill_on_drop(true);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { lines: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    /// Starts a server with `settings` and the tool `note`, and connects to the room `lobby`.
    async fn in_lobby(mut settings: Value) -> (Self, Client) {
        let mut adapter = Self::spawn();
        settings["protocol"] = 1.into();
        settings["tools"] = json!([note()]);
        adapter.ok("start", settings).await;
        let client = connect(&adapter.ok("open_room", json!({"room": "lobby"})).await).await;
        (adapter, client)
    }

    async fn write(&mut self, line: &str) {
        let stdin = self.child.stdin.as_mut().unwrap();
        stdin.write_all(format!("{line}\n").as_bytes()).await.unwrap();
    }

    async fn next(&mut self) -> Value {
        let line = timeout(PATIENCE, self.lines.next_line()).await.unwrap().unwrap();
        serde_json::from_str(&line.unwrap()).unwrap()
    }

    async fn ask(&mut self, method: &str, params: Value) -> Value {
        let request = json!({"jsonrpc": "2.0", "id": "mine", "method": method, "params": params});
        self.write(&request.to_string()).await;
        let response = self.next().await;
        assert_eq!(response["id"], "mine", "{response}");
        response
    }

    async fn ok(&mut self, method: &str, params: Value) -> Value {
        let response = self.ask(method, params).await;
        response.get("result").unwrap_or_else(|| panic!("{response}")).clone()
    }

    async fn answer(&mut self, call: &Value, text: &str) {
        let result = json!({"content": [{"type": "text", "text": text}]});
        self.write(&json!({"jsonrpc": "2.0", "id": call["id"], "result": result}).to_string())
            .await;
    }

    async fn ends_well(mut self) {
        let _stays_open = self.child.stdin.take();
        assert!(timeout(PATIENCE, self.child.wait()).await.unwrap().unwrap().success());
    }
}

fn note() -> Value {
    let properties = json!({"text": {"type": "string"}, "stars": {"type": "integer"}});
    json!({
        "name": "note", "description": "Keep a note.", "effect": "writes", "ordered": true,
        "input_schema": {"type": "object", "properties": properties},
    })
}

async fn connect(endpoint: &Value) -> Client {
    Client::over_http(endpoint["url"].as_str().unwrap(), endpoint["token"].as_str()).await
}

async fn status(url: &str) -> u16 {
    http().get(url).send().await.unwrap().status().as_u16()
}

#[tokio::test]
async fn band_s_tools_work_in_a_sandbox_of_the_same_process() {
    let mut adapter = Adapter::spawn();
    let band = adapter.ok("start_sandbox", Value::Null).await;
    let settings = json!({
        "protocol": 1, "agent_key": band["agent_key"], "base_url": band["url"], "user_key": null,
        "groups": [" Inbox"], "deny": ["Band_*_participant"],
    });
    let shared = connect(&adapter.ok("start", settings).await["endpoint"]).await;
    let tools = shared.tools().await;
    assert!(tools.contains_key("band_ask") && !tools.contains_key("band_add_participant"));

    let lobby = adapter.ok("open_room", json!({"room": "lobby"})).await;
    assert_eq!(lobby["configs"]["claude"]["mcpServers"]["band"]["url"], lobby["url"]);
    let question = json!({"content": "Hello", "mentions": ["echo"]});
    assert_says!(connect(&lobby).await.call("band_ask", question).await.text(), "You said: Hello");

    for was_open in [true, false] {
        assert_eq!(adapter.ok("close_room", json!({"room": "lobby"})).await["was_open"], was_open);
    }
    adapter.ok("stop", Value::Null).await;
    adapter.ends_well().await;
}

#[tokio::test]
async fn a_call_comes_coerced_and_with_its_room_and_its_activity_is_told() {
    let (mut adapter, client) = Adapter::in_lobby(json!({"activity": true})).await;
    let text = "é\u{2028}🦀".repeat(100_000);
    let pending = client.begin("note", json!({"text": text, "stars": "3"})).await;
    let mut messages = [adapter.next().await, adapter.next().await];
    messages.sort_by_key(|message| message["method"] == "call");
    let [used, call] = messages;
    let arguments = json!({"text": text, "stars": 3});
    assert_eq!(call["params"], json!({"tool": "note", "room": "lobby", "arguments": arguments}));
    assert_eq!(used["params"]["block"]["name"], "note");

    adapter.answer(&call, &text).await;
    assert_eq!(pending.answer().await.text(), text);
    let ended = adapter.next().await;
    assert_eq!(ended["params"]["room"], "lobby");
    assert_eq!(ended["params"]["block"]["tool_use_id"], used["params"]["block"]["id"]);
}

#[tokio::test]
async fn a_result_reaches_the_client_whole() {
    let (mut adapter, client) = Adapter::in_lobby(json!({})).await;
    let result = json!({
        "content": [
            {"type": "text", "text": "A chart", "annotations": {"audience": ["user"]}},
            {"type": "image", "data": "AAAA", "mimeType": "image/png"},
        ],
        "structuredContent": {"points": 2},
        "_meta": {"example.com/trace": "7"},
    });
    let pending = client.begin("note", json!({})).await;
    let id = adapter.next().await["id"].take();
    adapter.write(&json!({"id": id, "result": result}).to_string()).await;
    let answer = pending.answer().await.0;
    assert_eq!(answer["content"], result["content"]);
    assert_eq!(answer["structuredContent"], result["structuredContent"]);
    assert_eq!(answer["_meta"]["example.com/trace"], "7");
}

#[tokio::test]
async fn an_error_or_a_malformed_result_fails_the_call() {
    let (mut adapter, client) = Adapter::in_lobby(json!({})).await;
    for (response, expected) in [
        (
            r#""error": {"code": 1, "message": "No \ud800 for band_a_12345678."}"#,
            "No \u{fffd} for band_a_….",
        ),
        (
            r#""result": {"isError": true, "content": [{"type": "text", "text": "No band_a_12345678."}]}"#,
            "No band_a_….",
        ),
        (r#""result": {"isError": true, "content": []}"#, "The tool failed."),
        (r#""result": "Kept""#, "without `content`"),
        (
            r#""result": {"isError": true, "content": [], "structuredContent": {"n": 1}}"#,
            r#"{"n":1}"#,
        ),
        (r#""result": {"content": [{"type": "image", "data": "AAAA"}]}"#, "text in `mimeType`"),
        (
            r#""result": {"content": [{"type": "resource", "resource": {"blob": "AAAA"}}]}"#,
            "text in `resource/uri`",
        ),
    ] {
        let pending = client.begin("note", json!({})).await;
        let id = adapter.next().await["id"].take();
        adapter.write(&format!(r#"{{"id": {id}, {response}}}"#)).await;
        let answer = pending.answer().await;
        assert!(answer.is_error());
        assert_says!(answer.0["content"][0]["text"].as_str().unwrap(), expected);
    }
}

#[tokio::test]
async fn a_call_past_its_deadline_is_cancelled_and_its_late_answer_ignored() {
    let (mut adapter, client) = Adapter::in_lobby(json!({"timeout_seconds": 1})).await;
    let pending = client.begin("note", json!({})).await;
    let (call, cancel) = (adapter.next().await, adapter.next().await);
    assert_eq!(cancel, json!({"jsonrpc": "2.0", "method": "cancel", "params": {"id": call["id"]}}));
    assert_says!(pending.answer().await.error(), "within 1 s", "may have taken effect");
    adapter.answer(&call, "Late").await;
    adapter.ok("open_room", json!({"room": "next"})).await;
}

#[tokio::test]
async fn a_call_in_flight_is_answered_after_stop_and_fails_at_the_end_of_stdin() {
    let (mut adapter, client) = Adapter::in_lobby(json!({})).await;
    let pending = client.begin("note", json!({})).await;
    let call = adapter.next().await;
    adapter.ok("stop", Value::Null).await;
    adapter.answer(&call, "Kept").await;
    assert_eq!(pending.answer().await.text(), "Kept");
    adapter.ends_well().await;

    let (mut adapter, client) = Adapter::in_lobby(json!({})).await;
    let pending = client.begin("note", json!({})).await;
    adapter.next().await;
    adapter.child.stdin.take();
    assert_says!(pending.answer().await.error(), "The adapter has ended");
    adapter.ends_well().await;
}

#[tokio::test]
async fn bad_requests_are_refused_by_name_and_the_next_one_works() {
    let mut adapter = Adapter::spawn();
    for (line, code) in [("{", -32700), ("[]", -32600), ("\u{feff}{\"id\": 1}\r\n", -32600)] {
        adapter.write(line).await;
        assert_eq!(adapter.next().await["error"]["code"], code, "{line}");
    }
    assert_eq!(adapter.ask("dance", Value::Null).await["error"]["code"], -32601);
    assert_eq!(adapter.ask("open_room", json!({"room": "a"})).await["error"]["code"], -32000);

    let mut with_room = note();
    with_room["input_schema"]["properties"]["chat_id"] = json!({"type": "string"});
    for (mut settings, expected) in [
        (json!({"protocol": 2, "novel": true}), "`protocol` must be 1"),
        (json!({"alow": []}), "unknown field `alow`"),
        (json!({"groups": "band_a_12345678"}), "groups: invalid type: string \"band_a_…\""),
        (json!({"groups": ["inbox"]}), "need an agent's or a user's key"),
        (json!({"agent_key": "k", "groups": ["in"]}), "choose from contacts, memory"),
        (json!({"agent_key": " "}), "key cannot be used"),
        (json!({"agent_key": "k", "base_url": "band"}), "base URL"),
        (json!({"timeout_seconds": 0}), "above 0"),
        (json!({"ports": []}), "no port"),
        (json!({"tools": [note(), note()]}), "two tools are named"),
        (json!({"tools": [with_room]}), "comes with its room"),
    ] {
        settings.as_object_mut().unwrap().entry("protocol").or_insert(1.into());
        let error = adapter.ask("start", settings).await["error"].take();
        assert_eq!(error["code"], -32602, "{error}");
        assert_says!(error["message"].as_str().unwrap(), expected);
    }
    adapter.ok("start", json!({"protocol": 1})).await;
    assert_eq!(adapter.ask("start", json!({"protocol": 1})).await["error"]["code"], -32000);
}

#[tokio::test]
async fn ranges_of_ports_are_tried_in_turn_and_a_roomless_tool_asks_for_no_room() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = (taken.local_addr().unwrap().port(), taken);
    let mut roomless = note();
    roomless["roomless"] = true.into();
    let mut adapter = Adapter::spawn();
    let settings =
        json!({"protocol": 1, "ports": [[taken.0, taken.0], [0, 0]], "tools": [roomless]});
    let started = adapter.ok("start", settings).await;
    assert_ne!(started["port"], taken.0);

    let client = connect(&started["endpoint"]).await;
    let _pending = client.begin("note", json!({})).await;
    assert_eq!(adapter.next().await["params"]["room"], Value::Null);
}

#[tokio::test]
async fn a_token_in_a_url_opens_its_own_endpoint_alone() {
    let mut adapter = Adapter::spawn();
    let settings = json!({"protocol": 1, "tokens_in_urls": true, "tools": [note()]});
    let started = adapter.ok("start", settings).await;
    let room = adapter.ok("open_room", json!({"room": "a"})).await;
    let (url, token) = (room["sse_url"].as_str().unwrap(), room["token"].as_str().unwrap());
    assert_eq!(status(url).await, 200);
    assert_eq!(adapter.ok("open_room", json!({"room": " a\n"})).await["token"], token);
    assert_eq!(status(started["endpoint"]["sse_url"].as_str().unwrap()).await, 200);
    for wrong in [
        url.replace("/rooms/a/", "/rooms/b/"),
        url.replace("/rooms/a/", "/"),
        url.replace(&format!("/token/{token}"), ""),
        url.replace(token, started["endpoint"]["token"].as_str().unwrap()),
    ] {
        let response = http().get(&wrong).send().await.unwrap();
        assert_eq!(response.status(), 401, "{wrong}");
        assert_says!(response.text().await.unwrap(), "This URL lacks its secret");
    }
    assert_eq!(adapter.ok("close_room", json!({"room": "b"})).await["was_open"], false);

    let client = Client::over_http(room["url"].as_str().unwrap(), None).await;
    let _pending = client.begin("note", json!({"chat_id": "b"})).await;
    assert_eq!(adapter.next().await["params"]["room"], "a");
}

#[cfg(unix)]
#[tokio::test]
async fn of_the_signals_only_sigterm_ends_it() {
    let (mut adapter, _client) = Adapter::in_lobby(json!({})).await;
    let id = adapter.child.id().unwrap();
    let signal = async |name: &str| {
        let mut kill = Command::new("sh");
        assert!(
            kill.arg("-c").arg(format!("kill -s {name} {id}")).status().await.unwrap().success()
        );
    };
    for name in ["INT", "HUP"] {
        signal(name).await;
        adapter.ok("open_room", json!({"room": name})).await;
    }
    signal("TERM").await;
    adapter.ends_well().await;
}

#[cfg(unix)]
#[tokio::test]
async fn it_ends_with_its_parent_though_stdin_stays_open() {
    let script = r#"exec 3<&0; "$0" embed <&3 & wait"#;
    let mut adapter =
        Adapter::spawn_by(Command::new("sh").args(["-c", script, env!("CARGO_BIN_EXE_band-mcp")]));
    adapter.ok("start", json!({"protocol": 1})).await;
    let _stays_open = adapter.child.stdin.take();
    adapter.child.kill().await.unwrap();
    assert_eq!(timeout(PATIENCE, adapter.lines.next_line()).await.unwrap().unwrap(), None);
}

#[tokio::test]
async fn a_flag_is_refused_rather_than_ignored() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_band-mcp"));
    let output = command.args(["--read-only", "embed"]).output().await.unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert_says!(String::from_utf8_lossy(&output.stderr), "takes no --read-only");
}
