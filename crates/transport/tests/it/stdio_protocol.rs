//! MCP on stdio, in every version.

use serde_json::json;

use crate::support::{
    LINE_ENDS, MODERN, SECOND, Stdio, VERSIONS, assert_error, call, call_with_progress, echo,
    engine, hello, listen, request, text,
};

#[tokio::test]
async fn a_client_of_any_version_is_greeted_lists_and_calls() {
    for version in VERSIONS {
        let mut client = Stdio::start(&engine());

        let greeting = client.ask(&hello(version)).await["result"].take();
        if version == MODERN {
            assert!(
                VERSIONS.iter().all(|it| greeting["supportedVersions"].to_string().contains(it))
            );
        } else {
            assert_eq!(greeting["protocolVersion"], version);
            assert_eq!(greeting["serverInfo"], json!({"name": "band", "version": "1.2.3"}));
        }
        assert_eq!(greeting["instructions"], "Be brief.");
        assert_eq!(
            greeting["capabilities"],
            json!({"prompts": {}, "resources": {}, "tools": {"listChanged": false}})
        );

        let listing = client.ask(&request(version, 1, "tools/list", json!({}))).await;
        assert_eq!(listing["result"]["tools"][0]["name"], "echo");
        assert_eq!(listing["result"].get("resultType").is_some(), version == MODERN);
        let answer = client.ask(&call(version, 2, "echo", json!({"text": LINE_ENDS}))).await;
        assert_eq!((text(&answer), &answer["result"]["isError"]), (LINE_ENDS, &json!(false)));
    }
}

#[tokio::test]
async fn a_client_from_the_future_is_offered_a_version_that_we_speak() {
    let greeting = Stdio::start(&engine()).ask(&hello("2099-01-01")).await;

    assert_eq!(greeting["result"]["protocolVersion"], "2025-11-25");
}

#[tokio::test]
async fn a_tools_effect_becomes_its_hints() {
    let mut client = Stdio::start(&engine());

    let listing = client.ask(&request(MODERN, 1, "tools/list", json!({}))).await;

    let tools = listing["result"]["tools"].as_array().unwrap();
    let hints = |name| &tools.iter().find(|tool| tool["name"] == name).unwrap()["annotations"];
    assert_eq!(hints("echo"), &json!({"readOnlyHint": true}));
    assert_eq!(hints("stuck"), &json!({"readOnlyHint": false, "destructiveHint": true}));
    assert_eq!(
        hints("slow"),
        &json!({"readOnlyHint": false, "destructiveHint": false, "idempotentHint": true})
    );
}

#[tokio::test]
async fn a_result_keeps_its_blocks_and_a_failed_call_is_a_result_too() {
    let mut client = Stdio::start(&engine());

    let drawn = client.ask(&request(MODERN, 1, "tools/call", json!({"name": "draw"}))).await;
    let blocks = json!([
        {"type": "image", "data": "AAAA", "mimeType": "image/png"},
        {"type": "audio", "data": "AA==", "mimeType": "audio/wav"},
    ]);
    assert_eq!(drawn["result"]["content"], blocks);
    assert_eq!(drawn["result"]["structuredContent"], json!({"width": 1}));

    let unknown = client.ask(&call(MODERN, 2, "eco", json!({}))).await;
    assert_eq!(unknown["result"]["isError"], true);
    assert!(text(&unknown).contains("Did you mean `echo`?"));
}

#[tokio::test]
async fn arguments_may_be_null_or_json_text_and_params_may_be_null() {
    let mut client = Stdio::connect(&engine(), VERSIONS[3]).await;
    let mut echo = async |arguments| client.ask(&call(VERSIONS[3], 1, "echo", arguments)).await;

    assert_eq!(text(&echo(json!(null)).await), "");
    assert_eq!(text(&echo(json!("")).await), "");
    assert_eq!(text(&echo(json!("\n{\"text\": \"größe\"}")).await), "größe");
    for wrong in [json!([]), json!("[]"), json!(r#"{}, "name": "stuck""#)] {
        assert_error(&echo(wrong).await, -32602, "tools/call");
    }
    let listing = client.ask(&request(VERSIONS[3], 2, "tools/list", json!(null))).await;
    assert!(listing["result"]["tools"].is_array(), "{listing}");
}

#[tokio::test]
async fn probes_get_empty_lists_and_other_mistakes_their_error_codes() {
    for version in [VERSIONS[0], MODERN] {
        let mut client = Stdio::connect(&engine(), version).await;
        let mut ask = async |method, params| client.ask(&request(version, 1, method, params)).await;

        assert_eq!(ask("prompts/list", json!({})).await["result"]["prompts"], json!([]));
        assert_eq!(ask("resources/list", json!({})).await["result"]["resources"], json!([]));
        assert_error(&ask("tools/dance", json!({})).await, -32601, "not found");
        assert_error(&ask("tools/call", json!({"name": 7})).await, -32602, "tools/call");
    }
}

#[tokio::test]
async fn progress_comes_before_the_result_and_only_if_asked_for() {
    for version in VERSIONS {
        let mut client = Stdio::connect(&engine(), version).await;

        client.send(&call_with_progress(version, 1)).await;

        for done in [1.0, 2.0] {
            let report = client.receive().await;
            assert_eq!(report["method"], "notifications/progress");
            assert_eq!(
                report["params"],
                json!({"progressToken": "p", "progress": done, "total": 2.0, "message": LINE_ENDS})
            );
        }
        assert_eq!(text(&client.receive().await), "counted");
        assert_eq!(text(&client.ask(&call(version, 2, "count", json!({}))).await), "counted");
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_call_stops_and_gets_no_answer() {
    for version in VERSIONS {
        let engine = engine();
        let mut activity = engine.activity();
        let mut client = Stdio::connect(&engine, version).await;
        client.send(&call(version, 1, "stuck", json!({}))).await;
        activity.next().await;

        let params = json!({"requestId": 1});
        let cancel =
            json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params});
        client.send(&cancel).await;

        let ended = json!(activity.next().await.unwrap().block);
        assert!(
            ended["content"][0]["text"].as_str().unwrap().starts_with("The call was cancelled")
        );
        client.ask(&call(version, 2, "echo", json!({}))).await;
        client.end_input().await;
        client.assert_ends().await;
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn writes_to_a_room_keep_the_order_of_their_lines_on_any_runtime() {
    let mut client = Stdio::connect(&engine(), VERSIONS[3]).await;
    let posts = (0..300).map(|id| call(VERSIONS[3], id, "post", json!({"chat_id": "deck"})));

    client.write(posts.map(|post| post.to_string()).collect::<Vec<_>>().join("\n") + "\n").await;

    for _ in 0..300 {
        let answer = client.receive().await;
        assert_eq!(text(&answer), answer["id"].to_string());
    }
}

#[tokio::test(start_paused = true)]
async fn a_client_with_a_handshake_is_told_when_the_listing_changes() {
    let engine = engine();
    let mount = engine.mount("docs").unwrap();
    let mut client = Stdio::start(&engine);
    let greeting = client.ask(&hello(VERSIONS[0])).await;
    assert_eq!(greeting["result"]["capabilities"]["tools"]["listChanged"], true);

    mount.up(vec![echo()]);

    assert_eq!(client.receive().await["method"], "notifications/tools/list_changed");
    let listing = client.ask(&request(VERSIONS[0], 1, "tools/list", json!({}))).await;
    assert!(listing.to_string().contains("docs__echo"));
}

#[tokio::test(start_paused = true)]
async fn a_client_without_a_handshake_is_told_only_through_its_subscription() {
    let engine = engine();
    let mount = engine.mount("docs").unwrap();
    let mut client = Stdio::start(&engine);
    client.ask(&call(MODERN, 1, "echo", json!({}))).await;
    mount.up(vec![echo()]);
    tokio::time::sleep(SECOND).await;

    client.send(&listen(2)).await;
    assert_eq!(client.receive().await["method"], "notifications/subscriptions/acknowledged");
    drop(mount);

    let change = client.receive().await;
    assert_eq!(change["method"], "notifications/tools/list_changed");
    assert_eq!(change["params"]["_meta"]["io.modelcontextprotocol/subscriptionId"], 2);
    client.end_input().await;
    assert_eq!(client.receive().await["id"], 2);
    client.assert_ends().await;
}

#[tokio::test(start_paused = true)]
async fn the_first_listing_waits_for_a_mounted_server_and_holds_up_no_call() {
    let engine = engine();
    let mount = engine.mount("docs").unwrap();
    let mut client = Stdio::start(&engine);

    client.send(&request(MODERN, 1, "tools/list", json!({}))).await;
    client.ask(&call(MODERN, 2, "echo", json!({}))).await;
    mount.up(vec![echo()]);

    assert!(client.receive().await.to_string().contains("docs__echo"));
}
