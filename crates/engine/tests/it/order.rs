//! Writes to one room keep their order of arrival.

use std::time::Duration;

use band_mcp_engine::{Call, Context, Engine, InRoom, Reply};
use futures::future::join_all;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::support::{Log, failure, tool};

const SECOND: Duration = Duration::from_secs(1);

/// `post` dawdles, awaits its turn, takes `seconds` to write, and logs its room and number.
fn poster(log: &Log, max_calls: usize) -> Engine {
    let log = log.clone();
    let post = tool("post", move |arguments, cx: Context<(), InRoom>| {
        let log = log.clone();
        async move {
            let number = |name| arguments[name].as_u64().unwrap();
            for _ in 0..number("n") * 7 % 5 {
                tokio::task::yield_now().await;
            }
            let _turn = cx.turn().await;
            assert!(number("seconds") < 1_000, "a tool with a bug");
            if number("seconds") > 0 {
                cx.uninterrupted(sleep(Duration::from_secs(number("seconds")))).await;
            }
            log.add(json!([cx.room(), number("n")]));
            Ok(Reply::text("posted"))
        }
    });
    Engine::builder("band", ()).tool(post.ordered()).max_calls(max_calls).build().unwrap()
}

fn post(room: &str, n: u64, seconds: u64) -> Call {
    Call::new("post", json!({"chat_id": room, "n": n, "seconds": seconds}))
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn turns_follow_arrival_even_if_the_calls_start_backwards_under_a_tight_cap() {
    let (log, rooms) = (Log::default(), ["deck", "hold", "galley"]);
    let engine = poster(&log, 2);
    let arrivals = (0..300).flat_map(|n| rooms.map(|room| engine.call(post(room, n, 0))));
    let arrived: Vec<_> = arrivals.collect();

    for reply in join_all(arrived.into_iter().rev().map(tokio::spawn)).await {
        assert_eq!(reply.unwrap().result(), "posted");
    }

    let entries = log.entries();
    for room in rooms {
        let here = entries.as_array().unwrap().iter().filter(|entry| entry[0] == room);
        assert_eq!(
            here.map(|entry| entry[1].clone()).collect::<Value>(),
            (0..300).collect::<Value>()
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_slow_room_delays_no_other() {
    let log = Log::default();
    let engine = poster(&log, 2);

    let calls = [post("slow", 1, 9), post("slow", 2, 0), post("slow", 3, 0), post("quick", 4, 1)];
    join_all(calls.map(|call| engine.call(call))).await;

    assert_eq!(log.entries(), json!([["quick", 4], ["slow", 1], ["slow", 2], ["slow", 3]]));
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_write_on_its_way_keeps_its_turn_and_one_in_the_queue_sends_nothing() {
    let (log, began) = (Log::default(), Instant::now());
    let engine = poster(&log, 8);
    let [on_its_way, in_line, last] = [
        post("deck", 1, 9).cancel_on(sleep(SECOND)),
        post("deck", 2, 0).cancel_on(sleep(SECOND)),
        post("deck", 3, 0),
    ]
    .map(|call| tokio::spawn(engine.call(call)));

    assert!(failure(&in_line.await.unwrap()).starts_with("The call was cancelled."));
    assert_eq!(began.elapsed(), SECOND);
    join_all([on_its_way, last]).await;
    assert_eq!(log.entries(), json!([["deck", 1], ["deck", 3]]));
}

#[tokio::test(start_paused = true)]
async fn the_line_moves_on_after_a_drop_a_panic_and_a_time_out() {
    let log = Log::default();
    let engine = poster(&log, 8);
    let dropped = engine.call(post("deck", 1, 0));
    let doomed = [post("deck", 2, 1_000), post("deck", 3, 60)].map(|call| engine.call(call));
    let doomed = tokio::spawn(join_all(doomed));
    sleep(SECOND).await;
    let last = engine.call(post("deck", 4, 0));

    drop(dropped);

    assert_eq!(last.await.result(), "posted");
    assert!(doomed.await.unwrap().iter().all(|reply| reply.is_error));
    assert_eq!(log.entries(), json!([["deck", 4]]));
}
