//! The task that polls a room for all who wait on it.

use std::{future::pending, pin::pin, sync::Arc, time::Duration};

use band_mcp_api::Error as ApiError;
use futures::future::BoxFuture;
use tokio::{
    sync::SemaphorePermit,
    time::{Instant, sleep_until},
};

use super::{
    budget::{Budget, Priority},
    feed::{Answer, Demand, Feed, Phase, State},
    pace::Cadence,
    signals::{Signal, Subscription},
    snapshot::{MAX_PAGE, Snapshot, SnapshotRequest, View},
};
use crate::error::{Error, Result};

/// How long past its end a wait goes on trying for its first snapshot.
const OVERTIME: Duration = Duration::from_secs(5);
const SPARE_ROWS: usize = 20;

/// The outcome of a poll. `None` is a probe that found nothing new.
type Polled = Result<Option<Snapshot>>;

pub(crate) struct Poller {
    pub(crate) poll: Box<dyn Fn(SnapshotRequest) -> BoxFuture<'static, Polled> + Send + Sync>,
    pub(crate) budget: Arc<Budget>,
    pub(crate) subscription: Subscription,
    /// The interval while the socket reports on the room.
    pub(crate) sweep: Duration,
}

#[derive(PartialEq, Eq)]
enum Plan {
    Poll(Priority),
    /// Until then, or until something changes.
    Sleep(Option<Instant>),
}

impl Poller {
    /// Never ends. The last waiter who leaves `feed` aborts it.
    pub(super) async fn run(mut self, feed: Arc<Feed>) {
        let budget = Arc::clone(&self.budget);
        loop {
            let priority = match self.plan(&feed) {
                Plan::Poll(priority) => priority,
                Plan::Sleep(wake) => {
                    self.until_change(&feed, wake).await;
                    continue;
                }
            };
            let Some(_slot) = self.admission(&feed, &budget, priority).await else { continue };
            let signal = self.subscription.current();
            let request = feed.state.lock().start_poll(signal, priority);
            let polled = (self.poll)(request).await;
            feed.state.lock().publish(polled, signal, &budget);
        }
    }

    /// Also answers the demands for which no poll will come in time.
    fn plan(&mut self, feed: &Feed) -> Plan {
        let signal = self.subscription.current();
        let mut state = feed.state.lock();
        let cadence = state.cadence(signal, self.sweep);
        let now = Instant::now();
        state.demands.retain(|demand| !demand.answer.is_closed());
        while let Some(due) = state.due(now, cadence) {
            if state.answer_those_out_of_time(due, now) {
                continue;
            }
            if due <= now {
                return Plan::Poll(state.priority(signal, now));
            }
            return Plan::Sleep(Some(state.earliest_end().map_or(due, |end| end.min(due))));
        }
        Plan::Sleep(None)
    }

    /// Waits in the budget's queue. `None` if the plan has changed meanwhile.
    async fn admission<'b>(
        &mut self,
        feed: &Feed,
        budget: &'b Budget,
        priority: Priority,
    ) -> Option<Option<SemaphorePermit<'b>>> {
        let mut admitted = pin!(budget.admit(priority));
        loop {
            let earliest_end = feed.state.lock().earliest_end();
            tokio::select! {
                biased;
                slot = &mut admitted => return Some(slot),
                () = self.until_change(feed, earliest_end) => {}
            }
            feed.state.lock().answer_those_ended();
            if self.plan(feed) != Plan::Poll(priority) {
                return None;
            }
        }
    }

    async fn until_change(&mut self, feed: &Feed, wake: Option<Instant>) {
        let woken = async {
            match wake {
                Some(wake) => sleep_until(wake).await,
                None => pending().await,
            }
        };
        tokio::select! {
            () = feed.new_demand.notified() => {}
            () = self.subscription.changed() => {}
            () = woken => {}
        }
    }
}

impl State {
    fn is_pushed(&self, signal: Signal) -> bool {
        signal.pushes != self.signal.pushes
    }

    fn cadence(&self, signal: Signal, sweep: Duration) -> Cadence {
        match signal.joined {
            _ if self.is_pushed(signal) => Cadence::AtOnce,
            None => Cadence::Regular,
            // Whatever came before the join was not pushed.
            joined if joined != self.signal.joined => Cadence::AtOnce,
            Some(_) => Cadence::Every(sweep),
        }
    }

    /// When to poll next, if anyone wants a poll.
    fn due(&self, now: Instant, cadence: Cadence) -> Option<Instant> {
        let wanted_by = |demand: &Demand| match demand.phase {
            Phase::CatchingUp => now,
            Phase::UpToDate => demand.until,
        };
        let wanted = self.demands.iter().map(wanted_by).min()?;
        Some(self.pace.due(now, wanted, cadence))
    }

    /// When the first of those who may end without another poll runs out of time.
    fn earliest_end(&self) -> Option<Instant> {
        let up_to_date = self.demands.iter().filter(|demand| demand.phase == Phase::UpToDate);
        up_to_date.map(|demand| demand.until).min()
    }

    /// Returns whether there were any, given that the next poll is `due` then.
    fn answer_those_out_of_time(&mut self, due: Instant, now: Instant) -> bool {
        // Where Band has named the pause, a wait does not run over its time for it.
        let failure = self.failure.as_ref();
        let named_pause = failure.and_then(Error::request_error).and_then(ApiError::retry_after);
        let overtime = if named_pause.is_some() { Duration::ZERO } else { OVERTIME };
        let is_out_of_time = |demand: &mut Demand| match demand.phase {
            Phase::CatchingUp => failure.is_some() && due > demand.until + overtime,
            Phase::UpToDate => due > demand.until && now >= demand.until,
        };
        let mut has_answered = false;
        for demand in self.demands.extract_if(.., is_out_of_time) {
            let failure = failure.filter(|_| demand.phase == Phase::CatchingUp);
            let _ = demand.answer.send(failure.cloned().map_or(Answer::TimeUp, Answer::Failed));
            has_answered = true;
        }
        has_answered
    }

    /// Nobody runs over their time for a poll that still waits for the budget.
    fn answer_those_ended(&mut self) {
        let now = Instant::now();
        let has_ended =
            |demand: &mut Demand| demand.phase == Phase::UpToDate && now >= demand.until;
        for demand in self.demands.extract_if(.., has_ended) {
            let _ = demand.answer.send(Answer::TimeUp);
        }
    }

    fn priority(&self, signal: Signal, now: Instant) -> Priority {
        let is_catching_up = self.demands.iter().any(|demand| demand.phase == Phase::CatchingUp);
        let is_first_look = self.last_read.is_none() && self.failure.is_none();
        let has_recent_message = self.latest.as_ref().is_some_and(|latest| latest.is_recent());
        match self.view {
            _ if self.is_pushed(signal) => Priority::Immediate,
            View::Conversation if is_catching_up => Priority::Immediate,
            View::Inbox if is_catching_up && is_first_look => Priority::FirstLook,
            _ if self.pace.is_active(now) || has_recent_message => Priority::Active,
            _ => Priority::Quiet,
        }
    }

    fn start_poll(&mut self, signal: Signal, priority: Priority) -> SnapshotRequest {
        self.pace.poll_started(Instant::now());
        let mut request = SnapshotRequest {
            floor: self.demands.iter().filter_map(|demand| demand.floor).min(),
            once: true,
            is_pushed: self.is_pushed(signal),
            ..SnapshotRequest::new(self.view)
        };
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

    /// `signal` is that from before the poll.
    fn publish(&mut self, polled: Polled, signal: Signal, budget: &Budget) {
        match polled {
            Ok(snapshot) => self.note_success(snapshot, signal),
            Err(failure) => self.note_failure(failure, budget),
        }
        self.round += 1;
        for demand in std::mem::take(&mut self.demands) {
            let _ = demand.answer.send(Answer::Polled);
        }
    }

    fn note_success(&mut self, snapshot: Option<Snapshot>, signal: Signal) {
        let now = Instant::now();
        if let Some(snapshot) = snapshot {
            if self.latest.as_ref().is_some_and(|before| before.newest != snapshot.newest) {
                self.pace.saw_message(now);
            }
            self.had_messages |= !snapshot.messages.is_empty();
            self.latest = Some(Arc::new(snapshot));
        }
        self.pace.succeeded();
        self.last_read = Some(now);
        self.signal = signal;
        self.failure = None;
        self.is_backlog = false;
    }

    fn note_failure(&mut self, failure: Error, budget: &Budget) {
        let now = Instant::now();
        match failure.request_error() {
            Some(error) if error.is_throttling() => {
                self.pace.throttled(now, error.retry_after());
                budget.throttled(error.retry_after());
            }
            Some(error) if error.is_transient() => self.pace.failed(now, error.retry_after()),
            _ => {}
        }
        self.failure = Some(failure);
        self.needs_window = true;
    }
}
