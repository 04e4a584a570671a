//! What a server and a client say to each other passes as it was said.

use band_mcp_engine::{Call, Content, Reply};
use band_mcp_mount::Upstream;
use proptest::{collection::vec, prelude::*, strategy::ValueTree, test_runner::TestRunner};
use serde_json::{Value, json};

use crate::{
    child::child,
    stub::{Answer, Request, Stub},
    support::{Host, discovered, mirrored, progress, result, text, tool},
};

/// A server with the tool `mirror` on each way that an answer can take.
async fn on_every_transport() -> Vec<(Host, Option<Stub>)> {
    let frames: [fn(String) -> Answer; 2] = [
        |message| Answer::raw(200, "application/json", message),
        |message| Answer::raw(200, "text/event-stream", format!("data: {message}\n\n")),
    ];
    let mut hosts = vec![(Host::mounting(child("older")).await, None)];
    for (stub, frame) in [Stub::modern(), Stub::older()].into_iter().zip(frames) {
        stub.lists(vec![tool("mirror")]);
        stub.on("tools/call", move |request| frame(mirrored(&request.body)));
        hosts.push((Host::mounting(stub.upstream()).await, Some(stub)));
    }
    hosts
}

fn any_object() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<i64>().prop_map(Value::from),
        any::<u64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        (0.0..1000.0).prop_map(Value::from),
        any::<String>().prop_map(Value::from),
    ];
    let object = |value| vec(("[a-z]{1,2}", value), 0..6).prop_map(Value::from_iter);
    let value = leaf.prop_recursive(3, 20, 4, move |inner| {
        prop_oneof![vec(inner.clone(), 0..4).prop_map(Value::from), object(inner)]
    });
    object(value.boxed())
}

#[tokio::test]
async fn any_arguments_and_any_result_keep_their_order_and_their_numbers() {
    let (mut runner, objects) = (TestRunner::deterministic(), any_object());
    for (host, _stub) in on_every_transport().await {
        for _ in 0..100 {
            let [arguments, meta] =
                [(); 2].map(|()| objects.new_tree(&mut runner).unwrap().current());
            let call = Call::new("up__mirror", arguments.clone());
            let reply = host.engine.call(call.with_meta(meta.as_object().unwrap().clone())).await;

            assert_eq!(reply.result(), arguments.to_string());
            let Content::Other(block) = &reply.content[1] else { panic!("{reply:?}") };
            assert_eq!(block["extension"].to_string(), arguments.to_string());
            assert_eq!(reply.structured.unwrap().to_string(), arguments.to_string());
            assert_eq!(Value::from(reply.meta).to_string(), meta.to_string());
        }
    }
}

async fn answered_with(host: &Host, result: &str) -> Reply {
    host.call("mirror", json!({"verbatim": result})).await
}

#[tokio::test]
async fn half_a_surrogate_pair_becomes_a_replacement_character() {
    for (host, _stub) in on_every_transport().await {
        let cut = r#"{"content":[{"type":"text","text":"\ud83d\ude00 \ud83d"}]}"#;
        assert_eq!(answered_with(&host, cut).await.result(), "😀 \u{fffd}");
    }
}

#[tokio::test]
async fn an_answer_that_cannot_be_read_fails_its_call_and_no_other() {
    let too_deep = "[".repeat(200) + &"]".repeat(200);
    for (host, _stub) in on_every_transport().await {
        for unreadable in [r#"{"mean": NaN}"#, r#"{"text": "\q}"}"#, "{\"a\": 1e999}", &too_deep] {
            let reply = answered_with(&host, unreadable).await;
            assert!(reply.result().contains("cannot be read as JSON"), "{reply:?}");
        }
        assert!(answered_with(&host, "null").await.result().contains("not valid MCP"));
        assert_eq!(host.call("mirror", json!({})).await.result(), "{}");
    }
}

#[tokio::test]
async fn a_tool_keeps_all_that_describes_it() {
    let extra = json!({
        "annotations": {"openWorldHint": false}, "icons": [{"src": "data:,"}],
        "outputSchema": {"type": "object"}, "_meta": {"ui": {"visibility": ["model", "app"]}},
    });
    let mut listed = extra.clone();
    (listed["name"], listed["title"]) = ("dig".into(), "Dig a bed".into());
    listed["description"] = "Digs. ".repeat(1000).into();
    let for_an_app = json!({"name": "refresh", "_meta": {"ui": {"visibility": ["app"]}}});
    let stub = Stub::modern();
    stub.lists(vec![listed.clone(), for_an_app]);
    stub.on("server/discover", |request| {
        let mut hello = discovered();
        hello["instructions"] = "Shut the gate.".into();
        request.answer(hello)
    });
    let host = Host::mounting(stub.upstream()).await;

    assert_eq!(host.tools(), ["dig"]);
    let tool = &host.engine.tools()[0];
    assert_eq!(tool.title.as_deref(), Some("Dig a bed"));
    assert_eq!(tool.description, listed["description"]);
    assert_eq!(Value::from(tool.extra.clone()), extra);
    let instructions = "About the tools whose names start with `up__`:\nShut the gate.";
    assert_eq!(host.engine.instructions().as_deref(), Some(instructions));
}

#[tokio::test]
async fn tools_can_be_included_excluded_and_listed_flat() {
    let stub = Stub::modern();
    let schema = json!({"properties": {"city": {"type": ["string", "null"]}}});
    stub.lists(vec![json!({"name": "a", "inputSchema": schema}), tool("b"), tool("c")]);
    let upstream = Upstream::from(stub.upstream()).include_tools(["a", "b"]).exclude_tools(["b"]);
    let host = Host::mounting(upstream.flat_schemas()).await;

    assert_eq!(host.tools(), ["a"]);
    assert_eq!(host.engine.tools()[0].input_schema["properties"]["city"]["type"], "string");
    assert!(host.error_of("b").await.starts_with("Unknown tool"));
}

#[tokio::test]
async fn a_name_starts_with_a_letter_or_an_underscore() {
    let stub = Stub::modern();
    let host = Host::mounting(Upstream::http("1vault", &stub.url())).await;

    assert_eq!(host.tools(), ["_1vault__echo"]);
    for name in ["_1vault__echo", "1vault__echo"] {
        assert_eq!(host.engine.call(Call::new(name, ())).await.result(), "{}");
    }
}

#[tokio::test]
async fn an_empty_cursor_is_followed() {
    let stub = Stub::modern();
    stub.on("tools/list", |request| match request.body["params"]["cursor"].as_str() {
        None => request.answer(json!({"tools": [tool("first")], "nextCursor": ""})),
        Some(_) => request.answer(json!({"tools": [tool("second")]})),
    });
    assert_eq!(Host::mounting(stub.upstream()).await.tools(), ["first", "second"]);
}

#[tokio::test]
async fn progress_never_falls() {
    let stub = Stub::modern();
    stub.on("tools/call", |request| {
        let reports = [2, 1, 3].map(|done| progress(&request.body, done, 3, "rows"));
        Answer::events(reports.into_iter().chain([result(&request.body, text(""))]).collect())
    });
    let (_, reports) = Host::mounting(stub.upstream()).await.call_with_progress("echo").await;
    assert_eq!(reports, ["2/3 rows", "3/3 rows"]);
}

#[tokio::test]
async fn a_server_gets_its_own_cookies_back() {
    let (stub, other) = (Stub::modern(), Stub::modern());
    stub.on("server/discover", |request| {
        request.answer(discovered()).with_header("set-cookie", "replica=b; Path=/")
    });
    let host = Host::mounting(stub.upstream()).await;
    let _other_host = Host::mounting(other.upstream()).await;

    assert_eq!(stub.seen("tools/list")[0].header("cookie"), "replica=b");
    assert_eq!(other.seen("tools/list")[0].header("cookie"), "");

    stub.on("tools/call", |request| {
        request.answer(text("")).with_header("set-cookie", &format!("n{}=x", request.body["id"]))
    });
    for _ in 0..100 {
        host.text_of("echo").await;
    }
    let most = stub.requests().iter().map(|it| it.header("cookie").split("; ").count()).max();
    assert_eq!(most, Some(64));
}

#[tokio::test]
async fn a_result_loses_credentials_alone_and_an_error_the_guesses_too() {
    fn said(request: &Request) -> String {
        let host = request.header("host");
        format!("2024-05-17 database http://{host}/mcp-guide hush-header hush-query")
    }
    let stub = Stub::modern();
    stub.on("tools/call", |request| {
        let mut result = text(said(request));
        result["isError"] = request.body["params"]["arguments"]["fail"].clone();
        request.answer(result)
    });
    let url = format!("{}?features=database&api_key=hush-query", stub.url());
    let upstream =
        Upstream::http("up", &url).header("Version", "2024-05-17").header("X-Token", "hush-header");
    let host = Host::mounting(upstream).await;

    let expected = format!("2024-05-17 database {}-guide [redacted] [redacted]", stub.url());
    assert_eq!(host.call("echo", json!({})).await.result(), expected);
    assert_eq!(
        host.call("echo", json!({"fail": true})).await.result(),
        "[redacted] [redacted] [redacted]-guide [redacted] [redacted]"
    );
}
