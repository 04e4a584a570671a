//! Knowing whether a write has left this process.

use std::{io, sync::Arc};

use bytes::Bytes;
use futures::{StreamExt, TryFutureExt, stream};
use parking_lot::Mutex;
use reqwest::Body;

use crate::{disk, filter::Payload};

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
    /// Locked while the observer is told, since the connection may run on another thread than the caller.
    phase: Mutex<Phase>,
    observer: Option<Observer>,
}

#[derive(PartialEq)]
enum Phase {
    Unsent,
    Sent,
    Ended,
}

impl Attempt {
    pub(crate) fn new(observer: Option<Observer>) -> Self {
        Self(Arc::new(State { phase: Mutex::new(Phase::Unsent), observer }))
    }

    /// The body of the request, and its length.
    pub(crate) fn body(&self, payload: &Payload) -> (Body, u64) {
        let (pieces, length) = match payload {
            Payload::Json(bytes) | Payload::File(bytes) => {
                (stream::iter([Ok(bytes.clone())]).boxed(), bytes.len() as u64)
            }
            Payload::OnDisk { path, length } => (disk::pieces(path.clone()).boxed(), *length),
        };
        // An empty body is never read, so its request counts from the start.
        if length == 0 {
            self.0.start();
            return (Bytes::new().into(), 0);
        }
        let state = Arc::clone(&self.0);
        let started = async move {
            // A connection may outlive the attempt, which has by then reported that nothing was sent.
            if state.start() { Ok(pieces) } else { Err(io::Error::from(io::ErrorKind::TimedOut)) }
        };
        (Body::wrap_stream(started.try_flatten_stream()), length)
    }

    /// Ends an attempt that failed. Returns whether the write may be stored: which takes a failure
    /// that allows for it, and a body that was read.
    pub(crate) fn fail(self, may_be_stored: bool) -> bool {
        let was_sent = self.0.end();
        if let Some(observer) = self.0.observer.as_ref().filter(|_| was_sent && !may_be_stored) {
            observer.0(WriteState::Refused);
        }
        was_sent && may_be_stored
    }
}

impl Drop for Attempt {
    fn drop(&mut self) {
        self.0.end();
    }
}

impl State {
    /// Returns whether the body may go.
    fn start(&self) -> bool {
        let mut phase = self.phase.lock();
        if *phase == Phase::Ended {
            return false;
        }
        *phase = Phase::Sent;
        if let Some(observer) = &self.observer {
            observer.0(WriteState::Sent);
        }
        true
    }

    /// Returns whether the body went.
    fn end(&self) -> bool {
        std::mem::replace(&mut *self.phase.lock(), Phase::Ended) == Phase::Sent
    }
}
