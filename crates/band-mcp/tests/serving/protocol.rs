//! The corners of the protocol that a client library keeps out of reach.

use band_mcp_tests::{PATIENCE, World};
use serde_json::{Value, json};
use tokio::{io::AsyncWriteExt, time::timeout};

use crate::{
    json_lines,
    process::{Launch, PROGRAM, TOKEN},
};

fn request(method: &str, params: &Value) -> Value {
    json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params})
}

fn hello() -> Value {
    let client = json!({"name": "test", "version": "1"});
    request(
        "initialize",
        &json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}),
    )
}

async fn answers_on_stdio(launch: Launch, messages: &[Value]) -> Vec<Value> {
    let mut process = launch.spawn();
    let mut stdin = process.child.stdin.take().unwrap();
    for message in messages {
        stdin.write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }
    drop(stdin);
    let mut stdout = Vec::new();
    let read = tokio::io::copy(process.child.stdout.as_mut().unwrap(), &mut stdout);
    timeout(PATIENCE, read).await.unwrap().unwrap();
    json_lines(str::from_utf8(&stdout).unwrap())
}

#[tokio::test]
async fn changes_are_promised_only_to_a_client_that_they_can_reach() {
    let world = World::new().await;
    let servers = json!({"twin": {"command": PROGRAM, "args": ["--sandbox"]}}).to_string();
    let launch = || Launch::new(&world).env("BAND_MCP_SERVERS", &servers);
    let promise = |answer: &Value| answer["result"]["capabilities"]["tools"]["listChanged"].clone();
    assert_eq!(promise(&answers_on_stdio(launch(), &[hello()]).await[0]), true);

    let (process, _client) = launch().http().await;
    let post = || band_mcp_tests::http().post(&process.url).bearer_auth(TOKEN);
    assert_eq!(promise(&post().json(&hello()).send().await.unwrap().json().await.unwrap()), false);

    let meta = json!({"_meta": {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    }});
    let discover =
        post().header("MCP-Protocol-Version", "2026-07-28").header("Mcp-Method", "server/discover");
    let answer = discover.json(&request("server/discover", &meta)).send().await.unwrap();
    assert_eq!(promise(&answer.json().await.unwrap()), true);
}

#[tokio::test]
async fn a_notification_gets_no_answer_however_bad_it_is() {
    let notify =
        |params| json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params});
    let bad = [json!(5), json!([]), json!({"_meta": 3}), json!(vec![0; 200_001])].map(notify);
    let messages = [&bad[..], &[hello()], &bad, &[request("ping", &json!({}))]].concat();

    let answers = answers_on_stdio(Launch::new(&World::new().await), &messages).await;
    assert_eq!(answers.iter().map(|it| &it["id"]).collect::<Vec<_>>(), ["initialize", "ping"]);
}

#[tokio::test]
async fn a_cursor_that_is_not_ours_is_refused() {
    let world = World::new().await;
    let lists = ["tools/list", "prompts/list", "resources/list", "resources/templates/list"];
    for (cursor, code) in [("page-2", json!(-32602)), ("", Value::Null)] {
        let requests = lists.map(|method| request(method, &json!({"cursor": cursor})));
        let messages = [&[hello()][..], &requests].concat();
        let answers = answers_on_stdio(Launch::new(&world), &messages).await;
        assert_eq!(
            answers[1..].iter().map(|it| &it["error"]["code"]).collect::<Vec<_>>(),
            [&code; 4]
        );
    }
}

#[tokio::test]
async fn a_wrong_token_is_called_invalid_and_a_missing_one_is_not() {
    let world = World::new().await;
    let (process, _client) = Launch::new(&world).http().await;
    let post = || band_mcp_tests::http().post(&process.url).json(&hello());
    for (request, challenge) in
        [(post(), "Bearer"), (post().bearer_auth("another"), r#"Bearer error="invalid_token""#)]
    {
        let response = request.send().await.unwrap();
        assert_eq!(response.status(), 401);
        assert_eq!(response.headers()["www-authenticate"], challenge);
    }
}
