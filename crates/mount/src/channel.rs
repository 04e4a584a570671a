//! Requests on an open connection. Each is sent once.

use std::{
    collections::BTreeSet,
    sync::{Arc, OnceLock},
    time::Duration,
};

use band_mcp_engine::Progress;
use parking_lot::Mutex;
use rmcp::{
    Peer, RoleClient,
    model::{
        CancelledNotificationParam, ClientJsonRpcMessage, ClientRequest, GetExtensions,
        JsonRpcMessage, RequestId, ServerResult,
    },
};
use serde_json::Value;
use tokio::{
    runtime::Handle,
    sync::{Notify, mpsc, watch},
    time::{sleep, timeout},
};

use crate::{
    failure::Failure,
    secrets::{Rotated, Secrets},
};

/// How long an idle server may take to answer a request that no client made, such as a listing.
const RESPONSE_WAIT: Duration = Duration::from_secs(10);

/// The part of a connection that calls share.
pub(crate) struct Channel {
    pub(crate) peer: Peer<RoleClient>,
    pub(crate) alerts: Arc<Alerts>,
    secrets: Arc<Secrets>,
    calls: watch::Sender<Calls>,
}

impl Channel {
    pub(crate) fn new(peer: Peer<RoleClient>, alerts: Arc<Alerts>, secrets: Arc<Secrets>) -> Self {
        Self { peer, alerts, secrets, calls: watch::Sender::default() }
    }

    /// Makes a call for a client, whose deadline bounds it. Dropping the future cancels the call.
    pub(crate) async fn call(
        &self,
        request: ClientRequest,
        exchange: &Arc<Exchange>,
    ) -> Result<Value, Failure> {
        let outcome = self.request(request, exchange, Some(OpenCall::register(&self.calls))).await;
        match &outcome {
            Err(failure @ (Failure::Unreachable(_) | Failure::SessionLost)) => {
                self.alerts.report_loss(failure.clone());
            }
            // Any error may mean that the server has restarted, or has dropped a tool.
            Err(_) => self.alerts.request_check(),
            Ok(_) => {}
        }
        outcome
    }

    /// Makes a request that no client asked for. Some servers handle one request at a time, so its
    /// timeout starts only when the earlier calls have ended.
    pub(crate) async fn own_request(&self, request: ClientRequest) -> Result<Value, Failure> {
        let exchange = Arc::default();
        let earlier_calls_ended = self.calls_so_far_ended();
        let out_of_time = async {
            earlier_calls_ended.await;
            sleep(RESPONSE_WAIT).await;
        };
        tokio::select! {
            biased;
            outcome = self.request(request, &exchange, None) => outcome,
            () = out_of_time => Err(Failure::TimedOut(RESPONSE_WAIT)),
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
        request.extensions_mut().insert(Arc::clone(exchange));
        let queued = self.peer.send_cancellable_request(request, <_>::default()).await;
        let handle = queued.map_err(|_| Failure::Disconnected)?;
        let mut guard = CancelOnDrop { peer: &self.peer, id: Some(handle.id.clone()), open_call };
        let outcome = handle.await_response().await;
        guard.id = None;
        // Read as plain JSON, so that one odd tool or block does not spoil the rest.
        match outcome {
            Ok(ServerResult::CustomResult(result)) => Ok(result.0),
            Ok(result) => serde_json::to_value(result).map_err(|_| Failure::InvalidReply),
            Err(error) => Err(match exchange.failure.get() {
                Some(failure) => failure.clone(),
                None => Failure::of_request(error, &self.secrets),
            }),
        }
    }
}

/// The state of one request, which reaches our transports in the request's rmcp extensions.
#[derive(Default)]
pub(crate) struct Exchange {
    pub(crate) progress: Option<mpsc::Sender<Progress>>,
    /// Why its stream failed, where rmcp would only say that it closed.
    pub(crate) failure: OnceLock<Failure>,
    /// The rotating values that it was sent with, which its answer may echo.
    pub(crate) rotated: Mutex<Vec<Rotated>>,
}

impl Exchange {
    pub(crate) fn of(message: &ClientJsonRpcMessage) -> Option<&Arc<Self>> {
        let JsonRpcMessage::Request(request) = message else { return None };
        request.request.extensions().get()
    }
}

/// Tells a connection's supervisor that the tools should be listed again, or that it is lost.
#[derive(Default)]
pub(crate) struct Alerts {
    check: Notify,
    loss: watch::Sender<Option<Failure>>,
}

impl Alerts {
    pub(crate) fn request_check(&self) {
        self.check.notify_one();
    }

    pub(crate) async fn check_requested(&self) {
        self.check.notified().await;
    }

    pub(crate) fn report_loss(&self, failure: Failure) {
        self.loss.send_modify(|loss| _ = loss.get_or_insert(failure));
    }

    pub(crate) async fn lost(&self) -> Failure {
        let mut loss = self.loss.subscribe();
        let failure = loss.wait_for(Option::is_some).await.ok().and_then(|loss| loss.clone());
        failure.unwrap_or(Failure::Disconnected)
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
    peer: &'a Peer<RoleClient>,
    id: Option<RequestId>,
    open_call: Option<OpenCall>,
}

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        let (Some(id), Ok(runtime)) = (self.id.take(), Handle::try_current()) else { return };
        let (peer, open_call) = (self.peer.clone(), self.open_call.take());
        runtime.spawn(async move {
            let notice = CancelledNotificationParam::new(Some(id), None);
            let _ = timeout(RESPONSE_WAIT, peer.notify_cancelled(notice)).await;
            // Held until now, so that closing waits for the notice to go out.
            drop(open_call);
        });
    }
}
