//! Pauses between attempts. Nothing here sleeps, so a state machine can use it too.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};

/// Any pause has reached its longest after this many doublings.
const MAX_DOUBLINGS: u32 = 32;
/// A connection that has lasted this long counts as a success.
const STABLE_AFTER: Duration = Duration::from_secs(5);

/// Pauses that double with each failure in a row.
#[derive(Debug, Clone, Copy)]
pub struct Backoff(ExponentialBuilder);

impl Backoff {
    /// Exactly `first`, then twice that, and so on up to `longest`.
    pub const fn steady(first: Duration, longest: Duration) -> Self {
        let pauses = ExponentialBuilder::new().with_min_delay(first).with_max_delay(longest);
        Self(pauses.without_max_times())
    }

    /// From half of each [steady](Self::steady) pause to all of it, at random. That keeps clients that
    /// failed together from returning together.
    pub const fn jittered(first: Duration, longest: Duration) -> Self {
        // The library's jitter adds up to the whole pause.
        let Self(halves) = Self::steady(half(first), half(longest));
        Self(halves.with_jitter())
    }

    /// The pause after a failure that follows `earlier_failures` others.
    pub fn pause(self, earlier_failures: u32) -> Duration {
        let doublings = earlier_failures.min(MAX_DOUBLINGS) as usize;
        self.0.build().nth(doublings).unwrap_or_default()
    }
}

const fn half(duration: Duration) -> Duration {
    match duration.checked_div(2) {
        Some(half) => half,
        None => duration,
    }
}

/// Counts the failures of a connection that is kept open.
#[derive(Debug, Default)]
pub struct Reconnects {
    failures: u32,
}

impl Reconnects {
    /// Notes that a connection was open for `time`. After a stable one, the pauses start anew.
    pub fn lasted(&mut self, time: Duration) {
        if time >= STABLE_AFTER {
            self.failures = 0;
        }
    }

    /// Counts a failure, and returns the pause before the next attempt.
    pub fn failed(&mut self, backoff: Backoff) -> Duration {
        let pause = backoff.pause(self.failures);
        self.failures = self.failures.saturating_add(1);
        pause
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::{Backoff, Reconnects};

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn pauses_double_up_to_the_longest_and_start_anew_after_a_stable_connection() {
        let backoff = Backoff::steady(SECOND, 5 * SECOND);
        assert_eq!([0, 1, 2, 3, u32::MAX].map(|n| backoff.pause(n).as_secs()), [1, 2, 4, 5, 5]);

        let mut reconnects = Reconnects::default();
        let pauses = [0, 1, 60, 1].map(|seconds| {
            reconnects.lasted(seconds * SECOND);
            reconnects.failed(backoff).as_secs()
        });
        assert_eq!(pauses, [1, 2, 1, 2]);
    }

    #[test]
    fn jitter_takes_up_to_half_of_a_pause_away() {
        let backoff = Backoff::jittered(2 * SECOND, 8 * SECOND);
        let pauses: Vec<_> = (0..200).map(|_| backoff.pause(9)).collect();
        assert!(pauses.iter().all(|pause| (4 * SECOND..=8 * SECOND).contains(pause)));
        assert!(pauses.iter().any(|pause| *pause != pauses[0]));
    }
}
