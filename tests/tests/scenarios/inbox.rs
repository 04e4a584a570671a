//! Catching up: a room's history, the inbox over all rooms, and marking.

use band_mcp_sandbox::Fault;
use band_mcp_tests::{World, assert_says, each};
use serde_json::{Value, json};

use crate::{WAIT, heard};

const INBOX: &str = "band_check_inbox";
const MARK: &str = "band_mark_message";
const READ: &str = "band_read_messages";

#[tokio::test]
async fn history_is_read_backwards_in_pages_that_fit_and_leads_into_waiting() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    let length = |number| if (10..20).contains(&number) { 20_000 } else { 1 };
    let ids: Vec<_> = (0..45).map(|number| world.ivy_says(&"a".repeat(length(number)))).collect();

    let mut page = client.ok(READ, json!({})).await;
    assert_eq!(each(&page["messages"], "id"), ids[25..]);
    let (after, mut read) = (page["after"].clone(), ids[25..].to_vec());
    while let Some(cursor) = page.get("next_cursor") {
        page = client.ok(READ, json!({"cursor": cursor})).await;
        assert!(page.to_string().len() < 75_000);
        read.splice(..0, each(&page["messages"], "id").into_iter().map(Into::into));
    }
    assert_eq!(read, ids);

    world.ivy_says("New");
    assert_eq!(heard(&client.ok(WAIT, json!({"after": after})).await), ["@dana/scout New"]);
}

#[tokio::test]
async fn a_page_over_the_limit_of_a_reply_is_read_in_smaller_ones() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    // JSON takes six bytes for each of these, so six such messages are over 16 MiB.
    let bulky = format!("a{}", "\u{1}".repeat(500_000));
    for _ in 0..6 {
        world.launch.post(&world.ivy, &bulky, [&world.scout]);
    }
    world.launch.share_file(&world.ivy, "last.txt", b"last".into(), [&world.scout]);

    let files = client.ok("band_list_room_files", json!({})).await;
    assert_eq!(each(&files["files"], "name"), ["last.txt"]);
    assert_eq!(client.ok(INBOX, json!({"limit": 6})).await["has_more"], true);
}

#[tokio::test]
async fn the_inbox_spans_every_room_unless_pinned() {
    let world = World::new().await;
    world.ivy_says("In Launch");
    let rooms: Vec<_> = (0..110).map(|number| world.room(&format!("Room {number}"))).collect();
    rooms[105].post(&world.dana, "Far away", [&world.scout]);
    rooms[3].post(&world.dana, "Not for Scout", [&world.ivy]);
    let client = world.client().await;

    let inbox = client.ok(INBOX, json!({})).await;
    assert_eq!(each(&inbox["messages"], "chat_id"), [rooms[105].id(), world.launch.id()]);
    assert_eq!(each(&inbox["messages"], "chat_title"), ["Room 105", "Launch"]);
    assert_eq!([&inbox["rooms_checked"], &inbox["has_more"]], [&json!(111), &json!(false)]);

    let pinned = world.server().pinned_to(&world.launch).connect().await;
    assert_eq!(heard(&pinned.ok(INBOX, json!({})).await), ["@dana/scout In Launch"]);
    let first = client.ok(INBOX, json!({"limit": 1})).await;
    assert_eq!((heard(&first), &first["has_more"]), (vec!["@dana/scout Far away"], &json!(true)));
}

#[tokio::test]
async fn a_room_that_cannot_be_read_is_named_and_hides_no_other() {
    let world = World::new().await;
    let (client, broken) = (world.client().await, world.room("Broken"));
    world.ivy_says("Hello");
    world.band.inject(Fault::status(403).on("GET", broken.id()));

    let inbox = client.call(INBOX, json!({})).await;
    assert_eq!(heard(&inbox.json()), ["@dana/scout Hello"]);
    assert_says!(inbox.notes(), broken.id(), "403");

    world.band.inject(Fault::status(403).on("GET", "/messages"));
    assert_says!(client.call(INBOX, json!({})).await.error(), "403");
}

#[tokio::test]
async fn only_processed_takes_a_message_out_of_the_inbox() {
    let world = World::new().await;
    let (client, id) = (world.client_in_launch().await, world.ivy_says("A job"));

    for (status, left) in [("processing", 1), ("failed", 1), ("processed", 0), ("processed", 0)] {
        client.ok(MARK, json!({"message_id": id, "status": status, "error": "No data"})).await;
        assert_eq!(delivery(&world), status);
        assert_eq!(heard(&client.ok(INBOX, json!({})).await).len(), left);
    }
}

#[tokio::test]
async fn only_processing_reopens_a_processed_message() {
    let world = World::new().await;
    let (client, id) = (world.client_in_launch().await, world.ivy_says("A job"));
    let mark = |status| json!({"message_id": id, "status": status, "error": "Too late"});
    client.ok(MARK, mark("processed")).await;

    for status in ["processed", "failed"] {
        assert_eq!(client.ok(MARK, mark(status)).await["status"], "processed");
    }
    assert_says!(client.call(MARK, mark("failed")).await.notes(), "already processed");
    assert_eq!(world.band.requests("POST", "/processing"), 1);
    client.ok(MARK, mark("processing")).await;
    assert_eq!(delivery(&world), "processing");
}

#[tokio::test]
async fn a_mark_that_band_does_not_take_is_a_failure_that_tells_the_truth() {
    let world = World::new().await;
    let (client, mark) =
        (world.client_in_launch().await, json!({"message_id": world.ivy_says("A job")}));

    let elsewhere = client.in_room(&world.room("Other"));
    assert_says!(elsewhere.call(MARK, mark.clone()).await.error(), "404");
    world.launch.stop(&world.scout);
    assert_says!(client.call(MARK, mark.clone()).await.error(), "stopped this agent");
    assert_eq!(delivery(&world), Value::Null);

    world.launch.resume(&world.scout);
    world.band.inject(Fault::status(403).on("POST", "/processed"));
    let half_done = client.call(MARK, mark).await.error();
    assert_eq!(delivery(&world), "processing");
    assert!(
        half_done.contains("`processing`") && !half_done.contains("Nothing was changed"),
        "{half_done}"
    );
}

#[tokio::test]
async fn the_users_inbox_holds_the_mentions_that_she_has_not_spoken_after() {
    let world = World::new().await;
    let (client, settled) = (world.client().await, world.room("Settled"));
    for room in [&world.launch, &settled] {
        room.post(&world.ivy, "May I?", [&world.dana]);
        room.post(&world.dana, "Yes", [&world.ivy]);
        room.post(&world.ivy, "Not for Dana", [&world.scout]);
    }
    for text in ["Done", "What next?"] {
        world.launch.post(&world.ivy, text, [&world.dana]);
    }

    let inbox = client.ok("band_check_my_inbox", json!({})).await;
    assert_eq!(heard(&inbox), ["@dana Done", "@dana What next?"]);
    assert_eq!(each(&inbox["messages"], "chat_id"), [world.launch.id(); 2]);
}

/// Scout's status on the first message of Launch.
fn delivery(world: &World) -> Value {
    world.launch.messages()[0].metadata["delivery_status"][world.scout.id()]["status"].clone()
}

#[tokio::test]
async fn a_busy_room_hides_no_other_from_the_inbox() {
    let world = World::new().await;
    let rooms = [world.room("Early"), world.room("Busy"), world.room("Late")];
    for (room, messages) in rooms.iter().zip([1, 30, 1]) {
        for _ in 0..messages {
            room.post(&world.ivy, "Look", [&world.scout]);
        }
    }

    let inbox = world.client().await.ok(INBOX, json!({"limit": 5})).await;
    let mut titles = each(&inbox["messages"], "chat_title");
    titles.sort_unstable();
    assert_eq!(titles, ["Busy", "Busy", "Busy", "Early", "Late"]);
    assert_eq!(inbox["has_more"], true);
}
