//! One poll for all the waiters of a room.
//!
//! No task runs in the background: whichever waiter finds a poll due makes it, and the others read its
//! snapshot. When the last one leaves, polling has stopped.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::{sync::Notify, time::Instant};

use super::{
    budget::{Budget, Priority},
    pace::Pace,
    signals::Signal,
    snapshot::{MAX_PAGE, Snapshot, SnapshotRequest, View},
};
use crate::error::{Error, ErrorKind, Result};

const SPARE_ROWS: usize = 20;

#[derive(Default)]
pub(crate) struct Feed {
    pub(super) state: Mutex<State>,
    pub(super) changed: Notify,
}

#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "they vary independently")]
pub(super) struct State {
    pub(super) view: View,
    pub(super) waiters: usize,
    pub(super) polling: bool,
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
    /// How far back in time the next poll must read, for the waiter who is furthest behind.
    pub(super) wanted: Option<i64>,
    pub(super) pace: Pace,
}

impl Feed {
    pub(crate) fn last_read(&self) -> Option<Instant> {
        self.state.lock().last_read
    }

    /// The latest poll's error, if it failed.
    pub(crate) fn failure(&self) -> Option<Error> {
        self.state.lock().failure.clone()
    }

    pub(crate) fn of_inbox() -> Self {
        Self {
            state: Mutex::new(State { view: View::Inbox, ..State::default() }),
            ..Self::default()
        }
    }
}

impl State {
    /// Whether a message came, or a question was asked, within the last minute.
    pub(super) fn is_active(&self, now: Instant) -> bool {
        self.pace.is_active(now) || self.latest.as_ref().is_some_and(|latest| latest.is_recent())
    }

    pub(super) fn start_poll(
        &mut self,
        now: Instant,
        signal: Signal,
        priority: Priority,
    ) -> SnapshotRequest {
        self.polling = true;
        self.pace.poll_started(now);
        let mut request = SnapshotRequest::new(self.view);
        (request.floor, request.once) = (self.wanted.take(), true);
        request.is_pushed = signal.pushes != self.signal.pushes;
        let Some(latest) = &self.latest else { return request };

        let own_floor = latest.end.floor();
        let lowest = request.floor.map_or(own_floor, |floor| floor.min(own_floor));
        if self.view == View::Inbox {
            // Read back to the last poll, however much has been said since.
            request.floor = Some(lowest);
        }
        if latest.complete_after <= lowest {
            // Enough rows for one request to do, going by the last poll.
            let known = latest.messages.iter().filter(|it| it.stamp.at() > lowest).count();
            request.page_size = (known.max(latest.window) + SPARE_ROWS).min(MAX_PAGE);
            let may_probe =
                priority == Priority::Quiet && signal.joined.is_none() && !self.needs_window;
            request.unless_newest = latest.newest.filter(|_| may_probe);
        }
        self.needs_window = false;
        request
    }
}

/// The right to poll. If its holder is cancelled, another waiter takes over.
pub(super) struct Polling<'a> {
    pub(super) feed: &'a Feed,
    pub(super) signal: Signal,
}

impl Polling<'_> {
    /// `None` is a probe that found nothing new.
    pub(super) fn publish(self, taken: Result<Option<Snapshot>>, budget: &Budget) {
        let (mut state, now) = (self.feed.state.lock(), Instant::now());
        match taken {
            Ok(snapshot) => {
                if let Some(snapshot) = snapshot {
                    if state.latest.as_ref().is_some_and(|before| before.newest != snapshot.newest)
                    {
                        state.pace.saw_message(now);
                    }
                    state.had_messages |= !snapshot.messages.is_empty();
                    state.latest = Some(Arc::new(snapshot));
                }
                state.pace.succeeded();
                state.last_read = Some(now);
                (state.signal, state.failure, state.is_backlog) = (self.signal, None, false);
            }
            // One caller's own cancellation says nothing about Band, so another waiter polls.
            Err(failure) if failure.kind() == ErrorKind::Cancelled => return,
            Err(failure) => {
                match failure.request_error() {
                    Some(error) if error.is_throttling() => {
                        state.pace.throttled(now, error.retry_after());
                        budget.throttled(error.retry_after());
                    }
                    Some(error) if error.is_transient() => {
                        state.pace.failed(now, error.retry_after());
                    }
                    _ => {}
                }
                (state.failure, state.needs_window) = (Some(failure), true);
            }
        }
        state.round += 1;
    }
}

impl Drop for Polling<'_> {
    fn drop(&mut self) {
        self.feed.state.lock().polling = false;
        self.feed.changed.notify_waiters();
    }
}
