//! The pause of an agent that is unavailable. It holds for all rooms.

use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use band_mcp_local_server::engine::RoomId;
use band_mcp_pacing::Backoff;
use jiff::Timestamp;

use super::io::Reset;
use crate::setback::Cause;

const BACKOFF: Backoff = Backoff::steady(Duration::from_secs(5), Duration::from_mins(10));
/// No provider's limit lasts longer, so a later time is a mistake.
const LATEST_RESET: Duration = Duration::from_hours(31 * 24);

#[derive(Default)]
pub(super) struct Pause {
    /// `None` while the agent is well.
    outage: Option<Outage>,
    /// How many outages have ended.
    pub(super) recoveries: usize,
}

/// It lasts over any number of tries, until a run ends in some other way.
pub(super) struct Outage {
    pub(super) cause: Cause,
    /// When it is known to end.
    pub(super) resets_at: Option<Timestamp>,
    next_try: Instant,
    /// Those that have named no time for the end.
    failed_tries: u32,
    /// Each room and sender that has had a notice.
    told: HashSet<(RoomId, String)>,
}

impl Pause {
    /// Begins a pause, or extends it after a try that has failed. Returns the time until the next.
    pub(super) fn extend(&mut self, cause: Cause, reset: Option<Reset>, now: Instant) -> Duration {
        let outage = self.outage.get_or_insert_with(|| Outage {
            cause: cause.clone(),
            resets_at: None,
            next_try: now,
            failed_tries: 0,
            told: HashSet::new(),
        });
        outage.cause = cause;
        let reset = reset.filter(|it| !it.from_now.is_zero() && it.from_now <= LATEST_RESET);
        if let Some(reset) = reset {
            outage.resets_at = Some(reset.at);
            outage.next_try = now + reset.from_now;
        } else if outage.next_try <= now {
            // Turns that ran side by side count as one try.
            outage.resets_at = None;
            outage.next_try = now + BACKOFF.pause(outage.failed_tries);
            outage.failed_tries += 1;
        }
        outage.next_try - now
    }

    /// Lets the next try come at once.
    pub(super) fn end_wait(&mut self, now: Instant) {
        if let Some(outage) = &mut self.outage {
            outage.next_try = outage.next_try.min(now);
        }
    }

    /// A run has reached the agent. One that ends during the wait says nothing, since it began earlier.
    pub(super) fn note_success(&mut self, now: Instant) {
        if !self.holds(now) && self.outage.take().is_some() {
            self.recoveries += 1;
            tracing::info!("The agent is available again");
        }
    }

    pub(super) fn holds(&self, now: Instant) -> bool {
        self.end().is_some_and(|end| now < end)
    }

    pub(super) fn end(&self) -> Option<Instant> {
        self.outage.as_ref().map(|outage| outage.next_try)
    }

    /// The outage, while no turn may start.
    pub(super) fn outage(&mut self, now: Instant) -> Option<&mut Outage> {
        self.outage.as_mut().filter(|outage| now < outage.next_try)
    }
}

impl Outage {
    /// Whether this sender has yet to hear of it in this room. From now on, they count as told.
    pub(super) fn is_news_to(&mut self, room: &RoomId, sender_id: &str) -> bool {
        self.told.insert((room.clone(), sender_id.into()))
    }
}
