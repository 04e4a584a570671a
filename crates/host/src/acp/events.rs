//! Showing people what an agent is doing, as events in the room.

use std::time::Duration;

use agent_client_protocol_schema::v1::{Plan, PlanEntryStatus};
use band_mcp_local_server::{
    engine::JsonObject,
    tools::{Caller, EventKind},
};
use tokio::{
    sync::{mpsc, oneshot},
    time::{Instant, timeout},
};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use crate::text::{cleaned, one_line};

/// Thoughts and plans count towards a room's limit on messages, so there is at most one event in this time.
const INTERVAL: Duration = Duration::from_secs(10);
/// A turn that ends this soon after a text may yet make that its answer.
const DELAY: Duration = Duration::from_millis(300);
/// How long an answer waits for the events before it.
const FLUSH_TIME: Duration = Duration::from_secs(5);
const MAX_UNPOSTED: usize = 4_096;

/// It posts in a task of its own, in order, so that a slow Band never keeps us from reading the agent.
pub(super) struct Events {
    queue: mpsc::Sender<Queued>,
    _poster: AbortOnDropHandle<()>,
    thoughts: Vec<String>,
    plan: Option<String>,
    /// When the next thought or plan goes out, if there is one.
    due: Option<Instant>,
    last_posted: Option<(Instant, EventKind)>,
}

enum Queued {
    Event(EventKind, String, Option<JsonObject>),
    Flush(oneshot::Sender<()>),
}

impl Events {
    pub(super) fn new(caller: Caller) -> Self {
        let (queue, queued) = mpsc::channel(MAX_UNPOSTED);
        let poster =
            AbortOnDropHandle::new(tokio::spawn(post_all(caller, queued).in_current_span()));
        Self {
            queue,
            _poster: poster,
            thoughts: Vec::new(),
            plan: None,
            due: None,
            last_posted: None,
        }
    }

    /// Posts it without waiting for the interval.
    pub(super) fn post(&self, kind: EventKind, content: String, metadata: Option<JsonObject>) {
        let _ = self.queue.try_send(Queued::Event(kind, content, metadata));
    }

    /// A newer plan replaces one that has not been posted.
    pub(super) fn set_plan(&mut self, plan: &Plan) {
        let lines = plan.entries.iter().map(|entry| {
            let (tick, note) = match entry.status {
                PlanEntryStatus::Completed => ('x', ""),
                PlanEntryStatus::InProgress => (' ', " (in progress)"),
                _ => (' ', ""),
            };
            format!("- [{tick}] {}{note}", one_line(&entry.content, 500))
        });
        self.plan = Some(lines.collect::<Vec<_>>().join("\n")).filter(|plan| !plan.is_empty());
        self.schedule();
    }

    /// Has [`due`](Self::due) name a time, unless it does already.
    pub(super) fn schedule(&mut self) {
        let soonest = Instant::now() + DELAY;
        let allowed = self.last_posted.map_or(soonest, |(at, _)| at + INTERVAL);
        self.due.get_or_insert(soonest.max(allowed));
    }

    pub(super) fn due(&self) -> Option<Instant> {
        self.due
    }

    /// Posts the thoughts or the plan, if the interval allows. What is left stays for the next time.
    pub(super) fn post_progress(&mut self, new_thoughts: Vec<String>) {
        self.thoughts.extend(new_thoughts);
        self.due = None;
        if self.last_posted.is_none_or(|(at, _)| at.elapsed() >= INTERVAL)
            && let Some((kind, content)) = self.take_progress()
        {
            self.post(kind, cleaned(&content), None);
            self.last_posted = Some((Instant::now(), kind));
        }
        if !self.thoughts.is_empty() || self.plan.is_some() {
            self.schedule();
        }
    }

    /// Waits a moment for what has been queued, so that it stands before the answer.
    pub(super) async fn flush(&self) {
        let (flushed, done) = oneshot::channel();
        if self.queue.try_send(Queued::Flush(flushed)).is_ok() {
            let _ = timeout(FLUSH_TIME, done).await;
        }
    }

    /// The two kinds take turns, so that neither crowds out the other.
    fn take_progress(&mut self) -> Option<(EventKind, String)> {
        let was_thought = self.last_posted.is_some_and(|(_, kind)| kind == EventKind::Thought);
        if let Some(plan) = self.plan.take_if(|_| was_thought || self.thoughts.is_empty()) {
            return Some((EventKind::Task, plan));
        }
        let thoughts = std::mem::take(&mut self.thoughts);
        (!thoughts.is_empty()).then(|| (EventKind::Thought, thoughts.join("\n\n")))
    }
}

async fn post_all(caller: Caller, mut queued: mpsc::Receiver<Queued>) {
    while let Some(next) = queued.recv().await {
        let (kind, content, metadata) = match next {
            Queued::Event(kind, content, metadata) => (kind, content, metadata),
            Queued::Flush(flushed) => {
                let _ = flushed.send(());
                continue;
            }
        };
        match caller.post_event(kind, &content, metadata.as_ref()).await {
            Ok(_) => {}
            Err(error) if error.is_transient() => {
                tracing::warn!("The waiting events are dropped. {}", error.reason());
                while queued.try_recv().is_ok() {}
            }
            Err(error) => tracing::warn!("An event was not posted. {}", error.reason()),
        }
    }
}
