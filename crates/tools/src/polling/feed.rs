//! One poll for all the waiters of a room.
//!
//! No task runs in the background: whichever waiter finds a poll due makes it, and the others read its
//! snapshot. When the last one leaves, polling has stopped.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use band_mcp_api::Error as ApiError;
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{Instant, timeout_at},
};

use super::{
    pace::Pace,
    snapshot::{MAX_PAGE, Snapshot, SnapshotRequest},
};
use crate::error::{Error, ErrorKind, Result};

/// How many polls in a row may fail before the waiters are told.
const MAX_FAILURES: u32 = 6;
/// How long past its end a wait goes on trying for its first snapshot.
const OVERTIME: Duration = Duration::from_secs(5);
const SPARE_ROWS: usize = 20;

#[derive(Default)]
pub(crate) struct Feed {
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Default)]
struct State {
    waiters: usize,
    polling: bool,
    /// Counts the polls that have ended.
    round: u64,
    latest: Option<Arc<Snapshot>>,
    /// The latest poll's error, if it failed.
    failure: Option<Error>,
    /// Whether `latest` was read only in part, and so outlives its waiters.
    is_backlog: bool,
    /// That snapshot while nobody waits. [`Backlogs`] owns it, and may let it go.
    backlog: Weak<Snapshot>,
    /// How far back in time the next poll must read, for the waiter who is furthest behind.
    wanted: Option<i64>,
    pace: Pace,
}

impl Feed {
    pub(crate) fn join(&self, expects_answer: bool) -> Waiter<'_> {
        let (mut state, now) = (self.state.lock(), Instant::now());
        if state.waiters == 0 {
            state.pace.start(now);
            state.latest = state.backlog.upgrade();
        }
        if expects_answer {
            state.pace.expect_answer(now);
        }
        state.waiters += 1;
        Waiter { feed: self, phase: Phase::CatchingUp, joined: state.round, seen: None }
    }
}

pub(crate) struct Waiter<'a> {
    feed: &'a Feed,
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
    Poll(SnapshotRequest),
    /// Until then, or until something changes.
    Sleep(Option<Instant>),
}

impl Waiter<'_> {
    /// The next snapshot that holds every message after the time `floor`; `None` once `until` has passed.
    /// If a poll is due and nobody else is making it, it is made with `poll`.
    pub(crate) async fn next<F: Future<Output = Result<Snapshot>>>(
        &mut self,
        floor: Option<i64>,
        until: Instant,
        poll: impl Fn(SnapshotRequest) -> F,
    ) -> Result<Option<Arc<Snapshot>>> {
        loop {
            let changed = self.feed.changed.notified();
            match self.step(floor, until) {
                Step::Deliver(snapshot) => return Ok(Some(snapshot)),
                Step::Fail(error) => return Err(error),
                Step::TimeUp => return Ok(None),
                Step::Sleep(None) => changed.await,
                Step::Sleep(Some(wake)) => drop(timeout_at(wake, changed).await),
                Step::Poll(request) => {
                    let polling = Polling(self.feed);
                    polling.publish(poll(request).await);
                }
            }
        }
    }

    /// Keeps the latest snapshot for the next wait, which would otherwise page through it all again.
    pub(crate) fn keep_snapshot(&self) {
        self.feed.state.lock().is_backlog = true;
    }

    /// The latest poll's error, if it failed.
    pub(crate) fn failure(&self) -> Option<Error> {
        self.feed.state.lock().failure.clone()
    }

    fn step(&mut self, floor: Option<i64>, until: Instant) -> Step {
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
                if state.polling { Step::Sleep(None) } else { self.schedule(&mut state, until) }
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
            (None, Some(latest)) if is_fresh => News::Fresh(latest),
            (None, Some(latest)) if state.is_backlog => News::Backlog(latest),
            (None, Some(latest)) => News::Recent(latest),
        }
    }

    /// What to do while there is nothing to deliver and nobody is polling.
    fn schedule(&self, state: &mut State, until: Instant) -> Step {
        let now = Instant::now();
        let due = state.pace.due(now, if self.phase == Phase::UpToDate { until } else { now });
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
            _ => Step::Poll(state.start_poll(now)),
        }
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        let mut state = self.feed.state.lock();
        state.waiters -= 1;
        if state.waiters == 0 {
            state.wanted = None;
            let latest = state.latest.take().filter(|_| state.is_backlog);
            state.backlog = latest.as_ref().map(Arc::downgrade).unwrap_or_default();
        }
    }
}

impl State {
    fn start_poll(&mut self, now: Instant) -> SnapshotRequest {
        self.polling = true;
        self.pace.poll_started(now);
        let floor = self.wanted.take();
        // Enough rows for one request to do, going by the last poll.
        let needed = self.latest.as_ref().map_or(MAX_PAGE, |latest| {
            let own_floor = latest.end().floor();
            let lowest = floor.map_or(own_floor, |floor| floor.min(own_floor));
            let known =
                latest.messages.iter().filter(|message| message.stamp.at() > lowest).count();
            if latest.complete_after <= lowest { known + SPARE_ROWS } else { MAX_PAGE }
        });
        SnapshotRequest { floor, page_size: needed.min(MAX_PAGE), once: true }
    }
}

/// The right to poll. If its holder is cancelled, another waiter takes over.
struct Polling<'a>(&'a Feed);

impl Polling<'_> {
    fn publish(self, taken: Result<Snapshot>) {
        let (mut state, now) = (self.0.state.lock(), Instant::now());
        match taken {
            Ok(snapshot) => {
                let newest =
                    |snapshot: &Snapshot| snapshot.messages.last().map(|message| message.stamp);
                if state.latest.as_ref().is_some_and(|before| newest(before) != newest(&snapshot)) {
                    state.pace.saw_activity(now);
                }
                state.pace.succeeded();
                (state.latest, state.failure, state.is_backlog) =
                    (Some(Arc::new(snapshot)), None, false);
            }
            // One caller's own cancellation says nothing about Band, so another waiter polls.
            Err(failure) if failure.kind() == ErrorKind::Cancelled => return,
            Err(failure) => {
                match failure.request_error() {
                    Some(error) if error.is_throttling() => {
                        state.pace.throttled(now, error.retry_after());
                    }
                    Some(error) if error.is_transient() => {
                        state.pace.failed(now, error.retry_after());
                    }
                    _ => {}
                }
                state.failure = Some(failure);
            }
        }
        state.round += 1;
    }
}

impl Drop for Polling<'_> {
    fn drop(&mut self) {
        self.0.state.lock().polling = false;
        self.0.changed.notify_waiters();
    }
}

/// The two snapshots that were last read only in part, over all rooms. Each may be large.
#[derive(Default)]
pub(crate) struct Backlogs(Mutex<[Option<Arc<Snapshot>>; 2]>);

impl Backlogs {
    pub(crate) fn hold(&self, snapshot: Arc<Snapshot>) {
        let [newer, older] = &mut *self.0.lock();
        if !newer.as_ref().is_some_and(|newer| Arc::ptr_eq(newer, &snapshot)) {
            *older = newer.replace(snapshot);
        }
    }
}
