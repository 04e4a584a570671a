//! Pauses between attempts.

use std::time::Duration;

use tokio::time::{Instant, sleep};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
/// What held for this long has worked, and its end starts a new run of attempts.
const STEADY: Duration = Duration::from_secs(5);

/// Pauses that double, with jitter, so that replicas do not all come back at once.
#[derive(Default)]
pub(super) struct Backoff {
    last: Duration,
}

impl Backoff {
    pub(super) async fn pause(&mut self, at_most: Duration) {
        self.last = (self.last * 2).clamp(FIRST_PAUSE, at_most);
        sleep(self.last.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
    }

    /// Notes that the last attempt succeeded, and held from `since` until now.
    pub(super) fn held(&mut self, since: Instant) {
        if since.elapsed() >= STEADY {
            *self = Self::default();
        }
    }
}
