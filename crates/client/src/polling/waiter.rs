//! One waiter of a feed, and what it is given.

use std::sync::Arc;

use band_mcp_api::Error as ApiError;
use tokio::{sync::oneshot, time::Instant};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::{
    feed::{Answer, Demand, Feed, Phase, State},
    poller::Poller,
    signals::Signal,
    snapshot::{Snapshot, View},
};
use crate::error::{Error, ErrorKind, Result};

/// How many polls in a row may fail before the waiters are told.
const MAX_FAILURES: u32 = 6;

pub(crate) struct Waiter {
    feed: Arc<Feed>,
    pub(crate) phase: Phase,
    /// The round in which it joined.
    joined: u64,
    /// The last round whose outcome it has looked at.
    seen: Option<u64>,
}

impl Waiter {
    /// Starts `poller`, unless the feed has one. `backlog` is what an earlier wait left half read.
    pub(crate) fn join(
        feed: Arc<Feed>,
        mut poller: Poller,
        backlog: Option<Arc<Snapshot>>,
    ) -> Self {
        let mut state = feed.state.lock();
        let is_up_to_date = state.is_known_to_be_empty(poller.subscription.current());
        if state.waiters == 0 {
            if !is_up_to_date {
                state.restart(backlog);
            }
            let task = tokio::spawn(poller.run(Arc::clone(&feed)).in_current_span());
            state.poller = Some(AbortOnDropHandle::new(task));
        }
        state.waiters += 1;
        state.needs_window |= !is_up_to_date;
        let joined = state.round;
        drop(state);
        let phase = if is_up_to_date { Phase::UpToDate } else { Phase::CatchingUp };
        Self { feed, phase, joined, seen: None }
    }

    /// Has the room polled often for a while, and ahead of quiet rooms.
    pub(crate) fn expect_answer(&self) {
        self.feed.state.lock().pace.expect_answer(Instant::now());
    }

    /// The next snapshot that holds every message after the time `floor`; `None` once `until` has passed.
    pub(crate) async fn next(
        &mut self,
        floor: Option<i64>,
        until: Instant,
    ) -> Result<Option<Arc<Snapshot>>> {
        let feed = Arc::clone(&self.feed);
        loop {
            let (answer, answered) = oneshot::channel();
            {
                let mut state = feed.state.lock();
                if let Some(snapshot) = self.news(&state, floor)? {
                    return Ok(Some(snapshot));
                }
                state.demands.push(Demand { floor, until, phase: self.phase, answer });
            }
            feed.new_demand.notify_one();
            match answered.await {
                Ok(Answer::Polled) => {}
                Ok(Answer::TimeUp) => return Ok(None),
                Ok(Answer::Failed(error)) => return Err(error),
                Err(_) => return Err(Error::new(ErrorKind::Cancelled, "Polling has stopped.")),
            }
        }
    }

    /// Frees the messages of the latest snapshot, if no other waiter can need them. What a probe needs stays.
    pub(crate) fn free_messages(&self) {
        let mut state = self.feed.state.lock();
        let is_alone = state.waiters == 1 && self.seen == Some(state.round);
        if let Some(latest) = state.latest.as_mut().filter(|it| is_alone && !it.messages.is_empty())
        {
            let (messages, end) = (Vec::new(), latest.end.clone());
            *latest = Arc::new(Snapshot { messages, end, is_emptied: true, ..**latest });
        }
    }

    /// The latest poll's outcome, if this waiter has not seen it and can use it.
    fn news(&mut self, state: &State, floor: Option<i64>) -> Result<Option<Arc<Snapshot>>> {
        if self.seen.replace(state.round) == Some(state.round) {
            return Ok(None);
        }
        let is_fresh = state.round > self.joined;
        if let Some(error) = &state.failure {
            let may_pass = error.request_error().is_some_and(ApiError::is_transient)
                && state.pace.failures < MAX_FAILURES;
            return if is_fresh && !may_pass { Err(error.clone()) } else { Ok(None) };
        }
        let Some(latest) = state.latest.as_ref().filter(|latest| !latest.is_emptied) else {
            return Ok(None);
        };
        let is_usable = if is_fresh {
            // No later poll would reach further than one that a limit cut short.
            latest.reaches(floor) || latest.cut_short
        } else if state.is_backlog {
            // Without `floor`, a wait starts from now, which an old snapshot does not show.
            floor.is_some() && latest.reaches(floor)
        } else {
            // Others were waiting when it was taken, so it is recent.
            latest.reaches(floor)
        };
        if is_usable && is_fresh {
            self.phase = Phase::UpToDate;
        }
        Ok(is_usable.then(|| Arc::clone(latest)))
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        let mut state = self.feed.state.lock();
        state.waiters -= 1;
        if state.waiters == 0 {
            state.poller = None;
            state.demands = Vec::new();
            if std::mem::take(&mut state.had_messages) || state.view == View::Conversation {
                state.latest = None;
            }
        }
    }
}

impl State {
    /// An inbox that was empty still is, if the socket has reported on it ever since and said nothing.
    fn is_known_to_be_empty(&self, signal: Signal) -> bool {
        let was_empty = self.latest.is_some() && !self.had_messages && self.failure.is_none();
        let has_been_silent = signal.joined.is_some() && signal == self.signal;
        self.view == View::Inbox && was_empty && has_been_silent
    }

    /// The first waiter has come.
    fn restart(&mut self, backlog: Option<Arc<Snapshot>>) {
        self.pace.restart();
        if self.view == View::Conversation {
            self.pace.poll_often(Instant::now());
            self.is_backlog = backlog.is_some();
            self.latest = backlog;
        }
    }
}
