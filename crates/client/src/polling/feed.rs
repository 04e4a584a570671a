//! What the waiters of a room and their poller share.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::{
    sync::{Notify, oneshot},
    time::Instant,
};
use tokio_util::task::AbortOnDropHandle;

use super::{
    pace::Pace,
    signals::Signal,
    snapshot::{Snapshot, View},
};
use crate::error::Error;

#[derive(Default)]
pub(crate) struct Feed {
    pub(super) state: Mutex<State>,
    /// Wakes the poller.
    pub(super) new_demand: Notify,
}

#[derive(Default)]
pub(super) struct State {
    pub(super) view: View,
    pub(super) waiters: usize,
    /// It runs for as long as there are waiters.
    pub(super) poller: Option<AbortOnDropHandle<()>>,
    pub(super) demands: Vec<Demand>,
    /// Counts the polls that have ended.
    pub(super) round: u64,
    pub(super) latest: Option<Arc<Snapshot>>,
    /// The socket's signal when the poll that made `latest` began.
    pub(super) signal: Signal,
    /// When a poll last succeeded.
    pub(super) last_read: Option<Instant>,
    /// The latest poll's error, if it failed.
    pub(super) failure: Option<Error>,
    /// Whether `latest` is what an earlier wait left half read.
    pub(super) is_backlog: bool,
    /// Whether any snapshot of the present waiters has held a message.
    pub(super) had_messages: bool,
    /// Whether a waiter has yet to see the messages that may have committed late, which a probe misses.
    pub(super) needs_window: bool,
    pub(super) pace: Pace,
}

/// A waiter's wish for another poll.
pub(super) struct Demand {
    /// The poll must hold every message after this time.
    pub(super) floor: Option<i64>,
    /// When the waiter's time is up.
    pub(super) until: Instant,
    pub(super) phase: Phase,
    pub(super) answer: oneshot::Sender<Answer>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    /// The waiter has had no snapshot from after it joined, so it cannot yet say that nothing has come.
    CatchingUp,
    /// It has had one, and may end when its time is up.
    UpToDate,
}

/// What ends a demand.
pub(super) enum Answer {
    /// A poll has ended, and the feed has its outcome.
    Polled,
    /// No poll will be made in the waiter's time.
    TimeUp,
    /// The same, for a waiter who has had nothing but this failure.
    Failed(Error),
}

impl Feed {
    pub(crate) fn of_inbox() -> Self {
        let state = State { view: View::Inbox, ..State::default() };
        Self { state: Mutex::new(state), ..Self::default() }
    }

    pub(crate) fn last_read(&self) -> Option<Instant> {
        self.state.lock().last_read
    }

    /// The latest poll's error, if it failed.
    pub(crate) fn failure(&self) -> Option<Error> {
        self.state.lock().failure.clone()
    }
}
