//! A write is repeated only if it surely was not stored.

use std::time::Duration;

use band_mcp_api::{Error, Request, Response, WriteState};
use band_mcp_sandbox::Fault;

use crate::support::{AMPLE, KEY, Script, World, client, reply, skip, skip_pauses};

#[tokio::test]
async fn a_write_is_one_request_and_gives_its_receipt() {
    let world = World::new().await;

    let receipt = world.write().send(AMPLE).await.unwrap();

    assert_eq!(receipt.status(), 201);
    assert_eq!(receipt.json().unwrap()["data"]["id"], world.room.messages()[0].id);
    assert_eq!(world.tally(), (1, 1));
}

#[tokio::test]
async fn a_write_whose_fate_is_open_is_never_repeated() {
    let statuses = [303, 408, 500, 502, 503, 504];
    let lost = statuses.map(Fault::status).into_iter().chain([Fault::hang_up()]);
    let stored = statuses.map(Fault::status_after_storing);
    let stored = stored.into_iter().chain([Fault::hang_up_after_storing()]);

    for (fault, messages) in lost.map(|it| (it, 0)).chain(stored.map(|it| (it, 1))) {
        let world = World::new().await;
        // A connection that has served before is the one that HTTP clients like to retry on.
        world.read().send(AMPLE).await.unwrap();
        world.band.inject(fault.times(1));

        let error = world.write().send(AMPLE).await.unwrap_err();

        assert!(matches!(error, Error::Unconfirmed(_)) && !error.is_transient(), "{error:?}");
        assert_eq!(world.tally(), (2, messages));
    }
}

#[tokio::test]
async fn a_write_that_runs_out_of_time_is_unconfirmed() {
    let world = World::new().await;
    let (hold, _gate) = Fault::hold();
    world.band.inject(hold);
    let write = world.write();

    let (outcome, ()) = tokio::join!(write.send(AMPLE), async {
        world.arrival().await;
        skip(AMPLE).await;
    });

    let error = outcome.unwrap_err();
    assert!(matches!(&error, Error::Unconfirmed(cause) if matches!(**cause, Error::TimedOut)));
    assert_eq!(world.tally(), (1, 0));
}

#[tokio::test]
async fn a_throttled_write_is_repeated_and_stored_once() {
    let world = World::new().await;
    world.band.inject(Fault::throttle(None).times(2));
    skip_pauses();

    world.write().send(AMPLE).await.unwrap();

    assert_eq!(world.tally(), (3, 1));
}

#[tokio::test]
async fn a_write_that_finds_nobody_listening_surely_did_nothing() {
    let world = World::new().await;
    world.band.shutdown().await;

    let error = world.write().once().send(AMPLE).await.unwrap_err();

    assert!(matches!(error, Error::Unreachable(_)) && error.is_transient(), "{error:?}");
    assert!(!error.to_string().contains("127.0.0.1"), "{error}");
}

#[tokio::test]
async fn a_write_that_was_never_made_is_not_called_unconfirmed() {
    let world = World::new().await;
    let error = async |request: band_mcp_api::Request| request.send(AMPLE).await.unwrap_err();

    for request in [
        world.write().header("x-file-name", "two\r\nlines"),
        world.write().query(&[("nested", [1, 2])]),
        world.write().query(&[("huge", "x".repeat(100_000))]),
    ] {
        let error = error(request).await;
        assert!(matches!(error, Error::Unprepared(_)), "{error:?}");
    }
    assert!(matches!(world.write().send(Duration::ZERO).await, Err(Error::TimedOut)));
    assert!(matches!(world.write().send_unless(AMPLE, async {}).await, Err(Error::Abandoned)));
    assert_eq!(world.tally(), (0, 0));
}

#[tokio::test]
async fn abandoning_lets_an_attempt_finish_and_starts_no_other() {
    for (fault, stored) in
        [(Fault::delay(Duration::from_millis(20)), 1), (Fault::throttle(None), 0)]
    {
        let world = World::new().await;
        world.band.inject(fault);

        let outcome = world.write().send_unless(AMPLE, world.arrival()).await;

        assert_eq!(matches!(outcome, Err(Error::Abandoned)), stored == 0, "{outcome:?}");
        assert_eq!(world.tally(), (1, stored));
    }
}

#[tokio::test]
async fn a_stored_write_stays_a_success_when_its_receipt_breaks_off() {
    let script = Script::new([reply(201, &["content-length: 99"], r#"{"data":"#)]).await;

    let receipt = script.client().post("agent/chats").send(AMPLE).await.unwrap();

    assert_eq!((receipt.status(), &*receipt.bytes()), (201, &[][..]));
    assert_eq!(script.requests().len(), 1);
}

/// Sends `write`. Returns the outcome, and the states that were observed.
async fn observe(write: Request, budget: Duration) -> (Result<Response, Error>, Vec<WriteState>) {
    let (sender, states) = std::sync::mpsc::channel();
    let outcome = write.observed(move |state| sender.send(state).unwrap()).send(budget).await;
    (outcome, states.try_iter().collect())
}

#[tokio::test]
async fn a_write_that_got_no_connection_in_time_is_known_not_to_be_stored() {
    // It never accepts, so the TLS handshake never ends.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let client = client(&format!("https://{}", silent.local_addr().unwrap()), KEY);

    let (outcome, states) =
        observe(client.post("agent/chats").json(&"Hello"), Duration::from_millis(300)).await;

    assert!(matches!(outcome, Err(Error::TimedOut)), "{outcome:?}");
    assert_eq!(states, []);
}

#[tokio::test]
async fn an_observer_learns_of_each_attempt_and_each_refusal() {
    use WriteState::{Refused, Sent};
    for (fault, expected) in [
        (Fault::status(403), &[Sent, Refused][..]),
        (Fault::hang_up(), &[Sent]),
        (Fault::throttle(None), &[Sent, Refused, Sent]),
    ] {
        let world = World::new().await;
        world.band.inject(fault.times(1));

        assert_eq!(observe(world.write(), AMPLE).await.1, expected);
    }
}
