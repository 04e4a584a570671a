//! The state that a mounted server's tools share with its supervisor.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::{channel::Channel, failure::Failure, secrets::Secrets, upstream::ToolOptions};

/// A mounted server. It outlives each of its connections.
pub(crate) struct Server {
    pub(crate) name: String,
    pub(crate) secrets: Arc<Secrets>,
    pub(crate) options: ToolOptions,
    channel: Mutex<Result<Arc<Channel>, Failure>>,
}

impl Server {
    pub(crate) fn new(name: String, secrets: Secrets, options: ToolOptions) -> Self {
        Self { name, secrets: secrets.into(), options, channel: Err(Failure::Connecting).into() }
    }

    /// The open connection's channel, or the reason that there is none.
    pub(crate) fn channel(&self) -> Result<Arc<Channel>, Failure> {
        self.channel.lock().clone()
    }

    pub(crate) fn set(&self, channel: Result<Arc<Channel>, Failure>) {
        *self.channel.lock() = channel;
    }
}
