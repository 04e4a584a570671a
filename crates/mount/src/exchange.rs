//! The state of one request, which reaches our transports in the request's rmcp extensions.

use std::sync::Arc;

use band_mcp_engine::{Progress, WriteTracker};
use parking_lot::Mutex;
use rmcp::model::{ClientJsonRpcMessage, GetExtensions, JsonRpcMessage};
use serde_json::Value;
use tokio::sync::mpsc;

use crate::{failure::Failure, secrets::Rotated};

#[derive(Default)]
pub(crate) struct Exchange {
    pub(crate) progress: Option<mpsc::Sender<Progress>>,
    /// Its result as the server wrote it, which rmcp's types would alter, or why there is none.
    pub(crate) outcome: Mutex<Option<Result<Value, Failure>>>,
    /// The rotating values that it was sent with, which its answer may echo.
    pub(crate) rotated: Mutex<Vec<Rotated>>,
    /// How often it has left for the server.
    writes: WriteTracker,
    is_abandoned: Mutex<bool>,
}

impl Exchange {
    pub(crate) fn for_call(progress: mpsc::Sender<Progress>, writes: WriteTracker) -> Self {
        Self { progress: Some(progress), writes, ..Self::default() }
    }

    pub(crate) fn of(message: &ClientJsonRpcMessage) -> Option<&Arc<Self>> {
        let JsonRpcMessage::Request(request) = message else { return None };
        request.request.extensions().get()
    }

    pub(crate) fn is_call(&self) -> bool {
        self.progress.is_some()
    }

    pub(crate) fn fail(&self, failure: Failure) {
        self.outcome.lock().get_or_insert(Err(failure));
    }

    /// Asked just before the request's bytes leave. It refuses if nobody waits for the answer any more,
    /// since the caller may have been told that nothing was sent.
    pub(crate) fn begin_sending(&self) -> bool {
        let is_abandoned = self.is_abandoned.lock();
        if !*is_abandoned {
            self.writes.sent();
        }
        !*is_abandoned
    }

    /// Takes back [`begin_sending`](Self::begin_sending): the server cannot have read the request.
    pub(crate) fn sending_failed(&self) {
        self.writes.refused();
    }

    /// Keeps the request from leaving from now on, and returns whether it has left.
    pub(crate) fn abandon(&self) -> bool {
        *self.is_abandoned.lock() = true;
        self.writes.may_have_written()
    }
}
