//! Finding out which protocol a server on HTTP speaks.

use band_mcp_mount::Upstream;
use serde_json::json;

use crate::{
    stub::{Answer, Reaction, Stub},
    support::{Host, error, initialized, skip, until},
};

#[tokio::test]
async fn a_modern_server_sees_three_methods_and_nothing_else() {
    let stub = Stub::modern();
    let host = Host::mounting(stub.upstream().header("X-Team", "blue").bearer("sesame\n")).await;

    assert_eq!(host.call("echo", json!({})).await.result(), "{}");
    host.mounts.close().await;

    let requests = stub.requests();
    let methods: Vec<_> = requests.iter().map(|request| &request.method).collect();
    assert_eq!(methods, ["server/discover", "tools/list", "tools/call"]);
    for request in &requests {
        assert_eq!(request.header("x-team"), "blue");
        assert_eq!(request.header("authorization"), "Bearer sesame");
        assert_eq!(request.header("mcp-protocol-version"), "2026-07-28");
        assert_eq!(request.header("mcp-method"), request.method);
    }
}

#[tokio::test]
async fn an_older_server_gets_a_session_that_ends_on_close() {
    let stub = Stub::older();
    let host = Host::mounting(stub.upstream().header("X-Team", "blue")).await;

    assert_eq!(host.call("echo", json!({})).await.result(), "{}");
    host.mounts.close().await;

    assert_eq!(stub.requests()[0].method, "server/discover");
    for method in ["notifications/initialized", "tools/list", "tools/call", "DELETE"] {
        let request = &stub.seen(method)[0];
        assert_eq!(request.header("mcp-session-id"), "first", "{method}");
        assert_eq!(request.header("mcp-protocol-version"), "2025-06-18", "{method}");
        assert_eq!(request.header("x-team"), "blue", "{method}");
    }
    assert!(host.tools().is_empty());
}

#[tokio::test]
async fn however_an_older_server_meets_the_probe_it_is_mounted() {
    let reactions: [Reaction; 11] = [
        |_| Answer::json(400, &error(&json!({}), -32000, "No valid session ID provided")),
        |_| Answer::json(400, &error(&json!({"id": "server-error"}), -32600, "Missing session")),
        |request| Answer::json(400, &error(&request.body, -32022, "Unsupported version")),
        |request| request.answer(json!({})),
        |_| Answer::raw(200, "text/html", "<h1>Hello</h1>"),
        |_| Answer::status(202),
        |_| Answer::status(403),
        |_| Answer::status(404),
        |_| Answer::status(500),
        |_| Answer::HangUp,
        |_| Answer::Silence,
    ];
    for (number, reaction) in reactions.into_iter().enumerate() {
        let stub = Stub::older();
        stub.on("server/discover", reaction);
        let host = Host::mounting(stub.upstream()).await;
        assert_eq!(host.tools(), ["echo"], "reaction {number}: {}", host.problem());
    }
}

#[tokio::test]
async fn a_modern_server_that_wakes_slowly_is_asked_again() {
    let stub = Stub::modern();
    stub.on("server/discover", |_| Answer::Silence);
    let wake = async {
        until("the probe arrives", || !stub.requests().is_empty()).await;
        stub.on("server/discover", |request| request.answer(crate::support::discovered()));
        skip(3).await;
    };
    let (host, ()) = tokio::join!(Host::mounting(stub.upstream()), wake);
    assert_eq!(host.tools(), ["echo"], "{}", host.problem());
}

#[tokio::test]
async fn the_problem_names_the_cause() {
    let cases: [(Reaction, &str); 6] = [
        (|_| Answer::status(401), "it answered HTTP 401 (check its token or headers)"),
        (|_| Answer::status(403).with_header("www-authenticate", "Bearer"), "HTTP 403"),
        (|_| Answer::status(405), "check that the URL is its streamable HTTP endpoint"),
        (|_| Answer::status(503), "it answered HTTP 503"),
        (|_| Answer::raw(200, "text/html", "<h1>Hello</h1>"), "its answer is not valid MCP"),
        (|request| request.answer(initialized("1999-01-01")), "it speaks no protocol version"),
    ];
    for (reaction, cause) in cases {
        let stub = Stub::older();
        stub.on("server/discover", reaction);
        stub.on("initialize", reaction);
        let host = Host::mounting(stub.upstream()).await;
        assert!(host.problem().contains(cause), "{cause}: {}", host.problem());
        assert!(!host.is_up());
    }
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let (stub, elsewhere) = (Stub::modern(), Stub::modern());
    for method in ["server/discover", "initialize"] {
        let url = elsewhere.url();
        stub.on(method, move |_| Answer::status(307).with_header("location", &url));
    }
    let host = Host::mounting(stub.upstream().header("X-API-Key", "sesame")).await;

    assert_eq!(
        host.problem(),
        "it answered HTTP 307 (redirects are not followed: give the final URL)"
    );
    assert!(elsewhere.requests().is_empty());
}

#[tokio::test]
async fn https_to_a_plain_port_is_reported_as_a_failure_of_tls() {
    let stub = Stub::modern();
    let host = Host::mounting(Upstream::http("up", &stub.url().replace("http", "https"))).await;
    assert!(host.problem().contains("TLS"), "{}", host.problem());
}

/// The variables must be set before the process starts, so the test runs itself again.
#[tokio::test]
async fn plain_http_on_loopback_needs_no_roots_and_takes_no_proxy() {
    let stub = Stub::modern();
    if std::env::var_os("RUN_AGAIN").is_some() {
        assert_eq!(Host::mounting(stub.upstream()).await.tools(), ["echo"]);
        return;
    }
    let proxy = format!("http://{}", stub.address());
    let run = tokio::process::Command::new(std::env::current_exe().unwrap())
        .arg("plain_http_on_loopback_needs_no_roots_and_takes_no_proxy")
        .envs([("RUN_AGAIN", "1"), ("SSL_CERT_FILE", "absent"), ("SSL_CERT_DIR", "absent")])
        .envs([("HTTP_PROXY", &*proxy), ("http_proxy", &proxy), ("NO_PROXY", ""), ("no_proxy", "")])
        .output();
    let report = String::from_utf8(run.await.unwrap().stdout).unwrap();
    assert!(report.contains("1 passed"), "{report}");
    assert!(stub.requests().is_empty());
}
