//! What a server's listing becomes, and how it is kept fresh.

use band_mcp_engine::Effect;
use futures::{StreamExt, channel::mpsc};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{
    stub::{Answer, Stub},
    support::{Host, list_changed, skip, soon, tool, until},
};

/// A stub with one tool a page, whose page `number` points to `next(number)`.
fn paged(next: fn(u32) -> Option<u32>) -> Stub {
    let stub = Stub::modern();
    stub.on("tools/list", move |request| {
        let page =
            request.body["params"]["cursor"].as_str().map_or(0, |page| page.parse().unwrap());
        let cursor = next(page).map(|next| next.to_string());
        request.answer(json!({"tools": [tool(&format!("t{page}"))], "nextCursor": cursor}))
    });
    stub
}

#[tokio::test]
async fn pages_are_read_to_the_end() {
    let stub = paged(|page| (page < 2).then_some(page + 1));
    assert_eq!(Host::mounting(stub.upstream()).await.tools(), ["t0", "t1", "t2"]);
}

#[tokio::test]
async fn a_cursor_that_comes_round_again_ends_the_listing() {
    let stub = paged(|page| Some(page % 2 + 1));
    assert_eq!(Host::mounting(stub.upstream()).await.tools(), ["t0", "t1", "t2"]);
}

#[tokio::test]
async fn an_endless_listing_is_given_up() {
    let stub = paged(|page| Some(page + 1));
    let host = Host::mounting(stub.upstream()).await;
    until("it is given up", || host.problem() == "its listing did not end within 1000 pages").await;
}

#[tokio::test]
async fn only_a_tool_that_says_it_reads_is_taken_to() {
    let hinted =
        |name: &str, hints: Value| json!({"name": name, "inputSchema": {}, "annotations": hints});
    let stub = Stub::modern();
    stub.lists(vec![
        hinted("a", json!({"readOnlyHint": true, "destructiveHint": true})),
        hinted("b", json!({"destructiveHint": false, "idempotentHint": true})),
        hinted("c", json!({"readOnlyHint": false})),
        hinted("d", json!({"readOnlyHint": "true"})),
        tool("e"),
    ]);
    let host = Host::mounting(stub.upstream()).await;

    let tools = host.engine.tools();
    let effects: Vec<_> = tools.iter().map(|tool| (tool.effect, tool.idempotent)).collect();
    let unknown = (Effect::Destroys, false);
    assert_eq!(
        effects,
        [(Effect::Reads, false), (Effect::Writes, true), unknown, unknown, unknown]
    );
}

#[tokio::test]
async fn a_malformed_tool_does_not_hide_the_others() {
    let stub = Stub::modern();
    stub.lists(vec![json!(5), json!({"title": "Nameless"}), json!({"name": "bare"}), tool("echo")]);
    let host = Host::mounting(stub.upstream()).await;

    assert_eq!(host.tools(), ["bare", "echo"]);
    assert_eq!(host.call("bare", json!({})).await.result(), "{}");
}

#[tokio::test]
async fn an_older_server_announces_a_change_on_its_stream() {
    let stub = Stub::older();
    let (announce, announcements) = mpsc::unbounded();
    let announcements = Mutex::new(Some(announcements));
    stub.on("GET", move |_| Answer::stream(announcements.lock().take().unwrap()));
    let host = Host::mounting(stub.upstream()).await;

    stub.lists(vec![tool("new")]);
    announce.unbounded_send(list_changed()).unwrap();

    soon("the listing follows", || host.tools() == ["new"]).await;
}

#[tokio::test]
async fn a_change_that_nobody_announces_is_found_by_the_check() {
    let stub = Stub::modern();
    let host = Host::mounting(stub.upstream()).await;
    let mut changes = Box::pin(host.engine.tool_changes());

    stub.lists(vec![tool("new")]);
    skip(10).await;

    soon("the listing follows", || host.tools() == ["new"]).await;
    assert_eq!(changes.next().await, Some(()));
}
