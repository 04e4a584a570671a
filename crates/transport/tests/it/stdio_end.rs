//! A clean end, in bounded time.

use std::io;

use band_mcp_transport::serve_streams;
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::support::{MODERN, SECOND, Stdio, VERSIONS, call, engine, hello, text};

#[tokio::test(start_paused = true)]
async fn at_the_end_a_wait_stops_a_slow_call_finishes_and_a_stuck_one_is_still_answered() {
    for (version, by_signal) in [(VERSIONS[0], false), (VERSIONS[0], true), (MODERN, false)] {
        let mut client = Stdio::connect(&engine(), version).await;
        for (id, tool) in [(1, "stuck"), (2, "slow"), (3, "wait")] {
            client.send(&call(version, id, tool, json!({}))).await;
        }
        if by_signal {
            sleep(SECOND / 1000).await;
            client.stop.cancel();
        } else {
            client.end_input().await;
        }
        let began = Instant::now();

        for (start, seconds) in [("closing", 0.0), ("done", 2.0), ("The server shut down", 5.0)] {
            assert!(text(&client.receive().await).starts_with(start));
            assert!((began.elapsed().as_secs_f64() - seconds).abs() < 0.1);
        }
        client.assert_ends().await;
        assert!(began.elapsed() < 6 * SECOND);
    }
}

#[tokio::test(start_paused = true)]
async fn an_idle_server_ends_at_once_with_or_without_a_handshake() {
    let began = Instant::now();
    for by_signal in [false, true] {
        for mut client in [Stdio::start(&engine()), Stdio::connect(&engine(), VERSIONS[0]).await] {
            if by_signal {
                client.stop.cancel();
            } else {
                client.end_input().await;
            }
            client.assert_ends().await;
        }
    }
    assert!(began.elapsed().is_zero());
}

#[tokio::test(start_paused = true)]
async fn a_client_that_closes_only_its_reading_end_ends_the_server() {
    let mut client = Stdio::connect(&engine(), VERSIONS[0]).await;
    client.send(&call(VERSIONS[0], 1, "slow", json!({}))).await;

    drop(client.output);

    tokio::time::timeout(60 * SECOND, client.served).await.unwrap().unwrap().unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_client_that_has_stopped_reading_cannot_hold_up_the_end() {
    for by_signal in [false, true] {
        let mut client = Stdio::connect(&engine(), MODERN).await;
        for id in 0..100 {
            client.send(&call(MODERN, id, "echo", json!({"text": "x".repeat(10_000)}))).await;
        }
        client.send(&call(MODERN, 100, "stuck", json!({}))).await;
        if by_signal {
            client.stop.cancel();
        } else {
            client.end_input().await;
        }

        tokio::time::timeout(7 * SECOND, &mut client.served).await.unwrap().unwrap().unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn an_output_that_fails_for_another_reason_is_an_error() {
    let input = io::Cursor::new(format!("{}\n", hello(VERSIONS[0])));
    let full = io::Cursor::new(Box::<[u8]>::from([0; 8]));

    let served = serve_streams(engine(), input, full, std::future::pending()).await;

    assert_eq!(served.unwrap_err().kind(), io::ErrorKind::WriteZero);
}
