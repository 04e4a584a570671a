//! An engine's activity, until its reporter stops.

use std::sync::Arc;

use band_mcp_engine::{
    Engine,
    activity::{Event, Subscription},
};
use tokio_util::sync::{CancellationToken, DropGuard};

/// The events for one reporter. They end once it has been stopped and has read them all.
pub(super) struct Events {
    reporter: &'static str,
    activity: Subscription,
    stopped: CancellationToken,
    missed: u64,
}

impl Events {
    /// Dropping the guard stops the events.
    pub(super) fn new(reporter: &'static str, engine: &Engine) -> (Self, DropGuard) {
        let stopped = CancellationToken::new();
        let running = stopped.clone().drop_guard();
        (Self { reporter, activity: engine.activity(), stopped, missed: 0 }, running)
    }

    pub(super) async fn next(&mut self) -> Option<Arc<Event>> {
        let event = self.stopped.run_until_cancelled(self.activity.next()).await.flatten();
        let event = event.or_else(|| self.try_next());
        let missed =
            self.activity.missed() - std::mem::replace(&mut self.missed, self.activity.missed());
        if missed > 0 {
            tracing::warn!("the {} fell behind and missed {missed} events", self.reporter);
        }
        event
    }

    pub(super) fn try_next(&mut self) -> Option<Arc<Event>> {
        self.activity.try_next()
    }
}
