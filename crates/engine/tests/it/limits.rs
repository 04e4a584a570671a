//! The cap on calls that run, and the limit on those that are unanswered.

use std::time::Duration;

use band_mcp_engine::{Call, Context, Engine, Reply, Tool};
use futures::future::join_all;
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::support::{Log, answer, echo, engine, failure, idle, room, stuck, tool};

const SECOND: Duration = Duration::from_secs(1);

fn capped(calls: usize, more: impl IntoIterator<Item = Tool>) -> Engine {
    let work = tool("work", |_, _: Context| async {
        sleep(SECOND).await;
        Ok(Reply::text("worked"))
    });
    let wait = tool("wait_then_work", |_, cx: Context| async move {
        cx.waiting(sleep(10 * SECOND)).await;
        sleep(SECOND).await;
        Ok(Reply::text("waited"))
    });
    Engine::builder("band", ()).tools([work, wait]).tools(more).max_calls(calls).build().unwrap()
}

#[tokio::test(start_paused = true)]
async fn calls_past_the_cap_queue_over_all_handles() {
    let engine = capped(2, []);
    let (handles, began) = ([engine.pinned(room("deck")), engine], Instant::now());

    let replies = join_all((0..6).map(|n| handles[n % 2].call(Call::new("work", ())))).await;

    assert_eq!(replies, vec![Reply::text("worked"); 6]);
    assert_eq!(began.elapsed(), 3 * SECOND);
}

#[tokio::test(start_paused = true)]
async fn a_call_uses_the_cap_only_while_it_does_not_wait() {
    let (engine, began) = (capped(1, []), Instant::now());
    let waiters = (0..3).map(|_| engine.call(Call::new("wait_then_work", ())));
    let waiters = tokio::spawn(join_all(waiters));
    tokio::task::yield_now().await;

    assert_eq!(engine.call(Call::new("work", ())).await.result(), "worked");
    assert_eq!(began.elapsed(), SECOND);
    assert_eq!(waiters.await.unwrap(), vec![Reply::text("waited"); 3]);
    assert_eq!(began.elapsed(), 13 * SECOND);
}

#[tokio::test(start_paused = true)]
async fn a_call_whose_time_ran_out_in_the_queue_never_runs() {
    let log = Log::default();
    let written = log.clone();
    let write = tool("write", move |_, _: Context| {
        written.add("sent");
        std::future::pending()
    });
    let engine = capped(1, [stuck(), write]);

    let replies = join_all(["stuck", "write"].map(|name| engine.call(Call::new(name, ())))).await;

    assert!(failure(&replies[1]).ends_with("It changed nothing, so it is safe to try again."));
    assert_eq!(log.entries(), json!([]));
}

#[tokio::test(start_paused = true)]
async fn a_dropped_call_frees_its_slot_even_if_its_context_lives_on() {
    let leaky = tool("leaky", |_, cx: Context| async move {
        tokio::spawn(async move { cx.closing().await });
        std::future::pending().await
    });
    let engine = capped(1, [leaky]);
    let call = tokio::spawn(engine.call(Call::new("leaky", ())));
    idle().await;

    call.abort();

    assert_eq!(engine.call(Call::new("work", ())).await.result(), "worked");
}

#[tokio::test(start_paused = true)]
async fn past_10000_unanswered_calls_the_next_is_refused_until_one_ends() {
    let quick = tool("quick", |_, _: Context| async { Ok(Reply::text("done")) });
    let engine = engine([quick, stuck()]);
    let mut unanswered: Vec<_> = (0..10_000).map(|_| engine.call(Call::new("stuck", ()))).collect();

    for _ in 0..2 {
        let refused = engine.call(Call::new("quick", ())).await;
        assert!(failure(&refused).starts_with("The server already holds 10000 unanswered calls."));
    }
    unanswered.pop();
    assert_eq!(engine.call(Call::new("quick", ())).await.result(), "done");
}

#[tokio::test(start_paused = true)]
async fn past_128_mib_of_unanswered_calls_the_next_is_refused_until_one_ends() {
    let engine = capped(256, [stuck()]);
    let large = |name| engine.call(Call::new(name, json!({"text": "x".repeat(8 << 20)})));
    let mut unanswered: Vec<_> = (0..15).map(|_| large("stuck")).collect();

    assert!(failure(&large("work").await).contains("128 MiB"));
    unanswered.pop();
    assert_eq!(large("work").await.result(), "worked");
}

#[tokio::test(start_paused = true)]
async fn neither_a_stuck_room_nor_a_stuck_server_holds_up_other_calls() {
    let engine = capped(256, [stuck()]);
    let mount = engine.mount("far").unwrap();
    mount.up(vec![stuck()]);
    let slow_room = engine.pinned(room("slow"));
    for name in ["stuck", "far__stuck"].repeat(300) {
        tokio::spawn(slow_room.call(Call::new(name, ())));
    }
    idle().await;

    let began = Instant::now();
    assert_eq!(engine.pinned(room("quick")).call(Call::new("work", ())).await.result(), "worked");
    assert_eq!(began.elapsed(), SECOND);
}

#[tokio::test(start_paused = true)]
async fn a_wait_that_has_ended_is_answered_even_if_the_cap_stays_full() {
    let engine = capped(1, [stuck()]);
    let waiter = tokio::spawn(engine.call(Call::new("wait_then_work", ())));
    idle().await;
    tokio::spawn(engine.call(Call::new("stuck", ())));

    assert_eq!(waiter.await.unwrap(), Reply::text("waited"));
}

#[test]
fn json_sent_as_text_is_read_up_to_1_mib_a_call() {
    let schema = json!({"properties": {"a": {"type": "array"}, "b": {"type": "array"}}});
    let engine = engine([echo("echo", &schema)]);
    let list = json!(["x".repeat(600_000)]).to_string();

    assert!(!answer(&engine, "echo", json!({"a": list})).is_error);
    let both = answer(&engine, "echo", json!({"a": list, "b": list}));
    assert!(failure(&both).starts_with("`b` is JSON as text, past the limit of 1 MiB"));
}
