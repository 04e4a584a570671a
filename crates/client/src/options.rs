//! How a platform is listened to.

use std::time::Duration;

/// How a [`Band`](crate::Band) learns of new messages. By default it polls, 20 times a second at most.
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct Options {
    pub(crate) push: bool,
    pub(crate) poll_interval: Duration,
    pub(crate) sweep: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            push: false,
            poll_interval: Duration::from_millis(50),
            sweep: Duration::from_secs(135),
        }
    }
}

impl Options {
    /// Opens Band's socket at the first wait, and reads a room when it says so. While the socket is
    /// refused or lost, polling goes on.
    ///
    /// Band allows an agent one socket. This one evicts nobody, but it shuts out a runtime that starts
    /// later and will not evict either.
    pub fn push(self, push: bool) -> Self {
        Self { push, ..self }
    }

    /// How many requests a second all repeated polls of one key may make, from 0.01 to 10,000.
    pub fn poll_rate(self, per_second: f64) -> Self {
        let interval = Duration::try_from_secs_f64(per_second.clamp(0.01, 10_000.0).recip());
        Self { poll_interval: interval.unwrap_or(self.poll_interval), ..self }
    }

    /// How often a room is read although the socket has said nothing, in case a push was lost:
    /// every 135 seconds by default, and at least once a day.
    #[doc(hidden)]
    pub fn sweep(self, interval: Duration) -> Self {
        Self { sweep: interval.min(Duration::from_hours(24)), ..self }
    }
}
