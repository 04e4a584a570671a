//! Retrying a request, unless it is a write that Band may have stored.

use std::{pin::Pin, time::Duration};

use tokio::time::{Instant, sleep};

use crate::{Error, Request, Response, attempt::Attempt};

const MAX_ATTEMPTS: u32 = 4;
/// A throttled request surely did nothing, and Band has said that a later one will work.
const MAX_THROTTLED_ATTEMPTS: u32 = 8;
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const MAX_PAUSE: Duration = Duration::from_secs(4);
const MAX_BUDGET: Duration = Duration::from_hours(24);

pub(crate) async fn send(
    request: &Request,
    budget: Duration,
    mut abandoned: Pin<&mut (dyn Future<Output = ()> + Send + '_)>,
) -> Result<Response, Error> {
    let deadline = Instant::now() + budget.min(MAX_BUDGET);
    let mut pause = None;
    let mut attempts = 0;
    loop {
        tokio::select! {
            biased;
            () = &mut abandoned => return Err(Error::Abandoned),
            () = async { if let Some(pause) = pause { sleep(pause).await } } => {}
        }
        if Instant::now() >= deadline {
            return Err(Error::TimedOut);
        }
        attempts += 1;
        let attempt = Attempt::new(request.observer.clone());
        let error = match request.attempt(deadline, &attempt).await {
            Ok(response) => return Ok(response),
            Err(error) => error,
        };
        if attempt.fail(!request.repeatable && error.may_be_stored()) {
            return Err(Error::Unconfirmed(Box::new(error)));
        }
        let allowed = if error.is_throttling() { MAX_THROTTLED_ATTEMPTS } else { MAX_ATTEMPTS };
        let wait = backoff(attempts).max(error.retry_after().unwrap_or_default());
        let in_time = wait < deadline.saturating_duration_since(Instant::now());
        if !(request.retries && error.is_transient() && attempts < allowed && in_time) {
            return Err(error);
        }
        metrics::counter!("band_mcp_band_retries_total").increment(1);
        tracing::debug!(wait_seconds = wait.as_secs_f64(), "retrying a request to Band");
        pause = Some(wait);
    }
}

/// Doubles with each attempt; the jitter keeps clients that failed together from returning together.
fn backoff(attempts: u32) -> Duration {
    let full = FIRST_PAUSE.saturating_mul(1 << (attempts - 1)).min(MAX_PAUSE);
    full.mul_f64(0.5 + fastrand::f64() / 2.0)
}
