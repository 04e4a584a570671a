//! A tool that needs no room, behind a resolver that does.

use band_mcp_engine::{Context, Effect, EmbeddedResolver, Engine, Reply, RoomId, Tool};
use serde_json::{Value, json};

use crate::support::{MODERN, Server, Stdio, call, request, text};

fn engine() -> Engine {
    let run = |_, cx: Context<String>| async move { Ok(Reply::text(cx.state())) };
    let topic = Tool::from_schema("topic", "Names the topic.", Effect::Reads, &json!({}), run);
    let rooms = EmbeddedResolver::new(|room: &RoomId| Some(format!("All about {room}")));
    Engine::builder("band", rooms).tool(topic).build().unwrap()
}

async fn assert_callable(mut ask: impl AsyncFnMut(Value) -> Value) {
    let listing = ask(request(MODERN, 1, "tools/list", json!({}))).await;
    assert_eq!(listing["result"]["tools"][0]["inputSchema"]["required"], json!(["chat_id"]));
    let answer = ask(call(MODERN, 2, "topic", json!({"chat_id": "deck"}))).await;
    assert_eq!(text(&answer), "All about deck");
}

#[tokio::test]
async fn it_is_callable_on_stdio() {
    let mut client = Stdio::connect(&engine(), MODERN).await;
    assert_callable(async |message| client.ask(&message).await).await;
}

#[tokio::test]
async fn it_is_callable_over_http() {
    let server = Server::with(engine(), |config| config).await;
    assert_callable(async |message| server.post(&message, &[]).await.json()).await;
}
