//! When a request is made again, and when not.

use std::time::Duration;

use band_mcp_api::Error;
use band_mcp_sandbox::Fault;
use tokio::time::Instant;

use crate::support::{AMPLE, Script, World, reply, skip_pauses};

#[tokio::test]
async fn a_read_outlasts_passing_faults_and_backs_off_meanwhile() {
    let world = World::new().await;
    for fault in [Fault::status(503), Fault::hang_up(), Fault::status(500)] {
        world.band.inject(fault.times(1));
    }
    let began = Instant::now();

    world.read().send(AMPLE).await.unwrap();

    assert_eq!(world.tally().0, 4);
    assert!(began.elapsed() >= Duration::from_millis(100 + 200 + 400));
}

#[tokio::test]
async fn a_read_is_tried_four_times_eight_if_throttled_and_once_if_that_cannot_help() {
    skip_pauses();
    for (status, attempts) in [(502, 4), (408, 4), (429, 8), (401, 1), (404, 1), (409, 1), (501, 1)]
    {
        let world = World::new().await;
        world.band.inject(Fault::status(status));

        let error = world.read().send(AMPLE).await.unwrap_err();

        assert!(matches!(error, Error::Refused(_)), "{error:?}");
        assert_eq!((error.status(), world.tally().0), (Some(status), attempts));
    }
}

#[tokio::test]
async fn a_repeatable_write_is_retried_and_a_read_made_once_is_not() {
    let script = Script::new([503, 503, 200].map(|status| reply(status, &[], "{}"))).await;
    let client = script.client();
    skip_pauses();

    assert_eq!(client.get("me").once().send(AMPLE).await.unwrap_err().status(), Some(503));
    client.put("board").json(&"goal").repeatable().send(AMPLE).await.unwrap();

    let requests = script.requests();
    assert!(requests.len() == 3 && requests[1] == requests[2] && requests[2].ends_with("\"goal\""));
}

#[tokio::test]
async fn a_read_whose_body_breaks_off_is_made_again() {
    let replies = [reply(200, &["content-length: 9"], "[1"), reply(200, &[], "[1,2]")];
    let script = Script::new(replies).await;

    assert_eq!(&*script.client().get("me").send(AMPLE).await.unwrap().bytes(), b"[1,2]");
}

const IN_3_SECONDS: [&[&str]; 2] = [
    &["Retry-After: 3"],
    &["Date: Sun, 06 Nov 1994 08:49:37 GMT", "Retry-After: Sun, 06 Nov 1994 08:49:40 GMT"],
];

#[tokio::test]
async fn retry_after_is_honoured_in_seconds_and_as_a_date_on_bands_own_clock() {
    skip_pauses();
    for headers in IN_3_SECONDS {
        let script = Script::new([reply(429, headers, ""), reply(201, &[], "{}")]).await;
        let began = Instant::now();

        script.client().post("agent/chats").send(AMPLE).await.unwrap();

        assert!(began.elapsed() >= Duration::from_secs(3));
    }
}

#[tokio::test]
async fn a_retry_after_past_the_deadline_is_reported_at_once() {
    for header in ["7200", "99999999999999999999999", "Fri, 31 Dec 9999 23:59:59 GMT"] {
        let script = Script::new([reply(429, &[&format!("retry-after: {header}")], "")]).await;

        let error = script.client().get("me").send(AMPLE).await.unwrap_err();

        assert!(error.is_throttling() && error.retry_after() >= Some(2 * AMPLE), "{error:?}");
        assert_eq!(script.requests().len(), 1);
    }
}

#[tokio::test]
async fn a_retry_after_that_is_nonsense_or_past_asks_for_no_wait() {
    let past = "Sun, 06 Nov 1994 08:49:37 GMT";
    for (header, wait) in
        [("soon", None), ("-1", None), ("NaN", None), (past, Some(Duration::ZERO))]
    {
        let script = Script::new([reply(429, &[&format!("retry-after: {header}")], "")]).await;

        let error = script.client().get("me").once().send(AMPLE).await.unwrap_err();

        assert_eq!(error.retry_after(), wait);
    }
}
