//! A call's trace context goes on to Band and to mounted servers, and into the log.

use band_mcp_tests::{World, eventually};
use serde_json::json;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::TcpListener,
};

use crate::process::{Launch, PROGRAM};

const IN_HEADER: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
const IN_META: &str = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-00";

/// Answers one request, and returns its trace headers.
async fn trace_headers(band: &TcpListener) -> Vec<String> {
    let mut lines = BufReader::new(band.accept().await.unwrap().0).lines();
    let mut headers = Vec::new();
    while let Some(line) = lines.next_line().await.unwrap().filter(|line| !line.is_empty()) {
        headers.extend(Some(line).filter(|line| line.starts_with("trace")));
    }
    let reply = b"HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{\"data\": []}";
    lines.get_mut().write_all(reply).await.unwrap();
    headers
}

#[tokio::test]
async fn the_metadata_beats_the_headers_and_a_malformed_parent_is_dropped() {
    let band = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let launch = Launch::new(&World::new().await).args(["--log-format", "json"]);
    let url = format!("http://{}", band.local_addr().unwrap());
    let process = launch.env("BAND_BASE_URL", url).listening().await;
    let headers = [("traceparent", IN_HEADER), ("tracestate", "a=1")];

    for (meta, expected) in [
        (json!({}), vec![format!("traceparent: {IN_HEADER}"), "tracestate: a=1".into()]),
        (json!({"traceparent": IN_META}), vec![format!("traceparent: {IN_META}")]),
        (
            json!({"traceparent": IN_META, "tracestate": "a\r\nb: c"}),
            vec![format!("traceparent: {IN_META}")],
        ),
        (json!({"traceparent": format!("{IN_META}-\r\nb: c"), "tracestate": "a=1"}), vec![]),
        (json!({"traceparent": format!("00-{:032}-00f067aa0ba902b7-00", 0)}), vec![]),
    ] {
        let call = json!({"name": "band_get_participants", "arguments": {"chat_id": "deck"}, "_meta": meta});
        let ((_, answer), sent) = tokio::join!(process.call(&headers, call), trace_headers(&band));
        answer.json();
        assert_eq!(sent, expected);
    }

    eventually(|| process.read("stderr").matches("activity_id").count() == 5).await;
    let log = process.read("stderr");
    let logged = |parent: &str| log.matches(&format!(r#""trace_id":"{}""#, &parent[3..35])).count();
    assert_eq!((logged(IN_HEADER), logged(IN_META), log.matches("trace_id").count()), (1, 2, 3));
}

#[tokio::test]
async fn a_trace_reaches_band_through_a_mounted_server() {
    let band = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let world = World::new().await;
    let url = format!("http://{}", band.local_addr().unwrap());
    let env = json!({"BAND_BASE_URL": url, "BAND_AGENT_KEY": world.ivy.key()});
    let servers = json!([{"name": "ivy", "command": PROGRAM, "env": env}]).to_string();
    let process = Launch::new(&world).env("BAND_MCP_SERVERS", servers).listening().await;

    let headers = [("traceparent", IN_HEADER), ("tracestate", "a=1")];
    let call = json!({"name": "ivy__band_get_participants", "arguments": {"chat_id": "deck"}});
    let (_, sent) = tokio::join!(process.call(&headers, call), trace_headers(&band));

    assert_eq!(sent, [format!("traceparent: {IN_HEADER}"), "tracestate: a=1".into()]);
}
