//! `/metrics`: what happened, in labels that no client can multiply.

use band_mcp_sandbox::Fault;
use band_mcp_tests::{World, eventually};
use serde_json::json;

use crate::{
    SEND, WAIT,
    process::{Launch, TOKEN},
    to,
};

#[tokio::test]
async fn metrics_count_calls_and_requests_and_name_no_room_or_made_up_tool() {
    let world = World::new().await;
    let (process, client) = Launch::new(&world).http().await;
    let here = client.in_room(&world.launch);

    world.band.inject(Fault::throttle(None).on("POST", "").times(1));
    here.ok(SEND, to("@dana", "One")).await;
    here.ok(SEND, to("@dana", "Two")).await;
    here.call(SEND, json!({})).await.error();
    client.call("band_get_participants", json!({"chat_id": "made-up-room"})).await.error();
    for name in ["made-up-1", "made-up-2"] {
        client.call(name, json!({})).await.error();
    }
    let _waiting = here.begin(WAIT, json!({})).await;
    eventually(|| world.polls() > 0).await;

    let (status, refusal) = process.get("/metrics", None).await;
    assert!(status == 401 && refusal.contains("BAND_MCP_TOKEN"), "{status} {refusal}");
    let (_, metrics) = process.get("/metrics", Some(TOKEN)).await;
    for sample in [
        r#"calls_total{tool="band_send_message",outcome="ok"} 2"#,
        r#"calls_total{tool="band_send_message",outcome="refused"} 1"#,
        r#"calls_total{tool="band_get_participants",outcome="error"} 1"#,
        r#"calls_total{tool="(unknown)",outcome="refused"} 2"#,
        r#"call_duration_seconds_count{tool="band_send_message",outcome="ok"} 2"#,
        "calls_in_flight 1",
        r#"band_requests_total{status="201"} 2"#,
        r#"band_requests_total{status="404"} 1"#,
        r#"band_requests_total{status="429"} 1"#,
        "band_retries_total 1",
        r#"roster_cache_total{result="hit"} 1"#,
        r#"room_cache_total{result="miss"} 2"#,
    ] {
        assert!(
            metrics.lines().any(|line| line == format!("band_mcp_{sample}")),
            "{sample}\n{metrics}"
        );
    }
    assert!(!metrics.contains("made-up") && !metrics.contains(world.launch.id()), "{metrics}");
}
