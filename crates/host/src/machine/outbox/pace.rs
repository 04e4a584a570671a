//! When a call to Band is made, and made again.

use std::time::{Duration, Instant};

use band_mcp_pacing::Backoff;

use crate::machine::io::Fault;

const BACKOFF: Backoff = Backoff::steady(Duration::from_millis(500), Duration::from_secs(30));
/// These take about half an hour.
const MAX_BLOCKED_TRIES: u32 = 64;
/// How often a stopped room is tried, in case the command to play was lost.
const PAUSE_WHILE_STOPPED: Duration = Duration::from_secs(15);

#[derive(Default)]
pub(in crate::machine) struct Pace {
    state: State,
    faults: u32,
    has_waited: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    Due,
    Until(Instant),
    UntilPlay(Instant),
    /// The reply to the call with this number, which was made then.
    Awaiting(u64, Instant),
}

impl Pace {
    pub(in crate::machine) fn is_due(&self, now: Instant) -> bool {
        self.state == State::Due || self.deadline().is_some_and(|deadline| deadline <= now)
    }

    pub(in crate::machine) fn deadline(&self) -> Option<Instant> {
        match self.state {
            State::Until(deadline) | State::UntilPlay(deadline) => Some(deadline),
            State::Due | State::Awaiting(..) => None,
        }
    }

    /// How often Band has failed it so far. A stop is no fault of Band's.
    pub(in crate::machine) fn faults(&self) -> u32 {
        self.faults
    }

    /// What has been blocked for long counts as refused, or it would hold up its room for ever.
    pub(in crate::machine) fn weigh(&self, fault: Fault) -> Fault {
        match fault {
            Fault::Blocked(reason) if self.faults >= MAX_BLOCKED_TRIES => Fault::Refused(reason),
            fault => fault,
        }
    }

    pub(in crate::machine) fn back_off(&mut self, fault: &Fault, now: Instant) {
        let (reason, retry_after) = match fault {
            Fault::Stopped => {
                self.has_waited = true;
                self.state = State::UntilPlay(now + PAUSE_WHILE_STOPPED);
                return;
            }
            Fault::Passing { reason, retry_after } => (reason, *retry_after),
            Fault::Unconfirmed(reason) | Fault::Blocked(reason) | Fault::Refused(reason) => {
                (reason, None)
            }
        };
        tracing::warn!("{reason}. Still trying.");
        let pause = BACKOFF.pause(self.faults).max(retry_after.unwrap_or_default());
        self.faults = self.faults.saturating_add(1);
        self.wait_until(now + pause);
    }

    pub(in crate::machine) fn wait_until(&mut self, deadline: Instant) {
        self.has_waited = true;
        self.state = State::Until(deadline);
    }

    pub(in crate::machine) fn play(&mut self) {
        if matches!(self.state, State::UntilPlay(_)) {
            self.state = State::Due;
        }
    }

    pub(super) fn go_on(&mut self) {
        self.state = State::Due;
    }

    pub(super) fn await_reply(&mut self, number: u64, now: Instant) {
        self.state = State::Awaiting(number, now);
    }

    pub(super) fn awaits(&self, number: u64) -> bool {
        matches!(self.state, State::Awaiting(awaited, _) if awaited == number)
    }

    pub(super) fn is_awaiting(&self) -> bool {
        self.called_at().is_some()
    }

    pub(super) fn called_at(&self) -> Option<Instant> {
        match self.state {
            State::Awaiting(_, called) => Some(called),
            _ => None,
        }
    }

    pub(super) fn is_delayed(&self) -> bool {
        self.has_waited
    }

    /// Whether it will do anything by `end`. Nobody is likely to resume a stopped agent that soon.
    pub(super) fn goes_on_before(&self, end: Instant) -> bool {
        match self.state {
            State::Due | State::Awaiting(..) => true,
            State::Until(deadline) => deadline < end,
            State::UntilPlay(_) => false,
        }
    }
}
