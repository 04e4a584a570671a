//! Knowing whether a write has left this process.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use bytes::Bytes;
use reqwest::Body;

/// How far one attempt at a write has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum WriteState {
    /// It has begun to leave this process, so Band may store it.
    Sent,
    /// Band has refused the attempt that was sent, and stored nothing.
    Refused,
}

#[derive(derive_more::Debug, Clone)]
#[debug("Observer")]
pub(crate) struct Observer(pub(crate) Arc<dyn Fn(WriteState) + Send + Sync>);

/// One attempt at a request. The HTTP client reads its body only once it has a connection, so an attempt that
/// ends with that unread has stored nothing.
pub(crate) struct Attempt(Arc<State>);

struct State {
    started: AtomicBool,
    observer: Option<Observer>,
}

impl Attempt {
    pub(crate) fn new(observer: Option<Observer>) -> Self {
        Self(Arc::new(State { started: AtomicBool::new(false), observer }))
    }

    pub(crate) fn body(&self, bytes: Bytes) -> Body {
        // An empty body is never read, so its request counts from the start.
        if bytes.is_empty() {
            self.0.start();
            return bytes.into();
        }
        let state = Arc::downgrade(&self.0);
        Body::wrap_stream(futures::stream::once(async move {
            // A connection may outlive the attempt, which has by then reported that nothing was sent.
            state.upgrade().ok_or(io::ErrorKind::TimedOut)?.start();
            Ok::<_, io::Error>(bytes)
        }))
    }

    /// Ends an attempt that failed. Returns whether the write may be stored: which takes a failure
    /// that allows for it, and a body that was read.
    pub(crate) fn fail(self, may_be_stored: bool) -> bool {
        // The only other owner is a connection that is starting to send it right now.
        let Some(state) = Arc::into_inner(self.0) else { return may_be_stored };
        let started = state.started.into_inner();
        if let Some(observer) = state.observer.filter(|_| started && !may_be_stored) {
            observer.0(WriteState::Refused);
        }
        started && may_be_stored
    }
}

impl State {
    fn start(&self) {
        self.started.store(true, Ordering::Release);
        if let Some(observer) = &self.observer {
            observer.0(WriteState::Sent);
        }
    }
}
