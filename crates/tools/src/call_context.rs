//! What bounds an operation: a deadline, a cancellation and, inside a tool call, the engine.

use std::{future::pending, sync::Arc, time::Duration};

use band_mcp_api::{Error as ApiError, Request, WriteState};
use band_mcp_engine::{Context, Progress, Turn, WriteTracker};
use futures::future::{BoxFuture, Shared};
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::task::task_tracker::TaskTrackerToken;

use crate::{
    error::{Error, ErrorKind, Result},
    observation::Observation,
};

/// How long a request may take, retries included, where the caller set no deadline.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Default)]
pub(crate) struct CallContext {
    pub(crate) deadline: Option<Instant>,
    pub(crate) cancel: Option<Shared<BoxFuture<'static, ()>>>,
    /// Absent for a program, which orders its own writes and has no model to address.
    pub(crate) tool: Option<Arc<Context>>,
    /// Tells the engine, if it cuts the call off, whether a write may have been stored.
    pub(crate) writes: Option<WriteTracker>,
    pub(crate) observation: Option<Arc<Observation>>,
}

/// The right to write to a room, for as long as it is held.
pub(crate) struct WriteGuard {
    _turn: Option<Turn>,
    _observed: Option<TaskTrackerToken>,
}

impl CallContext {
    /// The time that the next request may take.
    pub(crate) fn time_left(&self) -> Duration {
        self.deadline.map_or(DEFAULT_TIMEOUT, |end| end.saturating_duration_since(Instant::now()))
    }

    pub(crate) async fn cancelled(&self) {
        match (&self.cancel, &self.tool) {
            (Some(cancel), _) => cancel.clone().await,
            (None, Some(tool)) => tool.cancelled().await,
            (None, None) => pending().await,
        }
    }

    /// Gives up on `read` when a program cancels. The engine drops a cancelled tool's future itself.
    pub(crate) async fn unless_cancelled<T>(
        &self,
        read: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        tokio::select! {
            biased;
            () = self.cancelled(), if self.cancel.is_some() => {
                Err(Error::new(ErrorKind::Cancelled, "It was cancelled."))
            }
            outcome = read => outcome,
        }
    }

    /// Gives up on `wait` at the deadline, if there is one.
    pub(crate) async fn until_deadline<T>(
        &self,
        wait: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let Some(deadline) = self.deadline else { return wait.await };
        let late = |_| Error::new(ErrorKind::TimedOut, "Nothing came before the deadline.");
        timeout_at(deadline, wait).await.map_err(late)?
    }

    /// Makes `request` part of the tool call's trace, if it has one.
    pub(crate) fn traced(&self, request: Request) -> Request {
        let headers = self.tool.iter().flat_map(|tool| tool.trace_headers());
        headers.fold(request, |request, (name, value)| request.header(name, value))
    }

    pub(crate) fn tracked(&self, write: Request) -> Request {
        let Some(writes) = self.writes.clone() else { return write };
        write.observed(move |state| match state {
            WriteState::Sent => writes.sent(),
            WriteState::Refused => writes.refused(),
            _ => {}
        })
    }

    /// Keeps the engine from dropping `write` while it is on its way.
    pub(crate) async fn uninterrupted<T>(&self, write: impl Future<Output = T>) -> T {
        match &self.tool {
            Some(tool) => tool.uninterrupted(write).await,
            None => write.await,
        }
    }

    /// Awaits `wait` without counting towards the engine's limit on calls.
    pub(crate) async fn waiting<T>(&self, wait: impl Future<Output = Result<T>>) -> Result<T> {
        match &self.tool {
            Some(tool) => tool.waiting(wait).await,
            None => self.unless_cancelled(wait).await,
        }
    }

    /// Waits until the tool calls that arrived earlier in this room have written.
    pub(crate) async fn write_guard(&self) -> Result<WriteGuard> {
        let observed = self.observation.as_deref().map(Observation::admit_write).transpose()?;
        let Some(tool) = &self.tool else {
            return Ok(WriteGuard { _turn: None, _observed: observed });
        };
        let late = "Earlier writes to this room took all the time. Nothing was sent; try again.";
        let turn = timeout(self.time_left(), tool.turn()).await;
        let turn = turn.map_err(|_| Error::new(ErrorKind::TimedOut, late))?;
        Ok(WriteGuard { _turn: Some(turn), _observed: observed })
    }

    /// When the tool call arrived, which tells whether it may be a client's retry of a running one.
    pub(crate) fn arrived(&self) -> Option<std::time::Instant> {
        self.tool.as_deref().map(Context::arrived)
    }

    /// Completes when the server starts to close.
    pub(crate) async fn closing(&self) {
        match &self.tool {
            Some(tool) => tool.closing().await,
            None => pending().await,
        }
    }

    pub(crate) async fn progress(&self, progress: Progress) {
        if let Some(tool) = &self.tool {
            tool.progress(progress).await;
        }
    }

    pub(crate) fn note(&self, note: impl Into<String>) {
        if let Some(tool) = &self.tool {
            tool.note(note);
        }
    }

    pub(crate) fn note_filtering(&self) {
        self.note(
            "What you sent held a secret, such as a key or a token. Band got `[redacted]` in its place.",
        );
    }

    pub(crate) fn record_request_id(&self, id: Option<&str>) {
        if let (Some(tool), Some(id)) = (&self.tool, id) {
            tool.record_request_id(id);
        }
    }

    pub(crate) fn record_failure(&self, error: &ApiError) {
        self.record_request_id(error.refusal().and_then(|refusal| refusal.request_id.as_deref()));
    }
}
