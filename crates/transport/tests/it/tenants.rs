//! A key in each request.

use band_mcp_engine::{
    Call, Context, Effect, Engine, InRoom, Reply, Resolver, RoomId, Tenant, Tool, ToolError,
    activity::Block,
};
use band_mcp_transport::HttpConfig;
use futures::FutureExt;
use serde_json::{Value, json};

use crate::support::{LIMIT, Server, VERSIONS, call, call_of_size, hello, request, text};

const ADA: &str = "X-API-Key: key-of-ada";
const BOB: &str = "X-API-Key: key-of-bob";

struct Credentials;

impl Resolver for Credentials {
    type State = String;

    async fn resolve(&self, _: Option<&RoomId>) -> Result<String, ToolError> {
        Ok("its own".into())
    }

    async fn resolve_for(&self, tenant: &Tenant, _: Option<&RoomId>) -> Result<String, ToolError> {
        Ok(tenant.credential().into())
    }
}

fn engine() -> Engine {
    let who = |_, cx: Context<String, InRoom>| async move {
        let _turn = cx.turn().await;
        Ok(Reply::text(format!("{} in {}", cx.state(), cx.room())))
    };
    let stuck = |_, _: Context<String, InRoom>| std::future::pending();
    let who = Tool::from_schema("who", "Says who calls.", Effect::Writes, &json!({}), who);
    let stuck = Tool::from_schema("stuck", "Never ends.", Effect::Writes, &json!({}), stuck);
    Engine::builder("band", Credentials).tools([who.ordered(), stuck.ordered()]).build().unwrap()
}

fn who() -> Value {
    call(VERSIONS[3], 1, "who", json!({"chat_id": "deck"}))
}

#[tokio::test]
async fn a_request_brings_one_key_beside_the_token_and_probes_bring_none() {
    let server = Server::with(engine(), |it| it.key_per_request().metrics(String::new)).await;

    assert_eq!(text(&server.post(&who(), &[ADA]).await.json()), "key-of-ada in deck");
    assert_eq!(text(&server.post(&who(), &[BOB]).await.json()), "key-of-bob in deck");
    let long = format!("X-API-Key: {}", "k".repeat(1_025));
    for headers in [&[][..], &["X-API-Key:"], &["X-API-Key: two words"], &[&long], &[ADA, BOB]] {
        server.post(&who(), headers).await.assert_refusal(401, "X-API-Key");
    }
    server.ask("GET /sse", &[], "").await.assert_refusal(401, "X-API-Key");
    server.post(&who(), &[ADA, "Authorization"]).await.assert_refusal(401, "Bearer");
    for route in ["GET /healthz", "GET /readyz", "GET /metrics"] {
        assert_eq!(server.ask(route, &[], "").await.status, 200);
    }
}

#[tokio::test]
async fn a_header_pins_the_call_and_the_listing_unless_the_server_is_pinned() {
    let headers = [ADA, "X-Band-Room-Id: hold"];
    let server = Server::with(engine(), HttpConfig::key_per_request).await;
    let list = request(VERSIONS[3], 1, "tools/list", json!({}));

    assert_eq!(text(&server.post(&who(), &headers).await.json()), "key-of-ada in hold");
    assert!(!server.post(&list, &headers).await.body.contains("chat_id"));
    assert!(server.post(&list, &[ADA]).await.body.contains("chat_id"));
    for room in ["", "my room", "../me", "${ROOM}"] {
        let header = format!("X-Band-Room-Id: {room}");
        server.post(&who(), &[ADA, &header]).await.assert_refusal(400, "X-Band-Room-Id");
    }

    let pinned = engine().pinned("bridge".parse().unwrap());
    let server = Server::with(pinned, HttpConfig::key_per_request).await;
    assert_eq!(text(&server.post(&who(), &headers).await.json()), "key-of-ada in bridge");

    let server = Server::with(engine(), |config| config).await;
    assert_eq!(text(&server.post(&who(), &headers).await.json()), "its own in deck");
}

#[tokio::test]
async fn a_legacy_session_belongs_to_its_key_and_room() {
    let server = Server::with(engine(), HttpConfig::key_per_request).await;
    let (mut stream, route) = server.open_stream_with(&[ADA, "X-Band-Room-Id: hold"]).await;
    let who = who().to_string();

    server.ask(&route, &[], &who).await.assert_refusal(401, "X-API-Key");
    server.ask(&route, &[BOB], &who).await.assert_refusal(404, "No such session");
    server.ask(&route, &[ADA, "X-Band-Room-Id: deck"], &who).await.assert_refusal(400, "room");
    assert_eq!(server.ask(&route, &[ADA], &hello(VERSIONS[3]).to_string()).await.status, 202);
    stream.message().await;
    assert_eq!(server.ask(&route, &[ADA], &who).await.status, 202);
    assert_eq!(text(&stream.message().await), "key-of-ada in hold");
}

#[tokio::test]
async fn one_key_gets_only_a_share_of_the_streams() {
    let server = Server::with(engine(), HttpConfig::key_per_request).await;
    let mut streams = Vec::new();
    for _ in 0..32 {
        streams.push(server.open_stream_with(&[ADA]).await);
    }
    server.ask("GET /sse", &[ADA], "").await.assert_refusal(503, "This key");
    server.open_stream_with(&[BOB]).await;
}

#[tokio::test]
async fn one_tenant_holds_up_no_other_in_a_queue_or_at_a_limit() {
    let engine = engine();
    let [ada, bob] = ["ada", "bob"].map(|key| engine.for_tenant(Tenant::new(key)));
    let call = |tool, room: usize| Call::new(tool, json!({"chat_id": room}));
    let mut stuck: Vec<_> =
        (0..1_000).map(|room| Box::pin(ada.call(call("stuck", room)))).collect();
    for call in &mut stuck {
        assert!(tokio::task::unconstrained(call).now_or_never().is_none());
    }

    assert!(ada.call(call("who", 0)).await.result().contains("This key already holds 1000"));
    assert_eq!(bob.call(call("who", 0)).await.result(), "bob in 0");
    drop(stuck);
    assert_eq!(ada.call(call("who", 0)).await.result(), "ada in 0");
}

#[tokio::test]
async fn the_activity_names_the_tenant_and_hides_its_key() {
    let (engine, tenant) = (engine(), Tenant::new("key-of-ada"));
    let mut activity = engine.activity();

    let arguments = json!({"chat_id": "deck", "note": "I am key-of-ada"});
    engine.for_tenant(tenant.clone()).call(Call::new("who", arguments)).await;

    let events = [activity.next().await.unwrap(), activity.next().await.unwrap()];
    assert!(
        matches!(&events[1].block, Block::Result { content, .. } if content[0] == "[redacted] in deck")
    );
    assert!(events.iter().all(|event| event.tenant.as_ref() == Some(&tenant)));
    assert!(!format!("{events:?}").contains("key-of-ada"));
}

#[tokio::test]
async fn one_keys_uploads_leave_memory_for_anothers() {
    let server = Server::with(crate::support::engine(), HttpConfig::key_per_request).await;
    let (declared, mut uploads) = (format!("Content-Length: {LIMIT}"), Vec::new());
    for _ in 0..8 {
        let mut upload = server.connect().await;
        upload.send("POST /mcp", &[ADA, &declared], "{").await;
        uploads.push(upload);
    }
    // Were the budget used up, this would wait until those had stalled and been refused.
    let (large, expected) = call_of_size(1024 * 1024);
    assert_eq!(text(&server.ask("POST /mcp", &[BOB], &large).await.json()), expected);
    assert!(uploads[0].answer().now_or_never().is_none());
}
