//! How often a room is polled.

use std::time::Duration;

use band_mcp_pacing::Backoff;
use tokio::time::Instant;

/// For this long after something happened, polls come often enough to see an answer within half a second.
const ACTIVE_FOR: Duration = Duration::from_millis(2100);
const ACTIVE: Duration = Duration::from_millis(420);
/// Right after a question, when a quick answer is likeliest; also the least time between two polls of a busy room.
const AFTER_QUESTION: Duration = Duration::from_millis(100);
const QUIET: (Duration, Duration) = (Duration::from_millis(1500), Duration::from_secs(3));
/// However many waiters come and go, they bring polls no closer together than this.
const ON_REQUEST: Duration = Duration::from_secs(1);
const THROTTLED: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(8));
const BACKOFF: Backoff = Backoff::steady(Duration::from_millis(250), Duration::from_secs(4));

/// How long after a message or a question a room goes ahead of others in the budget.
const PRIORITY_FOR: Duration = Duration::from_mins(1);

/// What the socket makes of the interval between polls.
#[derive(Debug, Clone, Copy)]
pub(super) enum Cadence {
    /// It does not report on this room.
    Regular,
    /// It reports, and has said nothing.
    Every(Duration),
    /// It has reported a message, or has only now begun to report.
    AtOnce,
}

#[derive(Debug, Default)]
pub(super) struct Pace {
    last_poll: Option<Instant>,
    /// When something last happened, and the shortest interval that it justifies.
    last_activity: Option<(Instant, Duration)>,
    /// When a message last came, or a question was asked.
    last_message: Option<Instant>,
    /// Set by `Retry-After` and by failures. Nothing brings a poll before it.
    not_before: Option<Instant>,
    /// The least interval since a 429. It doubles with each, and halves with each success.
    penalty: Duration,
    pub(super) failures: u32,
}

impl Pace {
    /// The room's first waiter has come.
    pub(super) fn restart(&mut self) {
        self.failures = 0;
        self.hold_until(self.last_poll.map(|last| last + self.penalty.max(AFTER_QUESTION)));
        self.last_poll = None;
    }

    /// Something may happen soon.
    pub(super) fn poll_often(&mut self, now: Instant) {
        self.last_activity = Some((now, ACTIVE));
    }

    /// A message has come, so another may follow.
    pub(super) fn saw_message(&mut self, now: Instant) {
        self.poll_often(now);
        self.last_message = Some(now);
    }

    pub(super) fn is_active(&self, now: Instant) -> bool {
        self.last_message.is_some_and(|at| now < at + PRIORITY_FOR)
    }

    /// A question has been asked.
    pub(super) fn expect_answer(&mut self, now: Instant) {
        self.last_activity = Some((now, AFTER_QUESTION));
        self.last_message = Some(now);
    }

    /// When to poll next, for a waiter who would like a poll by `wanted`.
    pub(super) fn due(&self, now: Instant, wanted: Instant, cadence: Cadence) -> Instant {
        let due = self.last_poll.map_or(now, |last| {
            let regular = match cadence {
                Cadence::Regular => last + self.interval(last),
                Cadence::Every(interval) => last + interval,
                Cadence::AtOnce if self.is_active(now) => last + AFTER_QUESTION,
                Cadence::AtOnce => last,
            };
            regular.min(wanted.max(last + ON_REQUEST)).max(last + self.penalty)
        });
        self.not_before.map_or(due, |not_before| due.max(not_before))
    }

    fn interval(&self, last_poll: Instant) -> Duration {
        let Some((at, shortest)) = self.last_activity else { return QUIET.1 };
        match last_poll.saturating_duration_since(at) {
            since if since < ACTIVE_FOR => (since / 2).clamp(shortest, ACTIVE),
            since => (since / 2).clamp(QUIET.0, QUIET.1),
        }
    }

    pub(super) fn poll_started(&mut self, now: Instant) {
        self.last_poll = Some(now);
    }

    pub(super) fn succeeded(&mut self) {
        self.failures = 0;
        self.penalty = if self.penalty > ACTIVE { self.penalty / 2 } else { Duration::ZERO };
    }

    pub(super) fn throttled(&mut self, now: Instant, retry_after: Option<Duration>) {
        self.penalty = (self.penalty * 2).clamp(THROTTLED.0, THROTTLED.1);
        self.hold_for(now, retry_after.unwrap_or_default());
    }

    pub(super) fn failed(&mut self, now: Instant, retry_after: Option<Duration>) {
        let pause = BACKOFF.pause(self.failures);
        self.failures += 1;
        self.last_poll = None;
        self.hold_for(now, pause.max(retry_after.unwrap_or_default()));
    }

    fn hold_for(&mut self, now: Instant, pause: Duration) {
        self.hold_until(Some(now + pause.min(Duration::from_hours(1))));
    }

    fn hold_until(&mut self, until: Option<Instant>) {
        self.not_before = self.not_before.max(until);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tokio::time::Instant;

    use super::{Cadence, Pace};

    /// The times of the polls in the first minute of a quiet room, in milliseconds.
    fn polls(mut pace: Pace, start: Instant) -> Vec<u128> {
        let (mut now, end) = (start, start + Duration::from_mins(1));
        let mut polls = Vec::new();
        while now < end {
            pace.poll_started(now);
            pace.succeeded();
            polls.push((now - start).as_millis());
            now = pace.due(now, end, Cadence::Regular);
        }
        polls
    }

    #[test]
    fn an_early_answer_is_seen_within_half_a_second_and_a_quiet_room_is_left_alone() {
        for begin in [Pace::poll_often, Pace::expect_answer] {
            let (mut pace, start) = (Pace::default(), Instant::now());
            begin(&mut pace, start);
            let polls = polls(pace, start);
            for pair in polls.windows(2) {
                let gap = pair[1] - pair[0];
                assert!(if pair[0] <= 2_000 { gap < 450 } else { gap <= 3_000 }, "{polls:?}");
                assert!(pair[0] < 2_600 || gap >= 1_500, "{polls:?}");
            }
            assert!(polls.len() <= 32, "{polls:?}");
        }
    }

    #[test]
    fn throttling_outranks_a_question_and_a_waiter_who_wants_a_poll_now() {
        let (mut pace, now) = (Pace::default(), Instant::now());
        pace.poll_started(now);
        pace.throttled(now, None);
        pace.throttled(now, None);
        pace.expect_answer(now);
        assert_eq!(pace.due(now, now, Cadence::AtOnce), now + Duration::from_secs(2));

        pace.throttled(now, Some(Duration::from_secs(30)));
        pace.restart();
        assert_eq!(pace.due(now, now, Cadence::AtOnce), now + Duration::from_secs(30));
    }
}
