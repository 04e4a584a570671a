//! Where a server listens, and who may reach it there.

use std::{collections::HashSet, net::TcpListener};

use band_mcp_local_server::{LocalServer, ServerBuilder, StartError};
use futures::future::join_all;

use crate::support::{Adapter, Client, Transport, ping, room, status};

fn builder() -> ServerBuilder {
    LocalServer::builder(&Adapter::new().engine)
}

fn taken_port() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_hundred_servers_run_at_once_on_distinct_loopback_ports() {
    let adapter = Adapter::new();
    let starts = (0..100).map(|_| tokio::spawn(LocalServer::builder(&adapter.engine).start()));
    let servers = join_all(starts).await.into_iter().map(|started| started.unwrap().unwrap());
    let servers: Vec<_> = servers.collect();

    let addresses: HashSet<_> = servers.iter().map(LocalServer::address).collect();
    assert!(addresses.len() == 100 && addresses.iter().all(|it| it.ip().is_loopback()));
    for (n, server) in servers.iter().enumerate() {
        let endpoint = server.open_room(&room(&n.to_string()));
        let client = Client::connect(Transport::Discover, &endpoint).await;
        assert_eq!(client.call("whereabouts", "").await.unwrap(), n.to_string());
    }
    join_all(servers.iter().map(LocalServer::shutdown)).await;
}

#[tokio::test]
async fn a_taken_port_is_a_clear_error_and_is_passed_over_in_a_range() {
    let (_holder, port) = taken_port();

    let error = builder().port(port).start().await.unwrap_err();
    assert!(
        matches!(&error, StartError::Bind { cause, .. } if cause.kind() == std::io::ErrorKind::AddrInUse)
    );
    assert!(error.to_string().starts_with(&format!("cannot listen on 127.0.0.1:{port}: ")));

    let (_other_holder, other) = taken_port();
    let first = port.min(other);
    let server = builder().ports(first..=u16::MAX).start().await.unwrap();
    assert!(server.address().port() > first);
}

#[tokio::test]
async fn a_full_range_is_a_clear_error() {
    let two_in_a_row = std::iter::repeat_with(taken_port).find_map(|(holder, port)| {
        Some((port, [holder, TcpListener::bind(("127.0.0.1", port.checked_add(1)?)).ok()?]))
    });
    let (port, _holders) = two_in_a_row.unwrap();

    let error = builder().ports(port..=port + 1).start().await.unwrap_err();

    assert_eq!(error.to_string(), format!("no port from {port} to {} is free", port + 1));
}

#[tokio::test]
async fn the_callers_listener_is_served() {
    let (listener, port) = taken_port();

    let server = builder().listener(listener).token(" open-sesame\n").start().await.unwrap();

    assert_eq!(
        status(ping(&format!("http://127.0.0.1:{port}/mcp"), Some("open-sesame"))).await,
        200
    );
    assert_eq!(server.address().port(), port);
}

/// The status of a request that arrives through 127.0.0.1, addressed to `host`.
async fn addressed_as(host: &str, server: &LocalServer) -> u16 {
    let port = server.address().port();
    let request = ping(&format!("http://127.0.0.1:{port}/mcp"), server.endpoint().token());
    status(request.header("host", format!("{host}:{port}"))).await
}

#[tokio::test]
async fn a_container_can_call_back_under_another_name_once_the_bind_is_beyond_loopback() {
    let local = builder().start().await.unwrap();
    assert_eq!(addressed_as("gateway.test", &local).await, 403);

    let public = builder().bind([0, 0, 0, 0]).start().await.unwrap();
    assert!(public.endpoint().url().starts_with("http://127.0.0.1:"));
    assert_eq!(addressed_as("gateway.test", &public).await, 200);
    assert_eq!(status(ping(public.endpoint().url(), None)).await, 401);

    let named = builder().bind([0, 0, 0, 0]).advertise("gateway.test").start().await.unwrap();
    let url = format!("http://gateway.test:{}/rooms/deck/mcp", named.address().port());
    assert_eq!(named.open_room(&room("deck")).url(), url);
    assert_eq!(addressed_as("gateway.test", &named).await, 200);
    assert_eq!(addressed_as("other.test", &named).await, 403);
}

#[tokio::test]
async fn without_a_token_the_shared_endpoint_is_open_and_rooms_are_not() {
    let server = builder().without_token().start().await.unwrap();

    assert_eq!(server.endpoint().token(), None);
    assert_eq!(status(ping(server.endpoint().url(), None)).await, 200);
    assert_eq!(status(ping(server.open_room(&room("deck")).url(), None)).await, 401);
}

#[tokio::test]
async fn a_setting_that_cannot_work_stops_the_start_and_names_itself() {
    for (builder, cause) in [
        (builder().without_token().bind([0, 0, 0, 0]), "beyond loopback"),
        (builder().token("open sesame"), "a token is"),
        (builder().token(""), "a token is"),
        (builder().advertise("http://gateway.test"), r#""http://gateway.test" is not a host"#),
        (builder().advertise("gateway.test:80"), r#""gateway.test:80" is not a host"#),
        (builder().advertise("*"), r#""*" is not a host"#),
        (builder().allow_host("two words"), r#""two words""#),
        (builder().allow_origin("https://app.test/page"), "https://app.test/page"),
    ] {
        let error = builder.start().await.unwrap_err().to_string();
        assert!(error.contains(cause) && !error.contains("sesame"), "{error}");
    }
}
