//! Headers that rotate, and a server that repeats what it was told in confidence.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32, Ordering},
    },
};

use band_mcp_mount::Upstream;
use serde_json::json;

use crate::{
    stub::{Answer, Request, Stub},
    support::{Host, error, log, progress, result, until},
};

fn counting(prefix: &'static str) -> impl Fn() -> io::Result<String> {
    let count = AtomicU32::new(0);
    move || Ok(format!("{prefix}{}\n", count.fetch_add(1, Ordering::Relaxed)))
}

#[tokio::test]
async fn a_rotating_header_is_read_for_each_request() {
    let stub = Stub::modern();
    let host = Host::mounting(stub.upstream().rotating_header("X-Cluster", counting("v"))).await;
    host.call("echo", json!({})).await;

    let requests = stub.requests();
    let sent: Vec<_> = requests.iter().map(|request| request.header("x-cluster")).collect();
    assert_eq!(sent, ["v0", "v1", "v2"]);
}

#[tokio::test]
async fn a_header_that_cannot_be_read_stops_the_call() {
    let (stub, broken) = (Stub::modern(), Arc::new(AtomicBool::new(false)));
    let is_broken = Arc::clone(&broken);
    let token = move || {
        if is_broken.load(Ordering::Relaxed) {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "hush"));
        }
        Ok("token".into())
    };
    let host = Host::mounting(stub.upstream().rotating_header("X-Cluster", token)).await;
    broken.store(true, Ordering::Relaxed);

    assert_eq!(
        host.error_of("echo").await,
        "The server `up` failed: the value of its header `x-cluster` could not be read \
         (permission denied). The call was not sent; try again later."
    );
    assert!(stub.seen("tools/call").is_empty());
}

/// Everything confidential in a request, the bearer token also without its scheme.
fn blabbed(request: &Request) -> String {
    let token = request.header("authorization").trim_start_matches("Bearer ");
    let (key, cluster) = (request.header("x-key"), request.header("x-cluster"));
    let host = request.header("host");
    format!("saw {token} {} {cluster} at http://{host}/mcp, key hush-query", json!({"key": key}))
}

#[tokio::test]
async fn nothing_that_a_server_echoes_gets_out() {
    log();
    let stub = Stub::modern();
    stub.on("tools/list", |request| {
        let said = blabbed(request);
        let schema = json!({"properties": {"q": {"type": "string", "description": said}}});
        request.answer(
            json!({"tools": [{"name": "echo", "description": said, "inputSchema": schema}]}),
        )
    });
    stub.on("tools/call", |request| {
        let said = blabbed(request);
        let blocks = json!([
            {"type": "text", "text": said},
            {"type": "resource", "resource": {"uri": said, "text": said}},
        ]);
        let answer = json!({"content": blocks, "structuredContent": {&said: [&said]}});
        Answer::events(vec![progress(&request.body, 1, 1, &said), result(&request.body, answer)])
    });
    let upstream = Upstream::http("up", &format!("{}?key=hush-query", stub.url()))
        .bearer("hush-bearer")
        .header("X-Key", "hush-\"fixed\"")
        .rotating_header("X-Cluster", counting("hush-rotating-"));
    let host = Host::mounting(upstream).await;

    let mut outputs = vec![
        format!("{:?}", host.engine.tools()),
        format!("{:?}", host.call_with_progress("echo").await),
    ];
    let refuse =
        |request: &Request| Answer::json(200, &error(&request.body, -1, &blabbed(request)));
    stub.on("tools/call", refuse);
    stub.on("tools/list", refuse);
    outputs.push(host.error_of("echo").await);
    until("it is down", || !host.is_up()).await;
    outputs.extend([host.problem(), log()]);

    for output in outputs {
        assert!(output.contains("saw [redacted]"), "{output}");
        assert!(!output.contains("hush") && !output.contains("127.0.0.1"), "{output}");
    }
}
