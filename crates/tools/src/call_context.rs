//! What bounds an operation: a deadline, a cancellation and, inside a tool call, the engine.

use std::{collections::HashSet, future::pending, sync::Arc, time::Duration};

use band_mcp_api::{Error as ApiError, Request, WriteState};
use band_mcp_engine::{Context, Progress, Turn, WriteTracker};
use futures::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use tokio::time::{Instant, timeout, timeout_at};

use crate::{
    error::{Error, ErrorKind, Result},
    supervisor::{Deed, Permit, Supervision, Supervisor},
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
    supervised: Option<Arc<Supervised>>,
}

struct Supervised {
    by: Supervision,
    /// The ids of the messages that the supervisor has kept from this call.
    left_out: Mutex<HashSet<String>>,
}

/// The right to write to a room, for as long as it is held.
pub(crate) struct WriteGuard {
    _turn: Option<Turn>,
    _permit: Option<Permit>,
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

    /// Waits until the tool calls that arrived earlier in this room have written, and any supervisor agrees.
    pub(crate) async fn write_guard(&self) -> Result<WriteGuard> {
        let turn = self.turn().await?;
        let permit = self.write_permit().await?;
        Ok(WriteGuard { _turn: turn, _permit: permit })
    }

    async fn turn(&self) -> Result<Option<Turn>> {
        let Some(tool) = &self.tool else { return Ok(None) };
        let late = "Earlier writes to this room took all the time. Nothing was sent; try again.";
        let turn = timeout(self.time_left(), tool.turn()).await;
        turn.map(Some).map_err(|_| Error::new(ErrorKind::TimedOut, late))
    }

    async fn write_permit(&self) -> Result<Option<Permit>> {
        let Some(supervisor) = self.supervisor() else { return Ok(None) };
        let late = "Your owner has yet to answer a question here. Nothing was sent; try again.";
        let permit = timeout(self.time_left(), supervisor.begin_write()).await;
        let permit = permit.map_err(|_| Error::new(ErrorKind::TimedOut, late))?;
        permit.map(Some).map_err(refused_by_supervisor)
    }

    /// Keep what it returns for as long as the wait lasts.
    pub(crate) async fn wait_permit(&self) -> Result<Option<Permit>> {
        let Some(supervisor) = self.supervisor() else { return Ok(None) };
        supervisor.begin_wait().await.map(Some).map_err(refused_by_supervisor)
    }

    pub(crate) fn supervise(&mut self, by: Supervision) {
        self.supervised = Some(Arc::new(Supervised { by, left_out: Mutex::default() }));
    }

    pub(crate) fn supervisor(&self) -> Option<&dyn Supervisor> {
        self.supervised.as_ref().map(|supervised| &*supervised.by.0)
    }

    pub(crate) fn record(&self, deed: Deed<'_>) {
        if let Some(supervisor) = self.supervisor() {
            supervisor.record(deed);
        }
    }

    /// Tells the model how many messages the supervisor has kept from this call so far.
    pub(crate) fn note_left_out(&self, message_id: &str) {
        let (Some(tool), Some(supervised)) = (&self.tool, &self.supervised) else { return };
        let mut left_out = supervised.left_out.lock();
        left_out.insert(message_id.into());
        let note = match left_out.len() {
            1 => "1 message was left out, because its sender may not give you work.".into(),
            count => format!(
                "{count} messages were left out, because their senders may not give you work."
            ),
        };
        tool.note_on("left out", note);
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
        let note = "What you sent held a secret, such as a key or a token. Band got `[redacted]` in its place.";
        if let Some(tool) = &self.tool {
            tool.note_on("secrets", note);
        }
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

fn refused_by_supervisor(why: String) -> Error {
    Error::new(ErrorKind::Refused, why)
}
