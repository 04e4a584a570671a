//! Pauses between attempts.

use std::time::Duration;

use tokio::time::{Instant, sleep};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
/// After a connection that lasted this long, the pauses start again from the shortest.
const STABLE_AFTER: Duration = Duration::from_secs(5);

/// Pauses that double, with jitter, so that replicas do not all come back at once.
#[derive(Default)]
pub(crate) struct Backoff {
    last: Duration,
}

impl Backoff {
    pub(crate) async fn pause(&mut self, at_most: Duration) {
        self.last = (self.last * 2).clamp(FIRST_PAUSE, at_most);
        sleep(self.last.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
    }

    /// Starts over if the connection that was made at `since` lasted long enough.
    pub(crate) fn reset_if_stable(&mut self, since: Instant) {
        if since.elapsed() >= STABLE_AFTER {
            *self = Self::default();
        }
    }
}
