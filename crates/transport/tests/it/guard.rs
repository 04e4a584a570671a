//! Host, Origin and token, in every spelling and on every route.

use band_mcp_transport::HttpConfig;

use crate::support::{Answer, Server, engine};

const PING: &str = r#"{"jsonrpc": "2.0", "id": 1, "method": "ping"}"#;

async fn ping(server: &Server, headers: &[&str]) -> Answer {
    server.ask("POST /mcp", headers, PING).await
}

#[tokio::test]
async fn every_route_but_the_probes_is_guarded() {
    let server = Server::with(engine(), |config| config.metrics(String::new)).await;
    let (_stream, messages) = server.open_stream().await;
    let room = format!("POST {}", server.0.open_room(&"deck".parse().unwrap()).path());

    for route in
        ["POST /mcp", "POST /mcp/", "DELETE /mcp", "GET /sse", "GET /metrics", &messages, &room]
    {
        let refusal = async |header| server.ask(route, &[header], PING).await;
        refusal("Host: other.test").await.assert_refusal(403, "allowed hosts");
        refusal("Origin: http://other.test").await.assert_refusal(403, "allowed origins");
        let anonymous = refusal("Authorization").await;
        anonymous.assert_refusal(401, "Bearer <token>");
        assert_eq!(anonymous.header("www-authenticate"), Some("Bearer"));
    }
    for probe in ["GET /healthz", "GET /readyz"] {
        assert_eq!(server.ask(probe, &["Host: 192.0.2.1", "Authorization"], "").await.status, 200);
    }
}

#[tokio::test]
async fn a_refusal_names_a_setting_only_if_the_program_has_given_its_name() {
    let embedded = Server::start().await;
    let command =
        Server::with(engine(), |config| config.setting_names("MY_TOKEN", "MY_HOSTS", "MY_ORIGINS"))
            .await;

    for (header, status, setting) in [
        ("Authorization", 401, "MY_TOKEN"),
        ("Host: other.test", 403, "MY_HOSTS"),
        ("Origin: http://other.test", 403, "MY_ORIGINS"),
    ] {
        ping(&command, &[header]).await.assert_refusal(status, setting);
        let plain = ping(&embedded, &[header]).await;
        assert_eq!(plain.status, status);
        assert!(!plain.body.contains('_') && !plain.body.contains("setting"), "{plain:?}");
    }
}

#[tokio::test]
async fn headers_are_taken_in_every_spelling() {
    let server = Server::start().await;
    for header in [
        "authorization:bearer open-sesame",
        "AUTHORIZATION: \tBEARER   open-sesame \t",
        "host: LocalHost.:8000",
        "HOST:127.0.0.1",
        "Host: 127.0.0.2:9",
        "Host: [::1]",
        "Host: [::1]:8000",
        "Host: [0:0:0:0:0:0:0:1]",
        "Host: localhost:",
        "origin: HTTP://LOCALHOST:5173",
        "Origin: https://[::1]",
        "content-type: Application/JSON; charset=UTF-8",
    ] {
        assert_eq!(ping(&server, &[header]).await.status, 200, "{header}");
    }
    assert_eq!(server.ask("POST http://localhost/mcp?x=1", &[], PING).await.status, 200);
    assert_eq!(server.ask("POST /mcp", &[], &format!("\u{feff}{PING}\r\n")).await.status, 200);
}

#[tokio::test]
async fn look_alikes_are_refused() {
    let server = Server::start().await;
    for token in ["", "Bearer", "Bearer open", "Bearer open-sesame2", "Bearer OPEN-SESAME"]
        .into_iter()
        .chain(["open-sesame", "Basic open-sesame", "Beareropen-sesame"])
    {
        assert_eq!(ping(&server, &[&format!("Authorization: {token}")]).await.status, 401);
    }
    for headers in [
        &["Host"][..],
        &["Host:"],
        &["Host: localhost.other.test"],
        &["Host: 127.0.0.1.other.test"],
        &["Host: localhost:80@other.test"],
        &["Host: lócalhost"],
        &["Host: app.localhost"],
        &["Host: 0.0.0.0"],
        &["Host: 192.0.2.1"],
        &["Host: localhost@other.test"],
        &["Host: localhost:x"],
        &["Host: *"],
        &["Host: localhost", "Host: other.test"],
        &["Host: other.test", "X-Forwarded-Host: localhost"],
        &["Origin: null"],
        &["Origin: http://localhost.other.test"],
        &["Origin: http://other.test/localhost"],
        &["Origin: http://localhost", "Origin: http://other.test"],
    ] {
        assert_eq!(ping(&server, headers).await.status, 403, "{headers:?}");
    }
    assert_eq!(server.ask("POST http://other.test/mcp", &[], PING).await.status, 403);
}

#[tokio::test]
async fn listed_hosts_and_origins_pass_beside_the_loopback_ones() {
    let server = Server::with(engine(), |config| {
        let config =
            config.allow_host(" Band:* ").unwrap().allow_host("[2001:DB8:0::1]:9").unwrap();
        config.allow_origin("https://app.test/").unwrap()
    })
    .await;

    for (header, status) in [
        ("Host: band", 200),
        ("Host: BAND:8000", 200),
        ("Host: [2001:db8::1]:9", 200),
        ("Host: localhost", 200),
        ("Origin: https://app.test", 200),
        ("Origin: https://app.test:443", 200),
        ("Host: [2001:db8::1]:10", 403),
        ("Host: app.test", 403),
        ("Origin: http://app.test", 403),
        ("Origin: https://app.test:8443", 403),
        ("Origin: https://band", 403),
    ] {
        assert_eq!(ping(&server, &[header]).await.status, status, "{header}");
    }
    let error = HttpConfig::default().allow_host("*.band.test").unwrap_err();
    assert!(error.to_string().starts_with(r#""*.band.test" is not of the form"#));
}

#[tokio::test]
async fn the_token_and_the_rebinding_checks_are_dropped_separately() {
    let unchecked = Server::with(engine(), |config| config.dns_rebinding_protection(false)).await;
    assert_eq!(ping(&unchecked, &["Host: other.test", "Origin: null"]).await.status, 200);
    assert_eq!(ping(&unchecked, &["Authorization"]).await.status, 401);

    let open = Server::with(engine(), |config| config.token(None)).await;
    assert_eq!(ping(&open, &["Authorization"]).await.status, 200);
    assert_eq!(ping(&open, &["Host: other.test"]).await.status, 403);
}

#[tokio::test]
async fn only_a_listed_origin_gets_cors_and_its_preflight_needs_no_token() {
    let server =
        Server::with(engine(), |config| config.allow_origin("https://app.test").unwrap()).await;
    let preflight = async |origin| {
        let asked = "Access-Control-Request-Headers: authorization,mcp-protocol-version";
        let headers = [origin, "Authorization", "Access-Control-Request-Method: POST", asked];
        server.ask("OPTIONS /mcp", &headers, "").await
    };

    let listed = preflight("Origin: https://app.test").await;
    assert_eq!(listed.status, 200);
    assert_eq!(listed.header("access-control-allow-methods"), Some("POST"));
    assert_eq!(
        listed.header("access-control-allow-headers"),
        Some("authorization,mcp-protocol-version")
    );
    let admitted = ping(&server, &["Origin: https://app.test"]).await;
    let refused = ping(&server, &["Origin: https://app.test", "Authorization"]).await;
    assert_eq!((admitted.status, refused.status), (200, 401));
    for answer in [listed, admitted, refused] {
        assert_eq!(answer.header("access-control-allow-origin"), Some("https://app.test"));
    }
    for origin in ["Origin: https://other.test", "Origin: http://localhost:5173"] {
        assert_eq!(preflight(origin).await.header("access-control-allow-origin"), None);
    }
}
