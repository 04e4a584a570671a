//! Bad input over HTTP gets a quick, clear refusal, and other clients carry on.

use serde_json::json;
use tokio::time;

use crate::support::{
    LIMIT, MODERN, SECOND, Server, call, call_of_depth, call_of_size, hello, listen, text,
};

const CHUNKED: [&str; 2] = ["Content-Length", "Transfer-Encoding: chunked"];

fn chunked(body: &str) -> String {
    let chunks = body.as_bytes().chunks(100_000).chain([&[][..]]);
    let frame =
        |chunk: &[u8]| format!("{:x}\r\n{}\r\n", chunk.len(), str::from_utf8(chunk).unwrap());
    chunks.map(frame).collect()
}

#[tokio::test]
async fn what_is_not_a_message_is_refused_with_its_cause_on_both_transports() {
    let server = Server::start().await;
    let (_stream, messages) = server.open_stream().await;
    let mut connection = server.connect().await;

    for route in ["POST /mcp", &messages] {
        for (body, words) in [
            ("{not json".into(), "not JSON"),
            (String::new(), "not JSON"),
            (format!("[{}]", hello(MODERN)), "Batches"),
            (r#"{"hello": "world"}"#.into(), "JSON-RPC 2.0"),
            (r#"{"jsonrpc": "2.0", "id": 1.5, "method": "ping"}"#.into(), "JSON-RPC 2.0"),
            (call_of_depth(128), "128 levels"),
            (call_of_depth(1_000_000), "128 levels"),
        ] {
            connection.ask(route, &[], &body).await.assert_refusal(400, words);
        }
    }
    assert_eq!(text(&connection.ask("POST /mcp", &[], &call_of_depth(127)).await.json()), "deep");
}

#[tokio::test]
async fn a_body_that_does_not_say_it_is_json_is_refused_in_json() {
    let server = Server::start().await;
    for header in ["Content-Type", "Content-Type: application/x-www-form-urlencoded"] {
        server.post(&hello(MODERN), &[header]).await.assert_refusal(415, "application/json");
    }
}

#[tokio::test]
async fn a_request_may_have_8_mib_whole_or_in_chunks() {
    let server = Server::start().await;
    let (largest, length) = call_of_size(LIMIT);

    assert_eq!(text(&server.ask("POST /mcp", &[], &largest).await.json()), length);
    assert_eq!(text(&server.ask("POST /mcp", &CHUNKED, &chunked(&largest)).await.json()), length);
}

#[tokio::test]
async fn a_larger_one_gets_413_and_the_connections_next_request_works() {
    let server = Server::start().await;
    let (_stream, messages) = server.open_stream().await;
    let mut connection = server.connect().await;

    for (route, bytes) in
        [("POST /mcp", LIMIT + 1), ("POST /mcp", 5 * LIMIT), (&messages, 2 * LIMIT)]
    {
        let (body, _) = call_of_size(bytes);
        for (headers, body) in [(&CHUNKED[..], &chunked(&body)), (&[], &body)] {
            connection.ask(route, headers, body).await.assert_refusal(413, "8 MiB");
            connection.assert_usable().await;
        }
    }
}

#[tokio::test]
async fn a_large_upload_that_is_refused_for_another_reason_still_gets_its_answer() {
    let server = Server::start().await;
    let mut connection = server.connect().await;
    let (body, _) = call_of_size(2 * LIMIT);

    connection.ask("POST /mcp", &["Authorization"], &body).await.assert_refusal(401, "token");
    connection.ask("POST /mpc", &[], &body).await.assert_refusal(404, "No such route");
    connection.assert_usable().await;
}

#[tokio::test]
async fn a_declared_size_is_refused_before_the_body_is_sent() {
    let server = Server::start().await;
    let huge = "Content-Length: 1000000000000";

    for headers in [&[huge][..], &[huge, "Expect: 100-continue"]] {
        server.ask("POST /mcp", headers, "").await.assert_refusal(413, "8 MiB");
    }
}

#[tokio::test]
async fn a_client_that_was_told_to_continue_hears_the_413_too() {
    let server = Server::start().await;
    let mut connection = server.connect().await;
    connection.send("POST /mcp", &[CHUNKED[0], CHUNKED[1], "Expect: 100-continue"], "").await;
    assert_eq!(connection.head().await.status, 100);

    connection.write(&chunked(&call_of_size(4 * LIMIT).0)).await;

    connection.answer().await.assert_refusal(413, "8 MiB");
    connection.assert_usable().await;
}

#[tokio::test]
async fn a_stalled_upload_gets_408_after_five_seconds_and_holds_up_nobody() {
    let server = Server::start().await;
    let mut stalled = server.connect().await;
    stalled.send("POST /mcp", &["Content-Length: 100", "Expect: 100-continue"], "").await;
    assert_eq!(stalled.head().await.status, 100);
    server.connect().await.assert_usable().await;

    time::pause();
    time::advance(5 * SECOND).await;
    time::resume();

    let answer = time::timeout(4 * SECOND, stalled.answer()).await.unwrap();
    answer.assert_refusal(408, "paused for 5 seconds");
}

/// Subscriptions count as streams too, so one session fills the cap without 1,024 descriptors.
#[tokio::test]
async fn past_512_streams_the_next_is_refused_until_one_ends() {
    let server = Server::start().await;
    let (mut stream, messages) = server.open_stream().await;
    let mut connection = server.connect().await;
    for id in 1..512 {
        assert_eq!(connection.ask(&messages, &[], &listen(id).to_string()).await.status, 202);
        assert_eq!(stream.message().await["method"], "notifications/subscriptions/acknowledged");
    }

    server.ask("GET /sse", &[], "").await.assert_refusal(503, "limit of 512");
    let refused = server.post(&listen(1), &[]).await;
    assert!(refused.body.contains("limit of 512"), "{refused:?}");
    connection.assert_usable().await;
    connection.ask(&messages, &[], &call(MODERN, 512, "echo", json!({})).to_string()).await;
    assert_eq!(stream.message().await["id"], 512);

    let cancel =
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}});
    connection.ask(&messages, &[], &cancel.to_string()).await;
    connection.assert_usable().await;
    server.open_stream().await;
}
