//! Listening to the engine's activity until the command ends.

use std::sync::Arc;

use band_mcp_engine::{
    Engine,
    activity::{Event, Subscription},
};
use tokio::sync::watch;

/// The engine's activity for one listener. It ends when the app has closed and all of it is read.
pub(crate) struct Events {
    listener: &'static str,
    activity: Subscription,
    closing: watch::Receiver<bool>,
    missed: u64,
}

impl Events {
    pub(crate) fn new(
        listener: &'static str,
        engine: &Engine,
        closing: watch::Receiver<bool>,
    ) -> Self {
        Self { listener, activity: engine.activity(), closing, missed: 0 }
    }

    pub(crate) async fn next(&mut self) -> Option<Arc<Event>> {
        let event = tokio::select! {
            biased;
            event = self.activity.next() => event,
            _ = self.closing.wait_for(|closing| *closing) => None,
        };
        let event = event.or_else(|| self.try_next());
        let missed =
            self.activity.missed() - std::mem::replace(&mut self.missed, self.activity.missed());
        if missed > 0 {
            tracing::warn!("the {} fell behind and missed {missed} events", self.listener);
        }
        event
    }

    pub(crate) fn try_next(&mut self) -> Option<Arc<Event>> {
        self.activity.try_next()
    }
}
