//! An engine's activity, until its reporter stops.

use std::sync::Arc;

use band_mcp_engine::{
    Engine,
    activity::{Event, Subscription},
};
use futures::future::{Fuse, FusedFuture, FutureExt};
use tokio::sync::oneshot;

/// The events for one reporter. They end once it has been stopped and has read them all.
pub(super) struct Events {
    reporter: &'static str,
    activity: Subscription,
    stopped: Fuse<oneshot::Receiver<()>>,
    missed: u64,
}

impl Events {
    /// Dropping the sender stops the events.
    pub(super) fn new(reporter: &'static str, engine: &Engine) -> (Self, oneshot::Sender<()>) {
        let (running, stopped) = oneshot::channel();
        (
            Self { reporter, activity: engine.activity(), stopped: stopped.fuse(), missed: 0 },
            running,
        )
    }

    pub(super) async fn next(&mut self) -> Option<Arc<Event>> {
        let event = tokio::select! {
            biased;
            event = self.activity.next(), if !self.stopped.is_terminated() => event,
            _ = &mut self.stopped, if !self.stopped.is_terminated() => None,
            else => None,
        };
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
