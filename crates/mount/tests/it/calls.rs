//! Calls to a server on HTTP: what comes back, and what is said when nothing does.

use std::{
    convert::Infallible,
    sync::{Arc, OnceLock},
};

use axum::body::Body;
use band_mcp_engine::{Call, Content};
use futures::{StreamExt, channel::mpsc, future::join_all, stream};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::Barrier;
use tokio_util::sync::CancellationToken;

use crate::{
    stub::{Answer, Reaction, Stub},
    support::{Host, error, progress, result, soon, text, until},
};

#[tokio::test]
async fn a_result_is_kept_whole() {
    let others = [
        json!({"type": "audio", "data": "UklGRg==", "mimeType": "audio/wav"}),
        json!({"type": "resource", "resource": {"uri": "file:///a", "blob": "AAEC"}}),
        json!({"type": "resource_link", "uri": "file:///b", "name": "b"}),
        json!({"type": "text", "text": "Psst", "annotations": {"audience": ["user"]}}),
    ];
    let of_a_later_protocol = json!({"type": "hologram", "depth": 3});
    for others in [others.to_vec(), vec![of_a_later_protocol]] {
        let mut blocks = vec![
            json!({"type": "text", "text": "Storm"}),
            json!({"type": "image", "data": "iVBORw==", "mimeType": "image/png"}),
        ];
        blocks.extend(others.clone());
        let stub = Stub::modern();
        stub.on("tools/call", move |request| {
            request.answer(json!({
                "resultType": "complete", "content": blocks,
                "structuredContent": {"wind": 9}, "isError": true,
            }))
        });
        let reply = Host::mounting(stub.upstream()).await.call("echo", json!({})).await;

        let image = Content::Image { data: "iVBORw==".into(), mime_type: "image/png".into() };
        let expected = [Content::Text("Storm".into()), image];
        let expected: Vec<_> =
            expected.into_iter().chain(others.into_iter().map(Content::Other)).collect();
        assert_eq!(reply.content, expected);
        assert_eq!(reply.structured, Some(json!({"wind": 9})));
        assert!(reply.is_error);
    }
}

#[tokio::test]
async fn a_tool_is_called_by_its_own_name_with_its_own_arguments() {
    let stub = Stub::modern();
    let properties = json!({
        "chat_id": {"type": "integer"}, "region": {"type": "string", "x-mcp-header": "Region"},
    });
    let schema = json!({"type": "object", "properties": properties});
    stub.lists(vec![json!({"name": "chats/send.v2", "inputSchema": schema})]);
    let host = Host::mounting(stub.upstream()).await;

    let arguments = json!({"chat_id": 7, "region": "north"});
    assert!(!host.call("chats_send_v2", arguments.clone()).await.is_error);

    let call = &stub.seen("tools/call")[0];
    assert_eq!(call.body["params"]["name"], "chats/send.v2");
    assert_eq!(call.body["params"]["arguments"], arguments);
    assert_eq!(call.header("mcp-param-region"), "north");
}

#[tokio::test(flavor = "multi_thread")]
async fn progress_arrives_whole_in_order_and_before_the_result() {
    for stub in [Stub::modern(), Stub::older()] {
        stub.on("tools/call", |request| {
            let reports = (1..=100).map(|done| progress(&request.body, done, 100, "sheep"));
            Answer::events(reports.chain([result(&request.body, text("Asleep"))]).collect())
        });
        let host = Host::mounting(stub.upstream()).await;

        for (reply, reports) in join_all([(); 4].map(|()| host.call_with_progress("echo"))).await {
            assert_eq!(reply.result(), "Asleep");
            assert_eq!(reports, (1..=100).map(|n| format!("{n}/100 sheep")).collect::<Vec<_>>());
        }
    }
}

#[tokio::test]
async fn many_slow_calls_run_at_once() {
    let (stub, all_arrived) = (Stub::modern(), Arc::new(Barrier::new(64)));
    stub.on("tools/call", move |request| {
        let answer = result(&request.body, text(request.body["params"]["arguments"].to_string()));
        let all_arrived = Arc::clone(&all_arrived);
        let body = stream::once(async move {
            all_arrived.wait().await;
            Ok::<_, Infallible>(answer.to_string())
        });
        Answer::raw(200, "application/json", Body::from_stream(body))
    });
    let host = Host::mounting(stub.upstream()).await;

    let replies = join_all((0..64).map(|number| host.call("echo", json!({"n": number})))).await;
    for (number, reply) in replies.iter().enumerate() {
        assert_eq!(reply.result(), json!({"n": number}).to_string());
    }
}

#[tokio::test]
async fn a_modern_server_learns_of_a_cancellation_by_the_end_of_its_stream() {
    let stub = Stub::modern();
    let (stream, events) = mpsc::unbounded::<Value>();
    let events = Mutex::new(Some(events));
    stub.on("tools/call", move |_| Answer::stream(events.lock().take().unwrap()));
    let host = Host::mounting(stub.upstream()).await;

    let cancel = CancellationToken::new();
    let call = Call::new("up__echo", json!({})).cancel_on(cancel.clone().cancelled_owned());
    tokio::spawn(host.engine.call(call));
    until("the call arrives", || stub.seen("tools/call").len() == 1).await;
    cancel.cancel();

    until("the stream is dropped", || stream.is_closed()).await;
    assert!(stub.seen("notifications/cancelled").is_empty());
}

#[tokio::test]
async fn an_older_server_is_told_of_a_dropped_call_even_as_we_close() {
    let stub = Stub::older();
    stub.on("tools/call", |_| Answer::Silence);
    let host = Host::mounting(stub.upstream()).await;

    tokio::select! {
        reply = host.call("echo", json!({})) => panic!("{reply:?}"),
        () = until("the call arrives", || stub.seen("tools/call").len() == 1) => {}
    }
    host.mounts.close().await;

    let notice = &stub.seen("notifications/cancelled")[0];
    assert_eq!(notice.body["params"]["requestId"], stub.seen("tools/call")[0].body["id"]);
}

#[tokio::test]
async fn a_call_of_unknown_fate_says_so_and_is_sent_once() {
    let endings: [Reaction; 7] = [
        |_| Answer::HangUp,
        |_| Answer::status(502),
        |_| Answer::status(303).with_header("location", "/mcp"),
        |_| Answer::raw(200, "application/json", "{\"jsonrpc\":"),
        |request| Answer::events(vec![progress(&request.body, 1, 2, "half")]),
        |request| Answer::json(500, &error(&request.body, -32603, "Out of ink")),
        // A stream that could be resumed, were the server still there for it.
        |_| Answer::raw(200, "text/event-stream", "id: 1\ndata:\n\n"),
    ];
    let stubs = endings.into_iter().flat_map(|end| [(Stub::modern(), end), (Stub::older(), end)]);
    join_all(stubs.map(async |(stub, ending)| {
        stub.on("tools/call", ending);
        let host = Host::mounting(stub.upstream()).await;

        let error = host.error_of("echo").await;
        assert!(error.contains("may have gone through"), "{error}");
        soon("the server is checked", || stub.seen("tools/list").len() > 1).await;
        assert_eq!(stub.seen("tools/call").len(), 1, "{error}");
        assert!(host.is_up(), "{error}");
    }))
    .await;
}

#[tokio::test]
async fn a_refusal_is_passed_on_as_one_whatever_id_it_gives() {
    let stub = Stub::older();
    stub.on("tools/call", |_| Answer::json(400, &error(&json!({}), -32602, "No such\ncity.")));
    let host = Host::mounting(stub.upstream()).await;

    assert_eq!(
        host.error_of("echo").await,
        "The server `up` failed: it answered with error -32602: No such city. \
         The call was refused before it ran."
    );
}

#[tokio::test]
async fn a_stream_that_breaks_off_is_resumed_without_a_second_call() {
    let (stub, call) = (Stub::older(), Arc::new(OnceLock::new()));
    let noted = Arc::clone(&call);
    stub.on("tools/call", move |request| {
        noted.set(request.body.clone()).unwrap();
        Answer::raw(200, "text/event-stream", "id: 7\nretry: 10\ndata:\n\n")
    });
    stub.on("GET", move |request| match request.header("last-event-id") {
        "7" => Answer::events(vec![result(call.get().unwrap(), text("Resumed"))]),
        _ => Answer::status(405),
    });
    let host = Host::mounting(stub.upstream()).await;

    assert_eq!(host.call("echo", json!({})).await.result(), "Resumed");
    assert_eq!(stub.seen("tools/call").len(), 1);
}

#[tokio::test]
async fn a_server_may_ask_to_be_called_again_but_not_for_input() {
    let stub = Stub::modern();
    stub.on("tools/call", |request| match request.body["params"]["requestState"].as_str() {
        Some(state) => request.answer(text(state)),
        None => request.answer(json!({"resultType": "input_required", "requestState": "step 2"})),
    });
    let host = Host::mounting(stub.upstream()).await;
    assert_eq!(host.call("echo", json!({})).await.result(), "step 2");

    stub.on("tools/call", |request| {
        let asks = json!({"where": {"method": "roots/list"}});
        request.answer(json!({"resultType": "input_required", "inputRequests": asks}))
    });
    assert!(host.error_of("echo").await.contains("asks for input"));
}

#[tokio::test]
async fn a_reply_over_the_limit_names_it_and_one_under_it_arrives() {
    const LIMIT: usize = 16 << 20;
    let stub = Stub::modern();
    let host = Host::mounting(stub.upstream()).await;
    let endless: [Reaction; 2] = [
        |_| Answer::raw(200, "application/json", endless_body("{\"result\": \"")),
        |_| Answer::raw(200, "text/event-stream", endless_body("data: ")),
    ];
    for answer in endless {
        stub.on("tools/call", answer);
        let error = host.error_of("echo").await;
        assert!(error.contains("over the limit of 16 MiB"), "{error}");
    }

    stub.on("tools/call", |request| request.answer(text("x".repeat(LIMIT - 1024))));
    assert_eq!(host.call("echo", json!({})).await.result().len(), LIMIT - 1024);
}

fn endless_body(start: &str) -> Body {
    let chunks = stream::iter([start.to_owned()]).chain(stream::repeat("x".repeat(1 << 16)));
    Body::from_stream(chunks.map(Ok::<_, Infallible>))
}
