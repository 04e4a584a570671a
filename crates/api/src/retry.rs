//! Retrying a request, unless it is a write that Band may have stored.

use std::{pin::Pin, time::Duration};

use band_mcp_pacing::Backoff;
use tokio::time::{Instant, sleep};

use crate::{Error, Request, Response, attempt::Attempt};

const MAX_ATTEMPTS: u32 = 4;
/// A throttled request surely did nothing, and Band has said that a later one will work.
const MAX_THROTTLED_ATTEMPTS: u32 = 8;
const BACKOFF: Backoff = Backoff::jittered(Duration::from_millis(200), Duration::from_secs(4));
const MAX_BUDGET: Duration = Duration::from_hours(24);

impl Request {
    /// Sends the request, taking at most `budget` over all attempts.
    ///
    /// # Errors
    /// Unless Band answers with a success.
    pub async fn send(&self, budget: Duration) -> Result<Response, Error> {
        self.send_unless(budget, std::future::pending()).await
    }

    /// Like [`send`](Self::send), but starts no attempt once `abandoned` has completed. An attempt that
    /// is on its way runs to its end.
    ///
    /// # Errors
    /// Unless Band answers with a success.
    pub async fn send_unless(
        &self,
        budget: Duration,
        abandoned: impl Future<Output = ()> + Send,
    ) -> Result<Response, Error> {
        send(self, budget, std::pin::pin!(abandoned)).await
    }
}

async fn send(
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
        let wait = BACKOFF.pause(attempts - 1).max(error.retry_after().unwrap_or_default());
        let in_time = wait < deadline.saturating_duration_since(Instant::now());
        if !(request.retries && error.is_transient() && attempts < allowed && in_time) {
            return Err(error);
        }
        metrics::counter!("band_mcp_band_retries_total").increment(1);
        tracing::debug!(wait_seconds = wait.as_secs_f64(), "retrying a request to Band");
        pause = Some(wait);
    }
}
