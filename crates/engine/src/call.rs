//! A request to run a tool.

use std::{future::poll_fn, task::Poll, time::Duration};

use futures::{FutureExt, future::BoxFuture};
use serde_json::Value;

use crate::JsonObject;

/// A request to run one tool, for [`Engine::call`](crate::Engine::call).
#[derive(derive_more::Debug)]
#[debug("Call {{ name: {name:?}, .. }}")]
pub struct Call {
    pub(crate) name: String,
    pub(crate) arguments: Value,
    pub(crate) meta: JsonObject,
    pub(crate) signals: Signals,
    pub(crate) progress: Option<ProgressSink>,
}

pub(crate) type ProgressSink = Box<dyn Fn(Progress) -> BoxFuture<'static, ()> + Send + Sync>;

/// What the caller may tell a call while it runs.
#[derive(Default)]
pub(crate) struct Signals {
    pub(crate) cancel: Option<BoxFuture<'static, ()>>,
    pub(crate) closing: Option<(BoxFuture<'static, ()>, Duration)>,
}

impl Signals {
    /// Completes with the first signal. That signal is then ready whenever it is polled again.
    pub(crate) async fn either(&mut self) {
        poll_fn(|cx| {
            let closing = self.closing.as_mut().map(|(signal, _)| signal);
            for signal in self.cancel.iter_mut().chain(closing) {
                if signal.poll_unpin(cx).is_ready() {
                    *signal = async {}.boxed();
                    return Poll::Ready(());
                }
            }
            Poll::Pending
        })
        .await;
    }
}

impl Call {
    /// A call of the tool `name`. `arguments` is an object, or null for none.
    pub fn new(name: impl Into<String>, arguments: impl Into<Value>) -> Self {
        let (name, arguments) = (name.into(), arguments.into());
        Self {
            name,
            arguments,
            meta: JsonObject::new(),
            signals: Signals::default(),
            progress: None,
        }
    }

    /// Hands the tool the client's [metadata](crate::Context::meta).
    #[must_use]
    pub fn with_meta(mut self, meta: JsonObject) -> Self {
        self.meta = meta;
        self
    }

    /// Cancels the call when `signal` completes. A write that is already on its way still finishes.
    #[must_use]
    pub fn cancel_on(mut self, signal: impl Future<Output = ()> + Send + 'static) -> Self {
        self.signals.cancel = Some(signal.boxed());
        self
    }

    /// Tells the tool that the server is closing when `signal` completes, and cuts it off `grace` later.
    #[must_use]
    pub fn close_on(
        mut self,
        signal: impl Future<Output = ()> + Send + 'static,
        grace: Duration,
    ) -> Self {
        self.signals.closing = Some((signal.boxed(), grace));
        self
    }

    /// Hands `sink` the progress that the tool reports.
    #[must_use]
    pub fn on_progress<F>(mut self, sink: impl Fn(Progress) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = ()> + Send + 'static,
    {
        self.progress = Some(Box::new(move |progress| sink(progress).boxed()));
        self
    }
}

/// How far a running tool has come.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The work done so far. It must grow with every report.
    pub done: f64,
    /// All the work, if that is known.
    pub total: Option<f64>,
    /// What is going on, for a person.
    pub message: Option<String>,
}

impl Progress {
    /// `done` out of `total`, without a message.
    pub fn new(done: f64, total: Option<f64>) -> Self {
        Self { done, total, message: None }
    }
}
