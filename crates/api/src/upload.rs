//! Knowing whether a write has left this process.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
};

use bytes::Bytes;
use reqwest::Body;

/// The body of one attempt. The HTTP client reads it only once it has a connection, so an attempt that
/// ends with it unread has stored nothing.
pub(crate) struct Upload(Arc<State>);

struct State {
    started: AtomicBool,
    writes: Option<Arc<AtomicUsize>>,
}

impl Upload {
    pub(crate) fn new(writes: Option<Arc<AtomicUsize>>) -> Self {
        Self(Arc::new(State { started: AtomicBool::new(false), writes }))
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

    /// Ends an attempt that failed. Returns whether the write may be stored: if it had started, and the
    /// failure `leaves_it_open`.
    pub(crate) fn fail(self, leaves_it_open: bool) -> bool {
        // The only other owner is a connection that is starting to send it right now.
        let Some(state) = Arc::into_inner(self.0) else { return leaves_it_open };
        let started = state.started.into_inner();
        if let Some(writes) = state.writes.filter(|_| started && !leaves_it_open) {
            writes.fetch_sub(1, Ordering::AcqRel);
        }
        started && leaves_it_open
    }
}

impl State {
    fn start(&self) {
        self.started.store(true, Ordering::Release);
        if let Some(writes) = &self.writes {
            writes.fetch_add(1, Ordering::AcqRel);
        }
    }
}
