//! Descriptions that cannot work are refused before anything starts.

use band_mcp_engine::Engine;
use band_mcp_mount::{Mounts, Upstream};

use crate::stub::Stub;

#[tokio::test]
async fn a_bad_description_names_its_cause_and_starts_nothing() {
    let stub = Stub::modern();
    let url = stub.url();
    let (http, stdio) = (|| Upstream::http("bad", &url), || Upstream::stdio("bad", "./hush"));
    let at = |url: &str| Upstream::http("bad", url).into();
    let cases: [(Upstream, &str); 16] = [
        (Upstream::http(" ", &url).into(), "needs a name that is not blank"),
        (Upstream::http("up", &url).into(), "has the name of another server"),
        (at("hush"), "starts with http:// or https://"),
        (at("localhost:8000/hush"), "starts with http:// or https://"),
        (at(&url.replace("http", "ws")), "starts with http:// or https://"),
        (at("http://127.0.0.1:hush/"), "invalid port number"),
        (at(&url.replace("//", "//me:hush@")), "has a user or password in its URL"),
        (http().header("A", "").header("Key: hush", "").into(), "name for header number 2"),
        (http().header("X-Key", "hush\r\nX-Evil: 1").into(), "the value of the header `X-Key`"),
        (http().header("MCP-Session-Id", "hush").into(), "belongs to the protocol"),
        (http().rotating_header("Host", || Ok("hush".into())).into(), "belongs to the protocol"),
        (http().header("authorization", "hush").bearer("hush").into(), "`Authorization` twice"),
        (http().bearer(" ").into(), "has a blank bearer token"),
        (Upstream::stdio("bad", "").into(), "has a blank command"),
        (stdio().args(["hush\0"]).into(), "NUL character"),
        (stdio().env("KEY=hush", "").into(), "variable number 1"),
    ];
    let engine = Engine::builder("host", ()).build().unwrap();
    for (bad, cause) in cases {
        let shown = format!("{bad:?}");
        let error = Mounts::start(&engine, [stub.upstream().into(), bad]).unwrap_err();
        let text = format!("{error} {error:?} {shown}");

        assert!(text.starts_with(&format!("the server {:?}", error.server())), "{text}");
        assert!(text.contains(cause), "{text}");
        assert!(!text.contains("hush") && !text.contains("127.0.0.1"), "{text}");
        assert!(engine.mounts().is_empty());
    }
    let tasks = tokio::runtime::Handle::current().metrics().num_alive_tasks();
    assert_eq!(tasks, 1, "only the stub runs");
}

#[test]
fn starting_outside_a_runtime_is_an_error() {
    let engine = Engine::builder("host", ()).build().unwrap();
    let error = Mounts::start(&engine, [Upstream::stdio("up", "./server")]).unwrap_err();
    assert_eq!(
        error.to_string(),
        r#"the server "up" can only be mounted from inside a Tokio runtime"#
    );
}
