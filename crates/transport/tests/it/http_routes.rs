//! The small routes, and those that do not exist.

use serde_json::json;

use crate::support::{Server, engine};

#[tokio::test]
async fn an_unknown_route_gets_a_404_in_json_with_or_without_a_token() {
    let server = Server::start().await;
    for route in
        ["GET /.well-known/oauth-protected-resource/mcp", "POST /register", "GET /", "GET /metrics"]
    {
        for headers in [&[][..], &["Authorization"]] {
            server.ask(route, headers, "").await.assert_refusal(404, "MCP is at /mcp");
        }
    }
}

#[tokio::test]
async fn a_wrong_method_gets_a_405_that_names_the_right_one() {
    let server = Server::start().await;
    for (route, allowed) in
        [("GET /mcp", "POST"), ("DELETE /mcp", "POST"), ("POST /sse", "GET,HEAD")]
    {
        let answer = server.ask(route, &[], "").await;
        answer.assert_refusal(405, "POST to /mcp");
        assert_eq!(answer.header("allow"), Some(allowed));
    }
}

#[tokio::test]
async fn readiness_names_a_mounted_server_that_is_down_and_liveness_ignores_it() {
    let engine = engine();
    let mount = engine.mount("docs").unwrap();
    let server = Server::with(engine, |config| config).await;

    let unready = server.ask("GET /readyz", &[], "").await;
    assert_eq!((unready.status, &unready.json()["down"]), (503, &json!(["docs"])));
    assert_eq!(server.ask("GET /healthz", &[], "").await.status, 200);

    mount.up(Vec::new());
    assert_eq!(server.ask("GET /readyz", &[], "").await.json(), json!({"status": "ok"}));
}

#[tokio::test]
async fn metrics_are_served_as_they_are_rendered() {
    let server = Server::with(engine(), |config| config.metrics(|| "calls 1\n".into())).await;

    let answer = server.ask("GET /metrics", &[], "").await;

    assert_eq!(answer.body, "calls 1\n");
    assert!(answer.header("content-type").unwrap().starts_with("text/plain; version=0.0.4"));
}
