//! Every call is answered once, whatever ends it.

use std::time::Duration;

use band_mcp_engine::{Call, Context, Engine, Progress, Reply, Tool, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tokio::time::{Instant, sleep};
use validator::{Validate, ValidationErrors};

use crate::support::{Log, Outcome, answer, engine, failure, notes, stuck, tool};

const SECOND: Duration = Duration::from_secs(1);

/// Takes ten seconds to write, shielded or not, and then a second more to tidy up.
fn slow_writer(log: &Log) -> Engine {
    let log = log.clone();
    engine([tool("write", move |arguments, cx: Context| {
        let log = log.clone();
        async move {
            let write = async {
                log.add("sent");
                sleep(10 * SECOND).await;
                log.add("stored");
            };
            if arguments.contains_key("shielded") {
                cx.uninterrupted(write).await;
            } else {
                write.await;
            }
            if arguments.contains_key("tidy") {
                sleep(SECOND).await;
                log.add("tidied");
            }
            Ok(Reply::text("written"))
        }
    })])
}

#[tokio::test(start_paused = true)]
async fn a_stuck_write_is_answered_at_the_deadline_with_its_notes() {
    let noting = tool("stuck", |_, cx: Context| async move {
        cx.note("The room is busy.");
        cx.uninterrupted(std::future::pending()).await
    });
    let began = Instant::now();

    let reply = engine([noting]).call(Call::new("stuck", ())).await;

    assert_eq!(began.elapsed(), 50 * SECOND);
    assert_eq!(
        failure(&reply),
        "The call did not finish within 50 s. It may have taken effect: check before you repeat it."
    );
    assert_eq!(notes(&reply), ["The room is busy."]);
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_uses_all_its_time_still_gives_its_own_answer() {
    for timeout in [SECOND / 10, 50 * SECOND, Duration::MAX] {
        let patient = tool("patient", |_, cx: Context| async move {
            sleep(cx.time_left()).await;
            Ok(Reply::text("nothing came"))
        });
        let engine = Engine::builder("band", ()).tool(patient).timeout(timeout).build().unwrap();

        assert_eq!(engine.call(Call::new("patient", ())).await.result(), "nothing came");
    }
}

#[test]
fn a_panic_is_an_answer_that_keeps_its_text_to_itself() {
    #[derive(Deserialize, JsonSchema)]
    struct Explosive {}
    impl Validate for Explosive {
        fn validate(&self) -> Result<(), ValidationErrors> {
            panic!("hunter2")
        }
    }
    let engine = Engine::builder("band", ())
        .tool(tool("running", |_, _: Context| async { panic!("hunter2") }))
        .tool(Tool::writes("checking", |_: Explosive, _: Context| async { Ok(Reply::default()) }))
        .tool(tool("fine", |_, _: Context| async { Ok(Reply::text("fine")) }))
        .max_calls(1)
        .build()
        .unwrap();

    assert_eq!(
        failure(&answer(&engine, "running", ())),
        "The tool crashed, which is a bug in the server. It may have taken effect: check before you repeat it."
    );
    assert!(failure(&answer(&engine, "checking", ())).ends_with("it is safe to try again."));
    assert_eq!(answer(&engine, "fine", ()).result(), "fine");
}

#[test]
fn a_failure_stays_under_1000_characters() {
    let wordy = tool("wordy", |_, _: Context| async { Err(ToolError::new("é".repeat(5_000))) });

    assert_eq!(failure(&answer(&engine([wordy]), "wordy", ())).chars().count(), 999);
}

#[tokio::test(start_paused = true)]
async fn a_call_cancelled_before_it_runs_does_nothing() {
    let log = Log::default();

    let call = Call::new("write", json!({"shielded": true})).cancel_on(async {});
    let reply = slow_writer(&log).call(call).await;

    assert!(failure(&reply).starts_with("The call was cancelled. It changed nothing"));
    assert_eq!(log.entries(), json!([]));
}

#[tokio::test(start_paused = true)]
async fn cancelling_drops_a_tool_at_once() {
    let (log, began) = (Log::default(), Instant::now());

    let reply = slow_writer(&log).call(Call::new("write", ()).cancel_on(sleep(SECOND))).await;

    assert!(failure(&reply).starts_with("The call was cancelled. It may have taken effect"));
    assert_eq!((began.elapsed(), log.entries()), (SECOND, json!(["sent"])));
}

#[tokio::test(start_paused = true)]
async fn an_uninterrupted_write_finishes_and_gives_its_receipt() {
    let log = Log::default();

    let call = Call::new("write", json!({"shielded": true})).cancel_on(sleep(SECOND));

    assert_eq!(slow_writer(&log).call(call).await.result(), "written");
    assert_eq!(log.entries(), json!(["sent", "stored"]));
}

#[tokio::test(start_paused = true)]
async fn what_follows_an_uninterrupted_write_is_cancelled() {
    let (log, began) = (Log::default(), Instant::now());

    let call = Call::new("write", json!({"shielded": true, "tidy": true})).cancel_on(sleep(SECOND));

    assert!(slow_writer(&log).call(call).await.is_error);
    assert_eq!((began.elapsed(), log.entries()), (10 * SECOND, json!(["sent", "stored"])));
}

#[tokio::test(start_paused = true)]
async fn an_uninterrupted_tool_hears_of_the_cancellation() {
    let listening = tool("listen", |_, cx: Context| async move {
        cx.uninterrupted(cx.cancelled()).await;
        Ok(Reply::text("heard"))
    });

    let reply = engine([listening]).call(Call::new("listen", ()).cancel_on(sleep(SECOND))).await;

    assert_eq!(reply.result(), "heard");
}

#[tokio::test(start_paused = true)]
async fn closing_ends_a_wait_at_once_and_cuts_a_stuck_tool_off_after_the_grace() {
    let waiting = tool("wait", |_, cx: Context| async move {
        cx.closing().await;
        Ok(Reply::text("closing"))
    });
    let engine = engine([waiting, stuck()]);
    let closed = async |name| {
        let began = Instant::now();
        let reply = engine.call(Call::new(name, ()).close_on(sleep(SECOND), 5 * SECOND)).await;
        (reply, began.elapsed())
    };

    assert_eq!(closed("wait").await, (Reply::text("closing"), SECOND));
    let (reply, took) = closed("stuck").await;
    assert!(failure(&reply).starts_with("The server shut down before the call finished."));
    assert_eq!(took, 6 * SECOND);
}

#[tokio::test]
async fn progress_reaches_a_caller_that_asked_for_it() {
    async fn count(_: band_mcp_engine::JsonObject, cx: Context) -> Outcome {
        for done in [1.0, 2.0] {
            cx.progress(Progress::new(done, Some(2.0))).await;
        }
        Ok(Reply::text("counted"))
    }
    let (engine, log) = (engine([tool("count", count)]), Log::default());
    let heard = log.clone();
    let call = Call::new("count", ()).on_progress(move |progress| {
        heard.add(progress.done);
        async {}
    });

    assert_eq!(engine.call(call).await, engine.call(Call::new("count", ())).await);
    assert_eq!(log.entries(), json!([1.0, 2.0]));
}
