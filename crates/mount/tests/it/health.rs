//! Servers on HTTP that come and go.

use futures::channel::mpsc;
use parking_lot::Mutex;
use serde_json::json;

use crate::{
    stub::{Answer, Reaction, Stub},
    support::{Host, error, initialized, result, skip, soon, text, tool, until},
};

#[tokio::test]
async fn a_server_that_starts_late_is_picked_up() {
    let mut stub = Stub::modern();
    stub.stop().await;
    let host = Host::mounting(stub.upstream()).await;
    assert_eq!(host.problem(), "it refused the connection");

    stub.start();
    until("it is up", || host.is_up()).await;
    assert_eq!(host.mounts.problem("up"), None);
    assert_eq!(host.tools(), ["echo"]);
}

#[tokio::test]
async fn a_server_that_dies_is_down_at_once_and_comes_back_with_its_new_tools() {
    let mut stub = Stub::modern();
    let host = Host::mounting(stub.upstream()).await;
    stub.stop().await;

    assert!(host.error_of("echo").await.contains("The call was not sent"));
    soon("it is down", || !host.is_up()).await;
    assert_eq!(
        host.error_of("echo").await,
        "The server `up` is not connected: it refused the connection. \
         The call was not sent; try again later."
    );

    stub.lists(vec![tool("new")]);
    stub.start();
    until("it is back", || host.is_up()).await;
    assert_eq!(host.call("new", json!({})).await.result(), "{}");
    assert_eq!(stub.seen("tools/call").len(), 1);
}

#[tokio::test]
async fn an_idle_server_is_found_dead() {
    let stub = Stub::modern();
    let host = Host::mounting(stub.upstream()).await;
    stub.stop().await;

    skip(10).await;
    soon("it is down", || !host.is_up()).await;
}

#[tokio::test]
async fn an_idle_server_is_found_hung() {
    let stub = Stub::modern();
    let host = Host::mounting(stub.upstream()).await;
    stub.on("tools/list", |_| Answer::Silence);

    skip(10).await;
    until("it is checked", || stub.seen("tools/list").len() == 2).await;
    skip(10).await;
    soon("it is down", || host.problem() == "it gave no answer within 10 s").await;
}

#[tokio::test]
async fn a_server_that_limits_our_rate_is_not_down() {
    let stub = Stub::modern();
    let host = Host::mounting(stub.upstream()).await;
    stub.on("tools/list", |_| Answer::status(429));

    skip(10).await;
    until("it is checked", || stub.seen("tools/list").len() == 2).await;
    // The call takes a whole round trip, so the 429 has been read when it ends.
    assert!(!host.call("echo", json!({})).await.is_error);
    assert!(host.is_up());
}

#[tokio::test]
async fn a_forgotten_session_is_replaced_and_the_call_is_not_repeated() {
    let refusals: [Reaction; 2] = [
        |_| Answer::status(404),
        |_| Answer::json(400, &error(&json!({}), -32000, "No valid session ID provided")),
    ];
    for refusal in refusals {
        let stub = Stub::older();
        let host = Host::mounting(stub.upstream()).await;
        stub.on("initialize", |request| {
            request.answer(initialized("2025-06-18")).with_header("mcp-session-id", "second")
        });
        let results = [("tools/list", json!({"tools": [tool("new")]})), ("tools/call", text("Hi"))];
        for (method, result) in results {
            stub.on(method, move |request| match request.header("mcp-session-id") {
                "second" => request.answer(result.clone()),
                _ => refusal(request),
            });
        }

        host.error_of("echo").await;
        soon("it is back", || host.tools() == ["new"]).await;
        assert_eq!(stub.seen("tools/call").len(), 1);
        assert_eq!(host.call("new", json!({})).await.result(), "Hi");
    }
}

#[tokio::test]
async fn a_server_that_drains_still_answers_the_call_that_it_holds() {
    let stub = Stub::modern();
    let (answer, events) = mpsc::unbounded();
    let events = Mutex::new(Some(events));
    stub.on("tools/call", move |_| Answer::stream(events.lock().take().unwrap()));
    let host = Host::mounting(stub.upstream()).await;

    let drain = async {
        until("the call arrives", || stub.seen("tools/call").len() == 1).await;
        stub.stop_accepting().await;
        skip(10).await;
        soon("it is down", || !host.is_up()).await;
        skip(5).await;
        answer.unbounded_send(result(&stub.seen("tools/call")[0].body, text("Late"))).unwrap();
    };
    let (reply, ()) = tokio::join!(host.call("echo", json!({})), drain);
    assert_eq!(reply.result(), "Late");
}

#[tokio::test]
async fn closing_does_not_wait_for_a_server_that_hangs() {
    let stub = Stub::older();
    stub.on("tools/call", |_| Answer::Silence);
    stub.on("DELETE", |_| Answer::Silence);
    let host = Host::mounting(stub.upstream()).await;

    let close = async {
        until("the call arrives", || stub.seen("tools/call").len() == 1).await;
        host.mounts.close().await;
    };
    let (error, ()) = tokio::join!(host.error_of("echo"), close);
    assert!(error.contains("may have gone through"), "{error}");
    assert_eq!(host.problem(), "it has been unmounted");
}
