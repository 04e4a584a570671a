//! The requests that the polls of one key share. Nothing else, such as a send, waits for it.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::{
    sync::{self, Semaphore, SemaphorePermit},
    time::{Instant, sleep_until},
};

pub(crate) const ROOMS_AT_ONCE: usize = 8;
/// Unused requests are saved up for this long.
const BURST: Duration = Duration::from_secs(1);
/// How long a 429 in one room pauses the polls of all: at least, and at most.
const PAUSE: (Duration, Duration) = (Duration::from_secs(1), Duration::from_mins(1));

/// What kind of poll it is, which decides what it waits for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Priority {
    /// A push announced a message, or a wait in this one room has just begun. It waits for nothing.
    Immediate,
    /// The first look ever at the inbox of a room. It waits for one of a few slots.
    FirstLook,
    /// A repeated poll of a room with a recent message. It waits for the budget, ahead of quiet rooms.
    Active,
    /// Any other repeated poll. It waits for the budget.
    Quiet,
}

pub(crate) struct Budget {
    interval: Duration,
    first_looks: Semaphore,
    /// Only the head of each queue competes for `next`, so active rooms get every other request, however
    /// many quiet ones wait, and can starve none of them.
    active: sync::Mutex<()>,
    quiet: sync::Mutex<()>,
    /// When the next request is due.
    next: sync::Mutex<Option<Instant>>,
    /// When Band last throttled a poll, and until when all others pause.
    throttled: Mutex<Option<(Instant, Instant)>>,
}

impl Budget {
    pub(crate) fn new(interval: Duration) -> Self {
        Self {
            interval,
            first_looks: Semaphore::new(ROOMS_AT_ONCE),
            active: sync::Mutex::default(),
            quiet: sync::Mutex::default(),
            next: sync::Mutex::default(),
            throttled: Mutex::default(),
        }
    }

    /// Waits until a poll may go. Keep what it returns for as long as the poll takes.
    pub(crate) async fn admit(&self, priority: Priority) -> Option<SemaphorePermit<'_>> {
        let _head = match priority {
            Priority::Immediate => return None,
            Priority::FirstLook => {
                let slot = self.first_looks.acquire().await.ok();
                self.sit_out_throttling().await;
                return slot;
            }
            Priority::Active => self.active.lock().await,
            Priority::Quiet => self.quiet.lock().await,
        };
        let mut next = self.next.lock().await;
        self.sit_out_throttling().await;
        let now = Instant::now();
        let due = next.max(now.checked_sub(BURST.saturating_sub(self.interval))).unwrap_or(now);
        if due > now {
            sleep_until(due).await;
        }
        *next = Some(due + self.interval);
        None
    }

    pub(crate) fn throttled(&self, retry_after: Option<Duration>) {
        let now = Instant::now();
        let pause = retry_after.unwrap_or_default().clamp(PAUSE.0, PAUSE.1);
        *self.throttled.lock() = Some((now, now + pause));
    }

    pub(crate) fn was_throttled_since(&self, start: Instant) -> bool {
        self.throttled.lock().is_some_and(|(at, until)| at.max(until) >= start)
    }

    async fn sit_out_throttling(&self) {
        let until = self.throttled.lock().map(|(_, until)| until);
        if let Some(until) = until.filter(|until| *until > Instant::now()) {
            sleep_until(until).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use futures::future::join_all;
    use tokio::time::Instant;

    use super::{Budget, Priority};

    #[tokio::test(start_paused = true)]
    async fn polls_keep_to_the_rate_and_an_active_room_passes_the_quiet_ones() {
        let (budget, start) = (Budget::new(Duration::from_millis(50)), Instant::now());
        let priorities =
            [Priority::Quiet; 200].into_iter().chain([Priority::Active, Priority::Immediate]);
        let admitted = join_all(priorities.map(async |priority| {
            drop(budget.admit(priority).await);
            start.elapsed().as_millis()
        }));
        let [quiet @ .., active, immediate] = &admitted.await[..] else { unreachable!() };

        assert_eq!(quiet.iter().filter(|&&at| at == 0).count(), 20);
        assert!((9_000..9_200).contains(quiet.iter().max().unwrap()));
        assert!(*active <= 150 && *immediate == 0, "{active} {immediate}");
    }
}
