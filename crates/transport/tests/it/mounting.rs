//! One of our servers, mounted in another engine.

use std::time::Duration;

use band_mcp_engine::{Call, Context, Effect, Engine, Reply};
use band_mcp_mount::{Mounts, Upstream};
use band_mcp_transport::local_origin;

use crate::support::{Server, echo, tool};

/// Gives up before the periodic check would bring `condition` about. It counts turns of the runtime
/// and not seconds, so a busy machine gets longer.
async fn soon(what: &str, condition: impl Fn() -> bool) {
    let mut turns = 0..700;
    while !condition() {
        assert!(turns.next().is_some(), "still waiting until {what}");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

#[tokio::test]
async fn a_server_of_our_own_is_mounted_and_followed_by_subscription() {
    let greet = tool("greet", Effect::Reads, |whom, _: Context| async move { Reply::json(&whom) });
    let engine = Engine::builder("served", ()).tool(greet).build().unwrap();
    let inner = engine.mount("inner").unwrap();
    inner.up(Vec::new());
    let Server(server) = Server::with(engine, |config| config).await;
    let url = local_origin(server.address()) + &server.access().path();

    let host = Engine::builder("host", ()).build().unwrap();
    let _mounts = Mounts::start(&host, [Upstream::http("up", &url).bearer("open-sesame")]).unwrap();
    // Its schema is open, and listed with no properties.
    let greeted = host.call(Call::new("up__greet", serde_json::json!({"name": "Ann"}))).await;
    assert_eq!(greeted.result(), r#"{"name":"Ann"}"#);

    // The first change could also be found by the listing that follows a new subscription.
    for (tools, listed) in [(vec![echo()], 2), (Vec::new(), 1)] {
        inner.up(tools);
        soon("the listing follows", || host.tools().len() == listed).await;
    }
    server.shutdown().await;
    soon("its end is noticed", || !host.mounts()[0].up).await;
}
