//! Requests on an open connection. Each is sent once.

use std::{
    collections::BTreeSet,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use parking_lot::Mutex;
use rmcp::{
    Peer, RoleClient,
    model::{CancelledNotificationParam, ClientRequest, GetExtensions, PingRequest, RequestId},
};
use serde_json::Value;
use tokio::{
    runtime::Handle,
    sync::watch,
    time::{Instant, sleep, timeout},
};

use crate::{
    alerts::Alerts, exchange::Exchange, failure::Failure, router::Router, secrets::Secrets,
};

/// How long an idle server may take to answer a request that no client made, such as a listing.
const RESPONSE_WAIT: Duration = Duration::from_secs(10);
/// How many times that long it may take while it answers pings.
const MAX_RESPONSE_WAITS: u32 = 6;
/// How long a silent child is taken to be still at work on a call that was cancelled.
const CANCELLED_CALL_WAIT: Duration = Duration::from_mins(10);

/// The part of a connection that calls share.
pub(crate) struct Channel {
    pub(crate) peer: Peer<RoleClient>,
    router: Arc<Router>,
    secrets: Arc<Secrets>,
    is_process: bool,
    calls: watch::Sender<Calls>,
    /// When a call was cancelled, if no request made since has been answered.
    cancelled_at: Mutex<Option<Instant>>,
    /// Whether the latest call was answered with a JSON-RPC error.
    refuses_calls: AtomicBool,
}

impl Channel {
    pub(crate) fn new(
        peer: Peer<RoleClient>,
        router: Arc<Router>,
        secrets: Arc<Secrets>,
        is_process: bool,
    ) -> Self {
        let (calls, cancelled_at, refuses_calls) = Default::default();
        Self { peer, router, secrets, is_process, calls, cancelled_at, refuses_calls }
    }

    pub(crate) fn alerts(&self) -> &Alerts {
        &self.router.alerts
    }

    pub(crate) fn refuses_calls(&self) -> bool {
        self.refuses_calls.load(Ordering::Relaxed)
    }

    /// Makes a call for a client, whose deadline bounds it. Dropping the future cancels the call.
    pub(crate) async fn call(
        &self,
        request: ClientRequest,
        exchange: &Arc<Exchange>,
    ) -> Result<Value, Failure> {
        let outcome = self.request(request, exchange, Some(OpenCall::register(&self.calls))).await;
        self.refuses_calls.store(matches!(outcome, Err(Failure::Rpc { .. })), Ordering::Relaxed);
        match &outcome {
            Err(failure @ (Failure::Unreachable(_) | Failure::SessionLost)) => {
                self.alerts().report_loss(failure.clone());
            }
            // Any error may mean that the server has restarted, or has dropped a tool.
            Err(_) => self.alerts().request_check(),
            Ok(_) => {}
        }
        outcome
    }

    /// Makes a request that no client asked for, and waits for as long as the server is busy or alive.
    pub(crate) async fn own_request(&self, request: ClientRequest) -> Result<Value, Failure> {
        let out_of_time = async {
            for _ in 0..MAX_RESPONSE_WAITS {
                self.idle_wait().await;
                if !self.answers_ping().await {
                    return Failure::TimedOut(RESPONSE_WAIT);
                }
            }
            Failure::ListingUnanswered
        };
        let exchange = Arc::default();
        tokio::select! {
            biased;
            outcome = self.request(request, &exchange, None) => outcome,
            failure = out_of_time => Err(failure),
        }
    }

    /// An error is an answer too, as from a server whose protocol has no `ping`.
    async fn answers_ping(&self) -> bool {
        let exchange = Arc::default();
        tokio::select! {
            biased;
            outcome = self.request(PingRequest::default().into(), &exchange, None) => {
                outcome.err().is_none_or(|failure| failure.is_answer())
            }
            () = self.idle_wait() => false,
        }
    }

    /// Waits [`RESPONSE_WAIT`] from the end of the earlier calls, since some servers handle one request
    /// at a time. A cancelled call may never be answered, so its end cannot be seen.
    async fn idle_wait(&self) {
        self.calls_so_far_ended().await;
        let may_be_busy = || {
            let cancelled_at = *self.cancelled_at.lock();
            self.is_process && cancelled_at.is_some_and(|at| at.elapsed() < CANCELLED_CALL_WAIT)
        };
        sleep(RESPONSE_WAIT).await;
        while may_be_busy() {
            sleep(RESPONSE_WAIT).await;
        }
    }

    pub(crate) fn calls_so_far_ended(&self) -> impl Future<Output = ()> + use<> {
        let mut calls = self.calls.subscribe();
        let last = calls.borrow().issued;
        async move {
            let ended = |calls: &Calls| calls.open.first().is_none_or(|oldest| *oldest > last);
            let _ = calls.wait_for(ended).await;
        }
    }

    async fn request(
        &self,
        mut request: ClientRequest,
        exchange: &Arc<Exchange>,
        open_call: Option<OpenCall>,
    ) -> Result<Value, Failure> {
        let started = Instant::now();
        request.extensions_mut().insert(Arc::clone(exchange));
        let mut guard = CancelOnDrop { channel: self, exchange, id: None, open_call };
        let queued = self.peer.send_cancellable_request(request, <_>::default()).await;
        let handle = queued.map_err(|_| Failure::Disconnected)?;
        guard.id = Some(handle.id.clone());
        let response = handle.await_response().await;
        guard.id = None;
        let outcome = exchange.outcome.lock().take().unwrap_or_else(|| {
            Err(response
                .err()
                .map_or(Failure::InvalidReply, |error| Failure::of_request(error, &self.secrets)))
        });
        if outcome.as_ref().err().is_none_or(Failure::is_answer) {
            self.cancelled_at.lock().take_if(|at| *at <= started);
        }
        outcome
    }
}

/// The calls in flight, by the order of their start.
#[derive(Default)]
struct Calls {
    issued: u64,
    open: BTreeSet<u64>,
}

/// Counts a call as in flight until it is dropped.
struct OpenCall {
    calls: watch::Sender<Calls>,
    number: u64,
}

impl OpenCall {
    fn register(calls: &watch::Sender<Calls>) -> Self {
        let mut number = 0;
        calls.send_modify(|calls| {
            calls.issued += 1;
            number = calls.issued;
            calls.open.insert(number);
        });
        Self { calls: calls.clone(), number }
    }
}

impl Drop for OpenCall {
    fn drop(&mut self) {
        self.calls.send_modify(|calls| _ = calls.open.remove(&self.number));
    }
}

struct CancelOnDrop<'a> {
    channel: &'a Channel,
    exchange: &'a Exchange,
    id: Option<RequestId>,
    open_call: Option<OpenCall>,
}

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        let (Some(id), Ok(runtime)) = (self.id.take(), Handle::try_current()) else { return };
        let (peer, open_call) = (self.channel.peer.clone(), self.open_call.take());
        if self.exchange.abandon() && open_call.is_some() {
            self.channel.cancelled_at.lock().get_or_insert_with(Instant::now);
        }
        runtime.spawn(async move {
            let notice = CancelledNotificationParam::new(Some(id), None);
            let _ = timeout(RESPONSE_WAIT, peer.notify_cancelled(notice)).await;
            // Held until now, so that closing waits for the notice to go out.
            drop(open_call);
        });
    }
}
