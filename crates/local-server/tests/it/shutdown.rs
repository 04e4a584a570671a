//! Stopping is bounded, frees the port, and leaves the engine fit to start again.

use std::{net::TcpListener, time::Duration};

use band_mcp_local_server::LocalServer;
use futures::{FutureExt, StreamExt};
use tokio::{io::AsyncWriteExt, net::TcpStream, time::timeout};

use crate::support::{Adapter, Client, EventStream, TRANSPORTS, Transport, room, runtime};

/// A server that would wait for ever, so that a shutdown that ends did not merely run out of time.
async fn patient(adapter: &Adapter) -> LocalServer {
    LocalServer::builder(&adapter.engine).grace(Duration::MAX).start().await.unwrap()
}

async fn shut_down(server: &LocalServer) {
    timeout(Duration::from_secs(30), server.shutdown()).await.unwrap();
    assert!(TcpStream::connect(server.address()).await.is_err());
}

#[tokio::test]
async fn open_streams_idle_connections_and_waits_end_at_once() {
    let adapter = Adapter::new();
    let server = patient(&adapter).await;
    let _silent = TcpStream::connect(server.address()).await.unwrap();
    let mut stream = EventStream::open(&server.open_room(&room("deck"))).await;
    let _idle = Client::connect(Transport::LegacySse, &server.endpoint()).await;
    let mut waits = Vec::new();
    for transport in TRANSPORTS {
        waits.push(adapter.begin(transport, &server.endpoint(), "wait").await);
    }

    shut_down(&server).await;

    assert_eq!(stream.data.next().await, None);
    for wait in waits {
        assert_eq!(wait.await.unwrap().unwrap(), "closing");
    }
}

#[tokio::test]
async fn a_call_in_flight_finishes_and_two_shutdowns_at_once_both_wait_for_it() {
    let adapter = Adapter::new();
    for transport in TRANSPORTS {
        let server = patient(&adapter).await;
        let call = adapter.begin(transport, &server.endpoint(), "hold").await;
        let mut either =
            futures::future::select(server.shutdown().boxed(), server.shutdown().boxed());

        assert!(timeout(Duration::from_millis(50), &mut either).await.is_err());
        adapter.release();

        either.await.factor_first().1.await;
        assert_eq!(call.await.unwrap().unwrap(), "released");
        shut_down(&server).await;
    }
}

#[tokio::test]
async fn a_write_whose_client_has_left_is_waited_for() {
    let adapter = Adapter::new();
    for transport in TRANSPORTS {
        let server = patient(&adapter).await;
        let mut activity = adapter.engine.activity();
        adapter.begin(transport, &server.endpoint(), "hold").await.abort();
        activity.next().await;

        assert!(timeout(Duration::from_millis(50), server.shutdown()).await.is_err());
        adapter.release();

        shut_down(&server).await;
        let ended = serde_json::json!(activity.try_next().unwrap().block);
        assert_eq!(ended["content"][0]["text"], "released");
    }
}

#[tokio::test]
async fn a_stuck_tool_is_cut_off_and_its_client_is_told() {
    let adapter = Adapter::new();
    for transport in TRANSPORTS {
        let hasty = LocalServer::builder(&adapter.engine).grace(Duration::from_millis(20));
        let server = hasty.start().await.unwrap();
        let call = adapter.begin(transport, &server.endpoint(), "hold").await;

        shut_down(&server).await;

        assert_eq!(
            call.await.unwrap().unwrap_err(),
            "The server shut down before the call finished. It may have taken effect: check before you repeat it."
        );
    }
}

#[tokio::test]
async fn a_client_that_stops_in_the_middle_of_a_request_cannot_hold_it_up() {
    let adapter = Adapter::new();
    let server = LocalServer::builder(&adapter.engine).grace(Duration::ZERO).start().await.unwrap();
    let mut halting = TcpStream::connect(server.address()).await.unwrap();
    halting.write_all(b"POST /mcp HTTP/1.1\r\nHost: loc").await.unwrap();
    EventStream::open(&server.endpoint()).await;

    shut_down(&server).await;
}

#[tokio::test]
async fn dropping_the_server_stops_it_too() {
    let server = Adapter::new().serve().await;
    let (address, mut stream) = (server.address(), EventStream::open(&server.endpoint()).await);

    drop(server);

    assert_eq!(stream.data.next().await, None);
    assert!(TcpStream::connect(address).await.is_err());
}

#[test]
fn it_ends_and_the_port_is_free_after_the_serving_runtime_has_died() {
    let adapter = Adapter::new();
    for has_served in [false, true] {
        let serving = runtime();
        let server = serving.block_on(patient(&adapter));
        if has_served {
            drop(serving.block_on(adapter.begin(Transport::Discover, &server.endpoint(), "hold")));
        }
        drop(serving);

        runtime().block_on(shut_down(&server));

        TcpListener::bind(server.address()).unwrap();
    }
}

#[tokio::test]
async fn the_same_engine_starts_again_on_the_same_port_with_a_new_token() {
    let adapter = Adapter::new();
    let first = adapter.serve().await;
    let waiting = adapter.begin(Transport::Discover, &first.endpoint(), "wait").await;
    shut_down(&first).await;
    waiting.await.unwrap().unwrap();

    let again = LocalServer::builder(&adapter.engine).port(first.address().port());
    let again = again.start().await.unwrap();

    assert_ne!(again.endpoint().token(), first.endpoint().token());
    for transport in TRANSPORTS {
        let call = adapter.begin(transport, &again.endpoint(), "hold").await;
        adapter.release();
        assert_eq!(call.await.unwrap().unwrap(), "released");
    }
}
