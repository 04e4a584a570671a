//! One run of the agent, and its clock.

use std::time::{Duration, Instant};

use crate::usage::Usage;

/// Two agents can wait for each other, so a turn may wait for its peers this long in all.
const MAX_WAITING: Duration = Duration::from_hours(1);

/// Why the machine has ended a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Cancel {
    Timeout,
    Stop,
    Interrupt,
    Shutdown,
    Supersede,
    /// A person has said `/stop`, which has dealt with the message already.
    Order,
}

/// What a run is spending its time on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Activity {
    Working,
    AwaitingPeer,
    AwaitingOwner,
}

pub(super) struct Run {
    pub(super) began: Instant,
    pub(super) cancelled: Option<Cancel>,
    /// Whether another runtime may have held the agent meanwhile, and have answered.
    pub(super) may_be_answered: bool,
    pub(super) are_waits_refused: bool,
    pub(super) followers: Followers,
    /// Whether it carries out one of the agent's own commands.
    pub(super) is_command: bool,
    /// Its latest tool call.
    pub(super) step: Option<String>,
    pub(super) usage: Usage,
    worked: Duration,
    waited: Duration,
    /// Its time is counted up to here.
    counted_until: Instant,
}

/// The ids of the waiting messages that a run has been shown.
#[derive(Default)]
pub(super) struct Followers {
    /// Those in its prompt, and those that its waits have returned.
    pub(super) seen: Vec<String>,
    /// Those that were passed into it since. The agent may not have taken them.
    pub(super) corrections: Vec<String>,
    pub(super) takes_corrections: bool,
    pub(super) are_in_prompt: bool,
}

impl Followers {
    pub(super) fn has(&self, message_id: &str) -> bool {
        self.seen.iter().chain(&self.corrections).any(|id| id == message_id)
    }
}

impl Run {
    pub(super) fn new(now: Instant, may_be_answered: bool) -> Self {
        Self {
            began: now,
            cancelled: None,
            may_be_answered,
            are_waits_refused: false,
            followers: Followers::default(),
            is_command: false,
            step: None,
            usage: Usage::default(),
            worked: Duration::ZERO,
            waited: Duration::ZERO,
            counted_until: now,
        }
    }

    /// Counts the time since the last call towards `activity`.
    pub(super) fn count_time(&mut self, now: Instant, activity: Activity) {
        let spent = now.saturating_duration_since(self.counted_until);
        self.counted_until = now;
        match activity {
            Activity::AwaitingOwner => {}
            Activity::AwaitingPeer if !self.are_waits_refused => self.waited += spent,
            Activity::AwaitingPeer | Activity::Working => self.worked += spent,
        }
    }

    pub(super) fn has_worked_for(&self, timeout: Duration) -> bool {
        self.worked >= timeout
    }

    pub(super) fn has_waited_enough(&self) -> bool {
        self.waited >= MAX_WAITING
    }

    /// When it reaches one of its limits, if it goes on with `activity`.
    pub(super) fn deadline(&self, activity: Activity, timeout: Duration) -> Option<Instant> {
        let left = match activity {
            Activity::AwaitingOwner => return None,
            Activity::AwaitingPeer if !self.are_waits_refused => {
                MAX_WAITING.saturating_sub(self.waited)
            }
            Activity::AwaitingPeer | Activity::Working => timeout.saturating_sub(self.worked),
        };
        Some(self.counted_until + left)
    }
}
