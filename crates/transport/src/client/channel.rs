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

use super::{
    failure::Failure,
    secrets::{Rotated, Secrets},
};

/// How long a server that has nothing else to do may take over a request of our own.
const ANSWER_WAIT: Duration = Duration::from_secs(10);

/// The part of a connection that calls share.
pub(super) struct Channel {
    pub(super) peer: Peer<RoleClient>,
    pub(super) alerts: Arc<Alerts>,
    secrets: Arc<Secrets>,
    calls: watch::Sender<Calls>,
}

impl Channel {
    pub(super) fn new(peer: Peer<RoleClient>, alerts: Arc<Alerts>, secrets: Arc<Secrets>) -> Self {
        Self { peer, alerts, secrets, calls: watch::Sender::default() }
    }

    /// Makes a call for a client, whose deadline bounds it. Dropping the future cancels the call.
    pub(super) async fn call(
        &self,
        request: ClientRequest,
        exchange: &Arc<Exchange>,
    ) -> Result<Value, Failure> {
        let outcome = self.request(request, exchange, Some(Ticket::take(&self.calls))).await;
        match &outcome {
            Err(failure @ (Failure::Unreachable(_) | Failure::SessionLost)) => {
                self.alerts.lose(failure.clone());
            }
            // Servers have many ways to say that they were restarted, or have dropped a tool.
            Err(_) => self.alerts.want_check(),
            Ok(_) => {}
        }
        outcome
    }

    /// Makes a request of our own. A server that does one thing at a time is not dead for being busy,
    /// so the time to answer runs from the end of the calls that came first.
    pub(super) async fn ask(&self, request: ClientRequest) -> Result<Value, Failure> {
        let exchange = Arc::default();
        let earlier_calls_ended = self.calls_so_far_ended();
        let out_of_time = async {
            earlier_calls_ended.await;
            sleep(ANSWER_WAIT).await;
        };
        tokio::select! {
            biased;
            outcome = self.request(request, &exchange, None) => outcome,
            () = out_of_time => Err(Failure::Silent(ANSWER_WAIT)),
        }
    }

    pub(super) fn calls_so_far_ended(&self) -> impl Future<Output = ()> + use<> {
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
        ticket: Option<Ticket>,
    ) -> Result<Value, Failure> {
        request.extensions_mut().insert(Arc::clone(exchange));
        let queued = self.peer.send_cancellable_request(request, <_>::default()).await;
        let handle = queued.map_err(|_| Failure::Disconnected)?;
        let mut guard = CancelOnDrop { peer: &self.peer, id: Some(handle.id.clone()), ticket };
        let outcome = handle.await_response().await;
        guard.id = None;
        // Read as plain JSON, so that one odd tool or block does not spoil the rest.
        match outcome {
            Ok(ServerResult::CustomResult(result)) => Ok(result.0),
            Ok(result) => serde_json::to_value(result).map_err(|_| Failure::Garbled),
            Err(error) => Err(match exchange.failure.get() {
                Some(failure) => failure.clone(),
                None => Failure::of_request(error, &self.secrets),
            }),
        }
    }
}

/// Travels with a request through rmcp, to carry what rmcp does not.
#[derive(Default)]
pub(super) struct Exchange {
    pub(super) progress: Option<mpsc::Sender<Progress>>,
    /// Why its stream failed, where rmcp would only say that it closed.
    pub(super) failure: OnceLock<Failure>,
    /// The rotating values that it was sent with, which its answer may echo.
    pub(super) rotated: Mutex<Vec<Rotated>>,
}

impl Exchange {
    pub(super) fn of(message: &ClientJsonRpcMessage) -> Option<&Arc<Self>> {
        let JsonRpcMessage::Request(request) = message else { return None };
        request.request.extensions().get()
    }
}

/// What the parts of a connection tell its supervisor.
#[derive(Default)]
pub(super) struct Alerts {
    check: Notify,
    loss: watch::Sender<Option<Failure>>,
}

impl Alerts {
    pub(super) fn want_check(&self) {
        self.check.notify_one();
    }

    pub(super) async fn check_wanted(&self) {
        self.check.notified().await;
    }

    pub(super) fn lose(&self, failure: Failure) {
        self.loss.send_modify(|loss| _ = loss.get_or_insert(failure));
    }

    pub(super) async fn lost(&self) -> Failure {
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

struct Ticket {
    calls: watch::Sender<Calls>,
    number: u64,
}

impl Ticket {
    fn take(calls: &watch::Sender<Calls>) -> Self {
        let mut number = 0;
        calls.send_modify(|calls| {
            calls.issued += 1;
            number = calls.issued;
            calls.open.insert(number);
        });
        Self { calls: calls.clone(), number }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.calls.send_modify(|calls| _ = calls.open.remove(&self.number));
    }
}

struct CancelOnDrop<'a> {
    peer: &'a Peer<RoleClient>,
    id: Option<RequestId>,
    ticket: Option<Ticket>,
}

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        let (Some(id), Ok(runtime)) = (self.id.take(), Handle::try_current()) else { return };
        let (peer, ticket) = (self.peer.clone(), self.ticket.take());
        runtime.spawn(async move {
            let notice = CancelledNotificationParam::new(Some(id), None);
            let _ = timeout(ANSWER_WAIT, peer.notify_cancelled(notice)).await;
            // Held until now, so that closing waits for the notice to go out.
            drop(ticket);
        });
    }
}
