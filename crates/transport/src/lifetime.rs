//! What lasts as long as a server or an endpoint.

use std::time::Duration;

use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{budget::Budget, streams::Streams};

/// The shutdown signal, the tasks and the limits that the handlers of one server share.
#[derive(Clone)]
pub(crate) struct Lifetime {
    pub(crate) closing: CancellationToken,
    pub(crate) grace: Duration,
    pub(crate) tasks: TaskTracker,
    pub(crate) streams: Streams,
    pub(crate) budget: Budget,
}

impl Lifetime {
    pub(crate) fn new(grace: Duration) -> Self {
        let (streams, budget) = Default::default();
        Self {
            closing: CancellationToken::new(),
            grace,
            tasks: TaskTracker::new(),
            streams,
            budget,
        }
    }

    /// A lifetime that ends with this one, or earlier.
    pub(crate) fn child(&self) -> Self {
        Self { closing: self.closing.child_token(), ..self.clone() }
    }
}
