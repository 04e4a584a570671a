//! The server as a value: its port, its connections and its end.

use std::{io::ErrorKind, net::SocketAddr, sync::Arc, time::Duration};

use band_mcp_sandbox::{Fault, Sandbox};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    task::JoinSet,
};

use crate::client::{Scene, eventually};

fn address(band: &Sandbox) -> SocketAddr {
    band.url().strip_prefix("http://").unwrap().parse().unwrap()
}

/// Sends raw bytes, and reads until the server closes.
async fn exchange(band: &Sandbox, request: &str) -> String {
    let mut stream = TcpStream::connect(address(band)).await.unwrap();
    stream.write_all(request.as_bytes()).await.unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).await.unwrap();
    reply
}

#[tokio::test]
async fn a_connection_serves_many_requests_each_with_an_id() {
    let band = Sandbox::start().await.unwrap();
    let requests =
        "GET /api/v1/agent/me HTTP/1.1\r\n\r\nGET /none HTTP/1.1\r\nconnection: close\r\n\r\n";
    let replies = exchange(&band, requests).await;

    assert!(replies.starts_with("HTTP/1.1 401") && replies.contains("HTTP/1.1 404"), "{replies}");
    assert_eq!(replies.matches("x-request-id: ").count(), 2);
}

#[tokio::test]
async fn an_oversized_body_is_refused_before_it_is_sent() {
    let band = Sandbox::start().await.unwrap();
    for (method, path, limit) in [("PUT", "files", 100 << 20), ("POST", "messages", 8 << 20)] {
        let length = limit + 1;
        let head = format!(
            "{method} /api/v1/agent/chats/1/{path} HTTP/1.1\r\ncontent-length: {length}\r\n\r\n"
        );
        let reply = exchange(&band, &head).await;
        assert!(
            reply.starts_with("HTTP/1.1 413") && reply.contains(&format!("{limit} bytes")),
            "{reply}"
        );
    }
}

#[tokio::test]
async fn shutdown_cuts_off_a_delayed_request_and_frees_the_port() {
    let scene = Scene::new().await;
    let port = address(&scene.band);
    assert_eq!(Sandbox::bind(port).await.unwrap_err().kind(), ErrorKind::AddrInUse);
    scene.band.inject(Fault::delay(Duration::from_hours(1)));
    let waiting = tokio::spawn(scene.client(&scene.scout).request("GET", "me").send());
    eventually(|| scene.band.requests("GET", "/me") == 1).await;

    scene.band.shutdown().await;
    assert_eq!(Sandbox::bind(port).await.unwrap().url(), scene.band.url());
    assert!(waiting.await.unwrap().is_err());
}

#[tokio::test]
async fn dropping_ends_its_connections_tasks_and_closures() {
    let Scene { band, room, .. } = Scene::new().await;
    let token = Arc::new(());
    let held = (Arc::clone(&token), room);
    band.watch(move |_| drop(held.clone()));
    let mut stream = TcpStream::connect(address(&band)).await.unwrap();

    drop(band);
    assert_eq!(stream.read(&mut [0]).await.unwrap_or(0), 0);
    eventually(|| tokio::runtime::Handle::current().metrics().num_alive_tasks() == 0).await;
    assert_eq!(Arc::strong_count(&token), 1);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn concurrent_posts_are_all_stored_at_distinct_times() {
    let scene = Scene::new().await;
    let mut senders = JoinSet::new();
    for _ in 0..20 {
        let (dana, scout) = (scene.inside(&scene.dana), scene.scout.clone());
        senders.spawn(async move {
            for _ in 0..20 {
                dana.say("Hi", &scout).await.data();
            }
        });
    }
    senders.join_all().await;

    let times = scene.inside(&scene.scout).read_on("messages?limit=100", "inserted_at").await;
    assert_eq!(times.len(), 400);
    assert!(times.is_sorted_by(|earlier, later| earlier < later));
}
