//! Reading a list to its end.

use std::time::Duration;

use band_mcp_api::Pages;
use band_mcp_sandbox::Fault;
use serde_json::{Value, json};

use crate::support::{AMPLE, Script, World, reply, skip_pauses};

async fn ids(mut pages: Pages) -> Vec<Value> {
    let mut ids = Vec::new();
    while let Some(page) = pages.next(AMPLE).await.unwrap() {
        ids.extend(page.iter().map(|item| item["id"].clone()));
    }
    ids
}

/// Seven messages for Scout, and their pages of three.
fn inbox(world: &World) -> (Vec<String>, impl Fn() -> Pages) {
    let posted = (0..7).map(|_| world.room.post(&world.dana, "Hi", [&world.scout])).collect();
    (posted, || world.read().query(&[("limit", 3)]).once().pages())
}

#[tokio::test]
async fn cursors_are_followed_and_one_can_be_kept_for_later() {
    let world = World::new().await;
    let (posted, pages) = inbox(&world);

    assert_eq!(ids(pages()).await, posted);
    assert_eq!(world.tally().0, 3);

    let mut first = pages();
    first.next(AMPLE).await.unwrap();
    assert!(first.has_more());
    assert_eq!(ids(pages().starting_at(first.cursor().map(Into::into))).await, posted[3..]);
}

#[tokio::test]
async fn page_numbers_are_followed_where_band_has_no_cursor() {
    let world = World::new().await;
    let more = (0..4).map(|_| world.band.room("Another", [&world.scout]).id().to_owned());
    let mut rooms: Vec<_> = more.chain([world.room.id().into()]).collect();

    let mut listed = ids(world.client.get("agent/chats").query(&[("page_size", 2)]).pages()).await;

    rooms.sort();
    listed.sort_by_key(Value::to_string);
    assert_eq!(listed, rooms);
    assert_eq!(world.tally().0, 3);
}

#[tokio::test]
async fn a_failed_page_is_asked_for_again_and_later_pages_are_retried_even_after_once() {
    let world = World::new().await;
    let (posted, pages) = inbox(&world);
    let mut pages = pages();
    skip_pauses();

    world.band.inject(Fault::status(503).times(1));
    assert!(pages.next(AMPLE).await.is_err());
    assert_eq!(pages.next(AMPLE).await.unwrap().unwrap()[0]["id"], posted[0]);

    assert!(pages.next(Duration::ZERO).await.is_err());
    world.band.inject(Fault::status(503).times(1));
    assert_eq!(ids(pages).await, posted[3..]);
}

#[tokio::test]
async fn paging_ends_whatever_a_page_leaves_out_or_gets_wrong() {
    for (page, targets) in [
        (json!({"data": [1]}), &[""][..]),
        (json!({"data": [1], "metadata": {"next_cursor": "", "has_more": true}}), &[""]),
        (json!({"data": [1], "metadata": {"next_cursor": "a", "has_more": false}}), &[""]),
        (json!({"data": [], "metadata": {"total_pages": 9}}), &[""]),
        (json!({"data": [1], "metadata": null, "meta": {"total_pages": 2}}), &["", "?page=2"]),
        (json!({"data": [], "metadata": {"next_cursor": "a&b="}}), &["", "?cursor=a%26b%3D"]),
    ] {
        let script = Script::new([reply(200, &[], &page.to_string())]).await;

        ids(script.client().get("list").pages()).await;

        let targets: Vec<_> = targets.iter().map(|query| format!("/api/v1/list{query}")).collect();
        assert_eq!(script.targets(), targets, "{page}");
    }
}

#[tokio::test]
async fn a_reply_without_a_list_is_not_taken_for_an_empty_one() {
    for page in ["{}", "[1]", r#"{"data": null}"#] {
        let script = Script::new([reply(200, &[], page)]).await;
        let error = script.client().get("list").pages().next(AMPLE).await.unwrap_err();
        assert!(matches!(error, band_mcp_api::Error::NoList) && error.is_transient(), "{page}");
    }
}
