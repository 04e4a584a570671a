//! How a mounted server's tools, results and instructions reach a client.

use band_mcp_engine::{Content, Context, Effect, Engine, Reply};
use serde_json::{Value, json};

use crate::support::{MODERN, Stdio, VERSIONS, call, echo, hello, request, text, tool};

#[tokio::test]
async fn a_tool_is_listed_with_all_that_describes_it() {
    let extra = json!({
        "annotations": {"title": "Echo", "readOnlyHint": true, "openWorldHint": false},
        "icons": [{"src": "data:,"}], "outputSchema": {"type": "object"}, "_meta": {"tier": 2},
    });
    let fields = extra.as_object().unwrap();
    let engine = Engine::builder("band", ()).tool(echo().title("Echo").extra(fields.clone()));
    let mut client = Stdio::connect(&engine.build().unwrap(), MODERN).await;

    let listing = client.ask(&request(MODERN, 1, "tools/list", json!({}))).await;
    let listed = &listing["result"]["tools"][0];
    assert_eq!(listed["title"], "Echo");
    assert!(fields.iter().all(|(name, value)| listed[name] == *value), "{listed}");
}

#[tokio::test]
async fn metadata_passes_both_ways_and_a_block_that_the_version_lacks_becomes_text() {
    let blocks = tool("blocks", Effect::Reads, |_, cx: Context| async move {
        let audio = json!({"type": "audio", "data": "UklGRg==", "mimeType": "audio/wav"});
        let link = json!({"type": "resource_link", "uri": "file:///plan.pdf", "name": "plan"});
        let mut reply = Reply::default().with(Content::Other(audio)).with(Content::Other(link));
        reply.meta.insert("heard".into(), cx.meta()["said"].clone());
        Ok(reply)
    });
    let engine = Engine::builder("band", ()).tool(blocks).build().unwrap();
    let known =
        [["text", "text"], ["audio", "text"]].into_iter().chain([["audio", "resource_link"]; 3]);
    for (version, types) in VERSIONS.into_iter().zip(known) {
        let params = json!({"name": "blocks", "_meta": {"said": "hello"}});
        let mut client = Stdio::connect(&engine, version).await;
        let result = client.ask(&request(version, 1, "tools/call", params)).await["result"].take();

        assert_eq!(
            [0, 1].map(|at| &result["content"][at]["type"]),
            types.map(Value::from).each_ref()
        );
        assert!(result["content"][1].to_string().contains("plan.pdf"));
        assert_eq!(result["_meta"]["heard"], "hello");
    }
}

#[tokio::test(start_paused = true)]
async fn instructions_that_miss_the_handshake_come_with_the_listing() {
    let engine = Engine::builder("band", ()).instructions(|_| "Be brief.".into()).build().unwrap();
    let mount = engine.mount("shed").unwrap();
    let list = request(MODERN, 1, "tools/list", json!({}));
    let mut early = Stdio::connect(&engine, MODERN).await;
    mount.set_instructions("Shut the gate.");
    mount.up(vec![echo()]);
    let said = "About the tools whose names start with `shed__`:\nShut the gate.";

    let description = early.ask(&list).await["result"]["tools"][0]["description"].take();
    assert_eq!(description, format!("A tool under test.\n\n{said}"));

    let mut late = Stdio::start(&engine);
    let instructions = late.ask(&hello(MODERN)).await["result"]["instructions"].take();
    assert_eq!(instructions, format!("Be brief.\n\n{said}"));
    assert_eq!(late.ask(&list).await["result"]["tools"][0]["description"], "A tool under test.");
}

#[tokio::test]
async fn half_a_surrogate_pair_in_an_argument_becomes_a_replacement_character() {
    let engine = Engine::builder("band", ()).tool(echo()).build().unwrap();
    let mut client = Stdio::connect(&engine, MODERN).await;

    let request = call(MODERN, 1, "echo", json!({"text": "HALF"})).to_string();
    client.write(request.replace("HALF", r"\ud83d") + "\n").await;
    assert_eq!(text(&client.receive().await), "\u{fffd}");
}
