//! Band as a plain library, with no engine.

use std::{
    future::pending,
    time::{Duration, Instant},
};

use band_mcp_sandbox::Fault;
use band_mcp_tests::{PATIENCE, World, eventually};
use band_mcp_tools::{Band, Batch, Caller, Draft, ErrorKind, EventKind, Mark, Scope};
use tokio::sync::oneshot;

use crate::{WAIT, heard};

fn scout(world: &World) -> Caller {
    world.platform().room(&world.launch.id().parse().unwrap()).acting_as(Scope::Agent).unwrap()
}

/// `caller`, cancelled when the sender is dropped.
fn cancellable(caller: Caller) -> (Caller, oneshot::Sender<()>) {
    let (cancel, cancelled) = oneshot::channel();
    (caller.cancel_on(async { drop(cancelled.await) }), cancel)
}

fn texts(batch: &Batch) -> Vec<&str> {
    batch.messages.iter().map(|message| message.content.as_str()).collect()
}

#[tokio::test]
async fn a_program_sends_reads_the_roster_posts_an_event_and_marks() {
    let world = World::new().await;
    let scout = scout(&world);

    let receipt = scout.send(&Draft::new("Hello", ["dana"])).await.unwrap();
    assert_eq!(receipt.id(), Some(world.launch.messages()[0].id.as_str()));
    assert_eq!(receipt.recipients()[0].id, world.dana.id());
    assert_eq!(scout.roster().await.unwrap().len(), 3);
    let event = scout.post_event(EventKind::Thought, "Hmm", None).await.unwrap();
    assert_eq!(event.id(), Some(world.launch.messages()[1].id.as_str()));

    let (client, job) = (world.client_in_launch().await, world.ivy_says("A job"));
    let inbox = async || client.ok("band_check_inbox", serde_json::json!({})).await;
    assert_eq!(heard(&inbox().await).len(), 1);
    scout.mark(&job, &Mark::Processed).await.unwrap();
    assert!(heard(&inbox().await).is_empty());
}

#[tokio::test]
async fn a_failure_has_a_kind_and_only_one_kind_leaves_a_message_stored() {
    for (fault, kind) in [
        (Fault::hang_up_after_storing(), ErrorKind::MayBeStored),
        (Fault::status(401), ErrorKind::Unauthorized),
        (Fault::status(403), ErrorKind::Refused),
        (Fault::status(404), ErrorKind::NotFound),
        (Fault::throttle(Some(Duration::from_hours(1))), ErrorKind::Unavailable),
    ] {
        let world = World::new().await;
        world.band.inject(fault.on("POST", "/messages"));
        let error = scout(&world).send(&Draft::new("Hello", ["dana"])).await.unwrap_err();
        assert_eq!(error.kind(), kind, "{error}");
        assert_eq!(world.launch.messages().len(), usize::from(kind == ErrorKind::MayBeStored));
    }

    let world = World::new().await;
    let scout = scout(&world);
    let kind = async |content, to| scout.send(&Draft::new(content, [to])).await.unwrap_err().kind();
    assert_eq!(kind(" ", "dana").await, ErrorKind::InvalidInput);
    assert_eq!(kind("Hello", "nobody").await, ErrorKind::Misaddressed);
    assert_eq!(kind("Hello", "scout").await, ErrorKind::Misaddressed);
    let marked = scout.mark("../me", &Mark::Processed).await;
    assert_eq!(marked.unwrap_err().kind(), ErrorKind::InvalidInput);
    let blank = scout.post_event(EventKind::Thought, " ", None).await;
    assert_eq!(blank.unwrap_err().kind(), ErrorKind::InvalidInput);
    let dana = world.platform().room(&world.launch.id().parse().unwrap()).acting_as(Scope::Human);
    let marked = dana.unwrap().mark("any", &Mark::Processed).await;
    assert_eq!(marked.unwrap_err().kind(), ErrorKind::InvalidInput);
    let keyless = Band::new([]).no_room().acting_as(Scope::Agent);
    assert_eq!(keyless.unwrap_err().kind(), ErrorKind::Misconfigured);
}

#[tokio::test]
async fn a_deadline_ends_a_read_and_shortens_a_wait() {
    let world = World::new().await;
    let (hold, _gate) = Fault::hold();
    world.band.inject(hold.on("GET", "/participants"));
    let soon = || scout(&world).deadline(Instant::now() + Duration::from_secs(2));

    let mut conversation = soon().conversation();
    let (roster, batch) =
        tokio::join!(async { soon().roster().await }, conversation.wait(Duration::MAX));
    assert_eq!(roster.unwrap_err().kind(), ErrorKind::TimedOut);
    assert!(batch.unwrap().timed_out);
}

#[tokio::test]
async fn a_cancellation_lets_a_write_on_its_way_finish_and_starts_nothing_more() {
    let world = World::new().await;
    let ((scout, cancel), (hold, gate)) = (cancellable(scout(&world)), Fault::hold());
    world.band.inject(hold.on("POST", "/messages"));
    let draft = Draft::new("Hello", ["dana"]);

    let (sent, ()) = tokio::join!(scout.send(&draft), async {
        eventually(|| world.posts() == 1).await;
        drop(cancel);
        tokio::task::yield_now().await;
        gate.release();
    });
    assert!(sent.unwrap().id().is_some());
    assert_eq!(scout.send(&draft).await.unwrap_err().kind(), ErrorKind::Cancelled);
    assert_eq!(scout.roster().await.unwrap_err().kind(), ErrorKind::Cancelled);
    assert_eq!(world.posts(), 1);
}

#[tokio::test]
async fn cancelling_the_waiter_that_polls_fails_no_other() {
    let world = World::new().await;
    let scout = scout(&world);
    let mut staying = scout.clone().cancel_on(pending()).conversation();
    staying.wait(Duration::ZERO).await.unwrap();
    let ((leaving, cancel), (hold, _gate)) = (cancellable(scout), Fault::hold());
    world.band.inject(hold.on("GET", "/messages").times(1));
    let mut leaving = leaving.conversation();

    let (left, batch) = tokio::join!(leaving.wait(PATIENCE), async {
        eventually(|| world.polls() == 2).await;
        let waiting = staying.wait(PATIENCE);
        let (batch, _) = tokio::join!(waiting, async { (drop(cancel), world.ivy_says("Hello")) });
        batch
    });
    assert_eq!(left.unwrap_err().kind(), ErrorKind::Cancelled);
    assert_eq!(texts(&batch.unwrap()), ["@dana/scout Hello"]);
}

#[tokio::test]
async fn a_wait_that_fails_loses_nothing_and_a_question_binds_only_the_next_wait() {
    let world = World::new().await;
    let mut conversation = scout(&world).conversation();
    conversation.ask(&Draft::new("Well?", ["ivy", "dana"])).await.unwrap();
    world.ivy_says("Yes");

    let (failed, ()) = tokio::join!(conversation.wait(PATIENCE), async {
        world.next_poll().await;
        world.band.inject(Fault::status(401).on("GET", "/messages").times(1));
    });
    assert_eq!(failed.unwrap_err().kind(), ErrorKind::Unauthorized);
    let batch = conversation.wait(Duration::ZERO).await.unwrap();
    assert_eq!((texts(&batch), batch.timed_out), (vec!["@dana/scout Yes"], true));
    assert_eq!(batch.waiting_for[0].id, world.dana.id());

    // Dana may never answer, which must hold up no later wait.
    world.ivy_says("More");
    let batch = conversation.wait(PATIENCE).await.unwrap();
    assert_eq!((texts(&batch), batch.timed_out), (vec!["@dana/scout More"], false));
}

#[tokio::test]
async fn a_program_and_the_tools_take_each_others_tokens() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    let token = crate::now(&client).await;
    world.ivy_says("One");

    let mut conversation = scout(&world).conversation_after(token.as_str().unwrap()).unwrap();
    assert_eq!(texts(&conversation.wait(PATIENCE).await.unwrap()), ["@dana/scout One"]);
    world.ivy_says("Two");
    let result = client.ok(WAIT, serde_json::json!({"after": conversation.after()})).await;
    assert_eq!(heard(&result), ["@dana/scout Two"]);
}
