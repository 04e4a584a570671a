//! One poll for all the waiters of a room.
//!
//! No task runs in the background: whichever waiter finds a poll due makes it, and the others read its
//! snapshot. When the last one leaves, polling has stopped.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use band_mcp_api::Path;
use band_mcp_engine::InRoom;
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{Instant, timeout_at},
};

use super::{
    mark::Mark,
    pace::Pace,
    timeline::{MAX_PAGE, Reach, Snapshot},
};
use crate::{caller::Caller, failure::Failure, recent::Recent};

/// How many polls in a row may fail before the waiters are told.
const MAX_FAILURES: u32 = 6;
/// How long past its end a wait goes on trying for its first look at the room.
const OVERTIME: Duration = Duration::from_secs(5);
const SPARE_ROWS: usize = 20;

#[derive(Default)]
pub(crate) struct Feed {
    state: Mutex<State>,
    changed: Notify,
    /// Where the room stood before each of the latest questions, by the question's id.
    pub(super) questions: Recent<String, Mark>,
}

#[derive(Default)]
struct State {
    listeners: usize,
    polling: bool,
    /// Counts the polls that have ended.
    round: u64,
    latest: Option<Arc<Snapshot>>,
    /// What the latest poll ended in, if it failed.
    failure: Option<Failure>,
    /// Whether `latest` outlives its listeners, for one who has more to fetch from it.
    kept: bool,
    /// Where it is meanwhile, for as long as [`Backlogs`] holds it.
    parked: Weak<Snapshot>,
    /// The lowest floor that the next poll must reach.
    wanted: Option<i64>,
    pace: Pace,
}

impl Feed {
    pub(super) fn listen(&self, expects_answer: bool) -> Listener<'_> {
        let (mut state, now) = (self.state.lock(), Instant::now());
        if state.listeners == 0 {
            state.pace.wake(now);
            state.latest = state.parked.upgrade();
        }
        if expects_answer {
            state.pace.expect_answer(now);
        }
        state.listeners += 1;
        Listener { feed: self, joined: state.round, round: None, has_looked: false }
    }
}

pub(super) struct Listener<'a> {
    feed: &'a Feed,
    joined: u64,
    /// The round that this listener has dealt with.
    round: Option<u64>,
    /// Whether it has had a snapshot from after it joined. No wait ends before that.
    pub(super) has_looked: bool,
}

enum Step {
    Deliver(Result<Option<Arc<Snapshot>>, Failure>),
    Poll(Reach),
    /// Until then, or until something changes.
    Sleep(Option<Instant>),
}

impl Listener<'_> {
    /// The next snapshot that reaches down to `floor`; `None` once `until` has passed.
    pub(super) async fn next(
        &mut self,
        band: &Caller<'_, InRoom>,
        chat: &Path,
        floor: Option<i64>,
        until: Instant,
    ) -> Result<Option<Arc<Snapshot>>, Failure> {
        loop {
            let changed = self.feed.changed.notified();
            match self.step(floor, until) {
                Step::Deliver(outcome) => return outcome,
                Step::Sleep(None) => changed.await,
                Step::Sleep(Some(wake)) => drop(timeout_at(wake, changed).await),
                Step::Poll(reach) => {
                    let polling = Polling(self.feed);
                    polling.publish(band.snapshot(chat, reach).await);
                }
            }
        }
    }

    /// Keeps the latest snapshot for the next call, which would otherwise page through it all again.
    pub(super) fn keep_snapshot(&self) {
        self.feed.state.lock().kept = true;
    }

    /// What the latest poll ended in, if it failed.
    pub(super) fn failure(&self) -> Option<Failure> {
        self.feed.state.lock().failure.clone()
    }

    fn step(&mut self, floor: Option<i64>, until: Instant) -> Step {
        let (mut state, now) = (self.feed.state.lock(), Instant::now());
        let is_fresh = state.round > self.joined;
        if self.round.replace(state.round) != Some(state.round) {
            match (&state.failure, &state.latest) {
                (Some(failure), _) => {
                    if is_fresh
                        && (!failure.error.is_transient() || state.pace.failures >= MAX_FAILURES)
                    {
                        return Step::Deliver(Err(failure.clone()));
                    }
                }
                (None, Some(latest)) => {
                    let usable = match floor {
                        Some(floor) => {
                            latest.complete_after <= floor || (is_fresh && latest.cut_short)
                        }
                        // A kept snapshot may be old, and so is no "now" to start from.
                        None => is_fresh || !state.kept,
                    };
                    if usable {
                        self.has_looked |= is_fresh;
                        return Step::Deliver(Ok(Some(Arc::clone(latest))));
                    }
                }
                (None, None) => {}
            }
        }
        state.wanted = state.wanted.into_iter().chain(floor).min();
        if state.polling {
            return Step::Sleep(None);
        }
        let due = state.pace.due(now, if self.has_looked { until } else { now });
        let last_try = |failure: &Failure| match failure.error.retry_after() {
            Some(_) => until,
            None => until + OVERTIME,
        };
        match &state.failure {
            Some(failure) if !self.has_looked && due > last_try(failure) => {
                Step::Deliver(Err(failure.clone()))
            }
            _ if self.has_looked && due > until && now >= until => Step::Deliver(Ok(None)),
            _ if due > now => Step::Sleep(Some(if self.has_looked { due.min(until) } else { due })),
            _ => Step::Poll(state.start_poll(now)),
        }
    }
}

impl Drop for Listener<'_> {
    fn drop(&mut self) {
        let mut state = self.feed.state.lock();
        state.listeners -= 1;
        if state.listeners == 0 {
            state.wanted = None;
            let latest = state.latest.take().filter(|_| state.kept);
            state.parked = latest.as_ref().map(Arc::downgrade).unwrap_or_default();
        }
    }
}

impl State {
    fn start_poll(&mut self, now: Instant) -> Reach {
        self.polling = true;
        self.pace.polling(now);
        let floor = self.wanted.take();
        // Enough rows for one request to do, going by the last poll.
        let needed = self.latest.as_ref().map_or(MAX_PAGE, |latest| {
            let own_floor = latest.end().floor();
            let lowest = floor.map_or(own_floor, |floor| floor.min(own_floor));
            let known =
                latest.messages.iter().filter(|message| message.stamp.at() > lowest).count();
            if latest.complete_after <= lowest { known + SPARE_ROWS } else { MAX_PAGE }
        });
        Reach { floor, page: needed.min(MAX_PAGE), once: true }
    }
}

/// The right to poll. If its holder is cancelled, another waiter takes over.
struct Polling<'a>(&'a Feed);

impl Polling<'_> {
    fn publish(self, taken: Result<Snapshot, Failure>) {
        let (mut state, now) = (self.0.state.lock(), Instant::now());
        state.round += 1;
        match taken {
            Ok(snapshot) => {
                let newest =
                    |snapshot: &Snapshot| snapshot.messages.last().map(|message| message.stamp);
                if state.latest.as_ref().is_some_and(|before| newest(before) != newest(&snapshot)) {
                    state.pace.stir(now);
                }
                state.pace.succeeded();
                (state.latest, state.failure, state.kept) = (Some(Arc::new(snapshot)), None, false);
            }
            Err(failure) => {
                if failure.error.is_throttling() {
                    state.pace.throttled(now, failure.error.retry_after());
                } else if failure.error.is_transient() {
                    state.pace.failed(now, failure.error.retry_after());
                }
                state.failure = Some(failure);
            }
        }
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
    pub(super) fn hold(&self, snapshot: Arc<Snapshot>) {
        let [newer, older] = &mut *self.0.lock();
        if !newer.as_ref().is_some_and(|newer| Arc::ptr_eq(newer, &snapshot)) {
            *older = newer.replace(snapshot);
        }
    }
}
