//! One waiter of a feed: what it is given, and when it polls.

use std::{sync::Arc, time::Duration};

use band_mcp_api::Error as ApiError;
use tokio::time::{Instant, sleep_until};

use super::{
    budget::{Budget, Priority},
    feed::{Feed, Polling, State},
    pace::Cadence,
    signals::{Signal, Subscription},
    snapshot::{Snapshot, SnapshotRequest, View},
};
use crate::error::{Error, Result};

/// How many polls in a row may fail before the waiters are told.
const MAX_FAILURES: u32 = 6;
/// How long past its end a wait goes on trying for its first snapshot.
const OVERTIME: Duration = Duration::from_secs(5);

/// What decides, beside a room's own pace, when it is polled.
pub(crate) struct Schedule<'a> {
    pub(crate) budget: &'a Budget,
    pub(crate) subscription: Subscription,
    /// The interval while the socket reports on the room.
    pub(crate) sweep: Duration,
}

pub(crate) struct Waiter<'a> {
    feed: &'a Feed,
    schedule: Schedule<'a>,
    pub(crate) phase: Phase,
    /// The round in which it joined.
    joined: u64,
    /// The last round whose outcome it has looked at.
    seen: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    /// It has had no snapshot from after it joined, so it cannot yet say that nothing has come.
    CatchingUp,
    /// It has had one, and may end when its time is up.
    UpToDate,
}

/// The latest poll's outcome, as one waiter sees it.
enum News {
    /// There is none, or the waiter has seen it.
    Nothing,
    /// The poll ended after the waiter joined.
    Fresh(Arc<Snapshot>),
    /// It ended earlier, while others were waiting, and so is recent.
    Recent(Arc<Snapshot>),
    /// An earlier wait left it half read, and it may be old.
    Backlog(Arc<Snapshot>),
    /// It failed after the waiter joined, and trying again will not help.
    Failed(Error),
}

enum Step {
    Deliver(Arc<Snapshot>),
    Fail(Error),
    TimeUp,
    /// A poll is due, and must wait for the budget.
    Queue(Priority),
    Poll(SnapshotRequest),
    /// Until then, or until something changes.
    Sleep(Option<Instant>),
}

impl<'a> Waiter<'a> {
    /// `backlog` is what an earlier wait left half read.
    pub(crate) fn join(
        feed: &'a Feed,
        mut schedule: Schedule<'a>,
        backlog: Option<Arc<Snapshot>>,
    ) -> Self {
        let (mut state, now) = (feed.state.lock(), Instant::now());
        let signal = schedule.subscription.current();
        // An inbox that was empty still is, if the socket has reported on it ever since and said nothing.
        let is_known = state.view == View::Inbox
            && (state.latest.is_some() && !state.had_messages && state.failure.is_none())
            && (signal.joined.is_some() && signal == state.signal);
        if state.waiters == 0 && !is_known {
            state.pace.restart();
            if state.view == View::Conversation {
                state.pace.poll_often(now);
                (state.is_backlog, state.latest) = (backlog.is_some(), backlog);
            }
        }
        state.waiters += 1;
        state.needs_window |= !is_known;
        let phase = if is_known { Phase::UpToDate } else { Phase::CatchingUp };
        Self { feed, schedule, phase, joined: state.round, seen: None }
    }

    /// Polls often for a while, and ahead of quiet rooms.
    pub(crate) fn expect_answer(&self) {
        self.feed.state.lock().pace.expect_answer(Instant::now());
    }

    /// The next snapshot that holds every message after the time `floor`; `None` once `until` has passed.
    /// If a poll is due and nobody else is making it, it is made with `poll`.
    pub(crate) async fn next<F: Future<Output = Result<Option<Snapshot>>>>(
        &mut self,
        floor: Option<i64>,
        until: Instant,
        poll: impl Fn(SnapshotRequest) -> F,
    ) -> Result<Option<Arc<Snapshot>>> {
        let (feed, budget) = (self.feed, self.schedule.budget);
        let mut admission = None;
        loop {
            let (changed, signal) = (feed.changed.notified(), self.schedule.subscription.current());
            let admitted = admission.take();
            let (priority, wake) = match self.step(floor, until, signal, admitted.is_some()) {
                Step::Deliver(snapshot) => return Ok(Some(snapshot)),
                Step::Fail(error) => return Err(error),
                Step::TimeUp => return Ok(None),
                Step::Sleep(wake) => (None, wake),
                Step::Queue(priority) => (Some(priority), None),
                Step::Poll(request) => {
                    let polling = Polling { feed, signal };
                    // Others who are queued for this same poll can leave the queue.
                    feed.changed.notify_waiters();
                    polling.publish(poll(request).await, budget);
                    continue;
                }
            };
            drop(admitted);
            let gives_up = priority.is_some() && self.phase == Phase::UpToDate;
            tokio::select! {
                biased;
                () = changed => {}
                () = self.schedule.subscription.changed() => {}
                slot = budget.admit(priority.unwrap_or(Priority::Quiet)), if priority.is_some() => {
                    admission = Some(slot);
                }
                () = sleep_until(wake.unwrap_or(until)), if wake.is_some() || gives_up => {
                    if gives_up {
                        return Ok(None);
                    }
                }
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

    fn step(
        &mut self,
        floor: Option<i64>,
        until: Instant,
        signal: Signal,
        is_admitted: bool,
    ) -> Step {
        let mut state = self.feed.state.lock();
        let reaches = |snapshot: &Snapshot| floor.is_none_or(|at| snapshot.complete_after <= at);
        match self.news(&state) {
            // One that a limit cut short is delivered too, since no later poll would reach further.
            News::Fresh(snapshot) if reaches(&snapshot) || snapshot.cut_short => {
                self.phase = Phase::UpToDate;
                Step::Deliver(snapshot)
            }
            News::Recent(snapshot) if reaches(&snapshot) => Step::Deliver(snapshot),
            // Without `floor`, a wait starts from now, which an old snapshot does not show.
            News::Backlog(snapshot) if floor.is_some() && reaches(&snapshot) => {
                Step::Deliver(snapshot)
            }
            News::Failed(error) => Step::Fail(error),
            _ => {
                state.wanted = state.wanted.into_iter().chain(floor).min();
                if state.polling {
                    Step::Sleep(None)
                } else {
                    self.plan(&mut state, until, signal, is_admitted)
                }
            }
        }
    }

    fn news(&mut self, state: &State) -> News {
        if self.seen.replace(state.round) == Some(state.round) {
            return News::Nothing;
        }
        let is_fresh = state.round > self.joined;
        let is_final = |error: &Error| {
            !error.request_error().is_some_and(ApiError::is_transient)
                || state.pace.failures >= MAX_FAILURES
        };
        match (&state.failure, state.latest.clone()) {
            (Some(error), _) if is_fresh && is_final(error) => News::Failed(error.clone()),
            (Some(_), _) | (None, None) => News::Nothing,
            (None, Some(latest)) if latest.is_emptied => News::Nothing,
            (None, Some(latest)) if is_fresh => News::Fresh(latest),
            (None, Some(latest)) if state.is_backlog => News::Backlog(latest),
            (None, Some(latest)) => News::Recent(latest),
        }
    }

    /// What to do while there is nothing to deliver and nobody is polling.
    fn plan(&self, state: &mut State, until: Instant, signal: Signal, is_admitted: bool) -> Step {
        let now = Instant::now();
        let is_pushed = signal.pushes != state.signal.pushes;
        let cadence = match signal.joined {
            _ if is_pushed => Cadence::AtOnce,
            None => Cadence::Regular,
            // Whatever came before the join was not pushed.
            joined if joined != state.signal.joined => Cadence::AtOnce,
            Some(_) => Cadence::Every(self.schedule.sweep),
        };
        let wanted = if self.phase == Phase::UpToDate { until } else { now };
        let due = state.pace.due(now, wanted, cadence);
        let priority = match (self.phase, state.view) {
            _ if is_pushed => Priority::Immediate,
            (Phase::CatchingUp, View::Conversation) => Priority::Immediate,
            (Phase::CatchingUp, View::Inbox)
                if state.last_read.is_none() && state.failure.is_none() =>
            {
                Priority::FirstLook
            }
            _ if state.is_active(now) => Priority::Active,
            _ => Priority::Quiet,
        };
        // Where Band has named the pause, a wait does not run over its time for it.
        let last_try = |error: &Error| match error.request_error().and_then(ApiError::retry_after) {
            Some(_) => until,
            None => until + OVERTIME,
        };
        match (self.phase, &state.failure) {
            (Phase::CatchingUp, Some(error)) if due > last_try(error) => Step::Fail(error.clone()),
            (Phase::CatchingUp, _) if due > now => Step::Sleep(Some(due)),
            (Phase::UpToDate, _) if due > until && now >= until => Step::TimeUp,
            (Phase::UpToDate, _) if due > now => Step::Sleep(Some(due.min(until))),
            _ if !is_admitted => Step::Queue(priority),
            _ => Step::Poll(state.start_poll(now, signal, priority)),
        }
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        let mut state = self.feed.state.lock();
        state.waiters -= 1;
        if state.waiters == 0 {
            state.wanted = None;
            if std::mem::take(&mut state.had_messages) || state.view == View::Conversation {
                state.latest = None;
            }
        }
    }
}
