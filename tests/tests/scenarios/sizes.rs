//! Results fit what clients show a model, and nothing is lost or repeated for it.

use band_mcp_tests::{Answer, Client, World, assert_says, each};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::{WAIT, heard, now};

const LIMIT: usize = 36_000;
const INBOX: &str = "band_check_inbox";

/// Text that starts with its number, of any length up to past the limit, and rich in what JSON escapes.
fn text(rng: &mut Rng, number: usize) -> String {
    let length =
        [20, 300, 3_000, 9_000, 40_000][rng.choice([0, 0, 1, 1, 1, 2, 2, 2, 3, 4]).unwrap()];
    let alphabet =
        [&["a"][..], &["\"", "\\", "\n"], &["a", "報", "\u{2028}", "\u{1}"]][rng.usize(..3)];
    let filler: String = (0..rng.usize(..length)).map(|_| *rng.choice(alphabet).unwrap()).collect();
    format!("#{number}#{filler}.")
}

/// The numbers of the items in a result, which must fit unless it holds a single one.
#[track_caller]
fn numbers(answer: &Answer, list: &str, field: &str) -> Vec<usize> {
    let result = answer.json();
    let items = each(&result[list], field);
    let size = answer.0.to_string().replace('\u{2028}', "\\u2028").len();
    assert!(size <= LIMIT || items.len() == 1, "{size} bytes in {} items", items.len());
    items.iter().map(|text| text.split('#').nth(1).unwrap().parse().unwrap()).collect()
}

/// Follows the cursor at `pointer` to the end, and returns the items' numbers in order.
async fn page_through(
    client: &Client,
    (tool, mut arguments): (&str, Value),
    [list, field, pointer]: [&str; 3],
) -> Vec<usize> {
    let mut all = Vec::new();
    loop {
        let answer = client.call(tool, arguments.clone()).await;
        all.extend(numbers(&answer, list, field));
        match answer.json().pointer(pointer) {
            Some(Value::String(cursor)) => arguments["cursor"] = json!(cursor),
            _ => break,
        }
    }
    all.sort_unstable();
    all
}

#[tokio::test]
async fn any_list_paged_to_its_end_fits_and_gives_each_item_once() {
    for seed in 0..6 {
        let (world, mut rng) = (World::new().await, Rng::with_seed(seed));
        let client = world.client_in_launch().await;
        let all: Vec<_> = (0..rng.usize(20..45)).collect();
        for &number in &all {
            world.ivy_says(&text(&mut rng, number));
            let task = json!({"subject": "Task", "detail": text(&mut rng, number)});
            client.ok("band_create_task", task).await;
            let memory = json!({"content": text(&mut rng, number), "thought": "Why", "system": "working",
                "type": "semantic", "segment": "user", "scope": "agent"});
            client.ok("band_store_memory", memory).await;
        }
        let limit = json!({"limit": rng.choice([None, Some(7), Some(100)]).unwrap()});
        let (passed_on, paging) = ("data", "/metadata/next_cursor");
        for (tool, shape) in [
            ("band_read_messages", ["messages", "content", "/next_cursor"]),
            ("band_list_my_chat_messages", [passed_on, "content", paging]),
            ("band_list_tasks", [passed_on, "detail", paging]),
            ("band_list_memories", [passed_on, "content", paging]),
            ("band_list_user_memories", [passed_on, "content", paging]),
        ] {
            assert_eq!(
                page_through(&client, (tool, limit.clone()), shape).await,
                all,
                "{tool} {seed}"
            );
        }
    }
}

#[tokio::test]
async fn waits_and_the_inbox_fit_and_give_each_message_once() {
    for seed in 0..4 {
        let (world, mut rng) = (World::new().await, Rng::with_seed(seed));
        let client = world.client_in_launch().await;
        // A marker for this agent grows when it is shown, which no estimate foresees.
        let long = world.band.agent(&"long".repeat(60), &world.dana);
        world.launch.add(&long);
        let markers = format!("@[[{}]]", long.id()).repeat(20);
        let (all, mut after): (Vec<_>, _) = ((0..30).collect(), now(&client).await);
        for &number in &all {
            world.ivy_says(&(text(&mut rng, number) + &markers));
        }

        let mut waited = Vec::new();
        while waited.len() < all.len() {
            let answer = client.call(WAIT, json!({"after": after})).await;
            waited.extend(numbers(&answer, "messages", "content"));
            after = answer.json()["after"].take();
            assert_eq!(answer.json()["has_more"] == true, waited.len() < all.len());
        }
        assert_eq!(waited, all, "{seed}");

        let mut handled = Vec::new();
        while handled.len() < all.len() {
            let answer = client.call(INBOX, json!({})).await;
            handled.extend(numbers(&answer, "messages", "content"));
            assert_eq!(answer.json()["has_more"], handled.len() < all.len());
            for id in each(&answer.json()["messages"], "id") {
                client.ok("band_mark_message", json!({"message_id": id})).await;
            }
        }
        handled.sort_unstable();
        assert_eq!(handled, all, "{seed}");
    }
}

#[tokio::test]
async fn a_message_that_fills_a_result_hides_no_other_in_the_inbox() {
    let world = World::new().await;
    let (client, long) = (world.client().await, world.ivy_says(&"long ".repeat(10_000)));
    world.ivy_says("Short");

    let inbox = client.call(INBOX, json!({})).await;
    assert_eq!(heard(&inbox.json()), ["@dana/scout Short"]);
    assert_eq!(inbox.json()["has_more"], true);
    assert_says!(inbox.notes(), &long, "band_read_messages");
}

#[tokio::test]
async fn an_embedded_history_keeps_its_newest_part_and_says_so() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    client.ok("band_create_task", json!({"subject": "Task"})).await;
    for number in 0..30 {
        let text = format!("#{number}# {}", "word ".repeat(400));
        client.ok("band_update_task", json!({"id": "1", "comment": text})).await;
        client.ok("band_set_board", json!({"goal_summary": text})).await;
    }
    for (tool, arguments) in [
        ("band_get_task", json!({"id": "1", "include": "history"})),
        ("band_get_board", json!({"include": "history"})),
    ] {
        let answer = client.call(tool, arguments).await;
        let history = answer.json()["history"].to_string();
        assert!(answer.0.to_string().len() <= LIMIT);
        assert!(history.contains("#29#") && history.contains("#25#") && !history.contains("#0#"));
        assert_eq!(answer.json()["history_truncated"], true);
        assert_says!(answer.notes(), "newest");
    }
}

#[tokio::test]
async fn files_are_listed_and_read_in_parts_that_fit() {
    let (world, mut rng) = (World::new().await, Rng::with_seed(7));
    let client = world.client_in_launch().await;
    let all: Vec<_> = (0..250).collect();
    for number in &all {
        let name = format!("#{number}#{}", "n".repeat(rng.usize(..240)));
        world.launch.share_file(&world.ivy, &name, name.clone().into(), [&world.scout]);
    }
    let listing = ("band_list_room_files", json!({}));
    assert_eq!(page_through(&client, listing, ["files", "name", "/next_cursor"]).await, all);

    let content: String = (0..30).map(|number| text(&mut rng, number)).collect();
    let id = world.launch.share_file(&world.ivy, "a.txt", content.clone().into(), [&world.scout]);
    let (mut read, mut offset) = (String::new(), json!(0));
    while !offset.is_null() {
        let part =
            client.call("band_read_room_file", json!({"file_id": id, "offset": offset})).await;
        assert!(part.0.to_string().replace('\u{2028}', "\\u2028").len() <= LIMIT);
        read.push_str(part.json()["content"].as_str().unwrap());
        offset = part.json()["next_offset"].clone();
    }
    assert!(read == content);
}

#[tokio::test]
async fn a_new_file_is_listed_behind_any_number_of_messages() {
    let world = World::new().await;
    for _ in 0..5_200 {
        world.ivy_says("Chatter");
    }
    world.launch.share_file(&world.ivy, "new.txt", b"New".into(), [&world.scout]);

    let listed = world.client_in_launch().await.ok("band_list_room_files", json!({})).await;
    assert_eq!(each(&listed["files"], "name"), ["new.txt"]);
}
