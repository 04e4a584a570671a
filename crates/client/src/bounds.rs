//! What bounds an operation: a deadline, a cancellation, the call that it is part of, and a supervisor.

use std::{collections::HashSet, future::pending, sync::Arc, time::Duration};

use band_mcp_api::{Error as ApiError, Request, WriteState};
use band_mcp_engine::{Context, WriteTracker, WriteTurn};
use futures::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use tokio::time::{Instant, timeout, timeout_at};

use crate::{
    error::{Cause, Error, ErrorKind, Result},
    supervisor::{Deed, Permit, Supervision, Supervisor},
};

/// How long a request may take, retries included, where the caller set no deadline.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(crate) struct Bounds {
    pub(crate) deadline: Option<Instant>,
    pub(crate) cancel: Option<Shared<BoxFuture<'static, ()>>>,
    /// A program's is detached, so it orders nothing and nobody reads its notes.
    pub(crate) call: Arc<Context>,
    /// When the call arrived, if a client may have sent it again while its original was running.
    pub(crate) arrived: Option<std::time::Instant>,
    /// Learns of each write, so that whoever cuts the call off can say whether one may be stored.
    pub(crate) writes: WriteTracker,
    supervised: Option<Arc<Supervised>>,
}

struct Supervised {
    by: Supervision,
    /// The ids of the messages that the supervisor has kept from this call.
    left_out: Mutex<HashSet<String>>,
}

/// The right to write to a room, for as long as it is held.
#[derive(derive_more::Debug)]
#[debug("WriteGuard {{ .. }}")]
pub struct WriteGuard {
    _turn: WriteTurn,
    _permit: Option<Permit>,
}

impl Default for Bounds {
    fn default() -> Self {
        Self {
            deadline: None,
            cancel: None,
            call: Arc::new(Context::detached()),
            arrived: None,
            writes: WriteTracker::default(),
            supervised: None,
        }
    }
}

impl Bounds {
    /// The time that the next request may take.
    pub(crate) fn time_left(&self) -> Duration {
        self.deadline.map_or(DEFAULT_TIMEOUT, |end| end.saturating_duration_since(Instant::now()))
    }

    pub(crate) async fn cancelled(&self) {
        tokio::select! {
            () = self.signalled() => {}
            () = self.call.cancelled() => {}
        }
    }

    async fn signalled(&self) {
        match &self.cancel {
            Some(signal) => signal.clone().await,
            None => pending().await,
        }
    }

    /// Gives up on `read` at the caller's own signal. The engine drops a cancelled call's future itself.
    pub(crate) async fn unless_cancelled<T>(
        &self,
        read: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        tokio::select! {
            biased;
            () = self.signalled() => Err(Error::new(ErrorKind::Cancelled, "It was cancelled.")),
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

    /// Awaits `wait` without counting towards the engine's limit on calls.
    pub(crate) async fn waiting<T>(&self, wait: impl Future<Output = Result<T>>) -> Result<T> {
        // Boxed, or each layer around it would hold another copy of a large future.
        self.call.waiting(self.unless_cancelled(Box::pin(wait))).await
    }

    /// Makes `request` part of the call's trace, if it has one.
    pub(crate) fn traced(&self, request: Request) -> Request {
        let headers = self.call.trace_headers();
        headers.fold(request, |request, (name, value)| request.header(name, value))
    }

    pub(crate) fn tracked(&self, write: Request) -> Request {
        let writes = self.writes.clone();
        write.observed(move |state| match state {
            WriteState::Sent => writes.sent(),
            WriteState::Refused => writes.refused(),
            _ => {}
        })
    }

    /// Waits until the calls that arrived earlier in this room have written, and any supervisor agrees.
    pub(crate) async fn write_guard(&self) -> Result<WriteGuard> {
        let late = |why: &str| {
            let text = format!("{why}. Nothing was sent.");
            Error::new(ErrorKind::TimedOut, text).because(Cause::Busy)
        };
        let turn = timeout(self.time_left(), self.call.turn()).await;
        let turn = turn.map_err(|_| late("Earlier writes to this room took all the time"))?;
        let Some(supervisor) = self.supervisor() else {
            return Ok(WriteGuard { _turn: turn, _permit: None });
        };
        let permit = timeout(self.time_left(), supervisor.begin_write()).await;
        let permit = permit.map_err(|_| late("Your owner has yet to answer a question here"))?;
        Ok(WriteGuard { _turn: turn, _permit: Some(permit.map_err(refused_by_supervisor)?) })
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

    /// Adds a fact that the outcome does not show to the call's result. Each topic keeps its last one.
    pub(crate) fn note(&self, topic: &'static str, fact: impl Into<String>) {
        self.call.note_on(topic, fact);
    }

    /// Notes how many messages the supervisor has kept from this call so far.
    pub(crate) fn note_left_out(&self, message_id: &str) {
        let Some(supervised) = &self.supervised else { return };
        let mut left_out = supervised.left_out.lock();
        left_out.insert(message_id.into());
        let fact = match left_out.len() {
            1 => "1 message was left out, because its sender may not give you work, or it was for your host.".into(),
            count => format!(
                "{count} messages were left out, because their senders may not give you work, or they were for your host."
            ),
        };
        self.note("left out", fact);
    }

    pub(crate) fn note_filtering(&self) {
        let fact = "What you sent held a secret, such as a key or a token. Band got `[redacted]` in its place.";
        self.note("secrets", fact);
    }

    pub(crate) fn record_request_id(&self, id: Option<&str>) {
        if let Some(id) = id {
            self.call.record_request_id(id);
        }
    }

    pub(crate) fn record_failure(&self, error: &ApiError) {
        self.record_request_id(error.refusal().and_then(|refusal| refusal.request_id.as_deref()));
    }
}

fn refused_by_supervisor(why: String) -> Error {
    Error::new(ErrorKind::Refused, why)
}
