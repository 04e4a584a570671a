//! Reading what a server sends, before rmcp does.
//!
//! rmcp would parse a result into types that lose fields, drop an answer that it cannot parse, and
//! start a task for each notification and request, which reorders progress and lets a flood pile up.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Weak},
};

use band_mcp_engine::Progress;
use band_mcp_sanitize::{exceeds_value_limit, replace_lone_surrogates};
use parking_lot::Mutex;
use rmcp::{
    ErrorData, RoleClient,
    model::{
        ClientJsonRpcMessage, CustomRequest, GetMeta, JsonRpcMessage, ListToolsResult, RequestId,
        ServerJsonRpcMessage, ServerRequest, ServerResult, Tool,
    },
    transport::Transport,
};
use serde_json::{Value, from_value, json};

use crate::{
    alerts::Alerts,
    exchange::Exchange,
    failure::Failure,
    outline::{Outline, is_answer},
    secrets::Secrets,
};

/// How many of a server's own requests may await our answer. Further ones get none.
const MAX_SERVER_REQUESTS: usize = 64;
/// The longest id of a server's request, and the longest message of progress, that is kept.
const MAX_QUEUED_TEXT_BYTES: usize = 16 * 1024;

/// Hands each message of one connection to whoever waits for it.
#[derive(Default)]
pub(crate) struct Router {
    server: String,
    secrets: Arc<Secrets>,
    pub(crate) alerts: Alerts,
    /// Our requests by the [`key`] of their id.
    requests: Mutex<HashMap<String, (RequestId, Weak<Exchange>)>>,
    /// Our requests by the [`key`] of their progress token.
    listeners: Mutex<HashMap<String, Weak<Exchange>>>,
    server_requests: Mutex<HashSet<RequestId>>,
}

pub(crate) fn parse(message: &[u8]) -> Option<Value> {
    let message = replace_lone_surrogates(message);
    serde_json::from_str(String::from_utf8_lossy(&message).trim_start_matches('\u{feff}')).ok()
}

/// An id or a token as text, since some servers give a number back as a string.
fn key(id: &Value) -> String {
    id.as_str().map_or_else(|| id.to_string(), Into::into)
}

impl Router {
    pub(crate) fn new(server: &str, secrets: &Arc<Secrets>) -> Self {
        Self { server: server.into(), secrets: Arc::clone(secrets), ..Self::default() }
    }

    /// Takes in a line or an event, and returns what rmcp has to see of it.
    pub(crate) fn read(&self, bytes: &[u8]) -> Option<ServerJsonRpcMessage> {
        if exceeds_value_limit(bytes) {
            return self.fail(&Outline::of(bytes), Failure::TooManyValues);
        }
        let Some(message) = parse(bytes) else {
            return self.fail(&Outline::of(bytes), Failure::Unreadable);
        };
        match (message["method"].as_str(), message.get("id").filter(|id| !id.is_null())) {
            (Some(method), Some(id)) => self.server_request(method, id),
            (Some(_), None) => self.notification(message),
            (None, None) if is_answer(&message) => self.error_without_id(message),
            (None, _) => self.answer(message),
        }
    }

    /// Fails the request that the message with this `outline` answers.
    pub(crate) fn fail(&self, outline: &Outline, failure: Failure) -> Option<ServerJsonRpcMessage> {
        let (id, exchange) = self.take_request(&outline.answered_id()?)?;
        exchange.fail(failure);
        Some(JsonRpcMessage::response(ServerResult::empty(()), id))
    }

    /// A server gives no id when it could not read one. With one call in flight, that call is meant.
    fn error_without_id(&self, message: Value) -> Option<ServerJsonRpcMessage> {
        let problem = Failure::rpc(&from_value(message["error"].clone()).ok()?, &self.secrets);
        let mut requests = self.requests.lock();
        requests.retain(|_, (_, exchange)| exchange.strong_count() > 0);
        if requests.is_empty() {
            // This is how some servers refuse `server/discover`, which rmcp has to see.
            tracing::debug!(server = self.server, %problem, "a mounted server sent an error without an id");
            return from_value(message).ok();
        }
        tracing::warn!(server = self.server, %problem, "a mounted server sent an error without an id");
        let (id, exchange) = requests.values().next().filter(|_| requests.len() == 1)?.clone();
        let exchange = exchange.upgrade().filter(|exchange| exchange.is_call())?;
        requests.clear();
        // It could also be about a notification of ours, so it does not prove that the call never ran.
        exchange.fail(Failure::MayHaveRun(problem.into()));
        Some(JsonRpcMessage::response(ServerResult::empty(()), id))
    }

    fn take_request(&self, id: &Value) -> Option<(RequestId, Arc<Exchange>)> {
        let (id, exchange) = self.requests.lock().remove(&key(id))?;
        Some((id, exchange.upgrade()?))
    }

    pub(crate) fn answer(&self, mut message: Value) -> Option<ServerJsonRpcMessage> {
        let Some((id, exchange)) =
            is_answer(&message).then(|| self.take_request(&message["id"])).flatten()
        else {
            return from_value(message).ok();
        };
        let outcome = match (message["result"].take(), message["error"].take()) {
            (Value::Null, Value::Null) => Err(Failure::InvalidReply),
            (Value::Null, error) => match from_value::<ErrorData>(error) {
                Ok(error) => return Some(JsonRpcMessage::error(error, Some(id))),
                Err(_) => Err(Failure::InvalidReply),
            },
            (result, _) => Ok(result),
        };
        let for_rmcp = outcome.as_ref().ok().and_then(tools_with_headers);
        *exchange.outcome.lock() = Some(outcome);
        Some(JsonRpcMessage::response(for_rmcp.unwrap_or(ServerResult::empty(())), id))
    }

    fn notification(&self, message: Value) -> Option<ServerJsonRpcMessage> {
        match message["method"].as_str()? {
            "notifications/tools/list_changed" => self.alerts.request_check(),
            "notifications/progress" => _ = self.progress(&message["params"]),
            // These two begin and end a subscription.
            "notifications/subscriptions/acknowledged" => return from_value(message).ok(),
            "notifications/cancelled" => {
                let id = from_value(message["params"]["requestId"].clone()).ok()?;
                // A request of the server's is answered all the same, which frees its place.
                if !self.server_requests.lock().contains(&id) {
                    return from_value(message).ok();
                }
            }
            _ => {}
        }
        None
    }

    fn progress(&self, report: &Value) -> Option<()> {
        let exchange = self.listeners.lock().get(&key(&report["progressToken"]))?.upgrade()?;
        let mut progress = Progress::new(report["progress"].as_f64()?, report["total"].as_f64());
        let message = report["message"].as_str();
        progress.message = message.filter(|it| it.len() <= MAX_QUEUED_TEXT_BYTES).map(Into::into);
        // A client that lags misses a report, and holds up no other call.
        exchange.progress.as_ref()?.try_send(progress).ok()
    }

    /// We declare no capability, so rmcp needs no parameters to answer or refuse a request.
    fn server_request(&self, method: &str, id: &Value) -> Option<ServerJsonRpcMessage> {
        let mut unanswered = self.server_requests.lock();
        if unanswered.len() >= MAX_SERVER_REQUESTS
            || key(id).len().max(method.len()) > MAX_QUEUED_TEXT_BYTES
        {
            return None;
        }
        let request = match method {
            "ping" | "roots/list" => from_value(json!({"method": method})).ok()?,
            _ => ServerRequest::CustomRequest(CustomRequest::new(method, None)),
        };
        let id: RequestId = from_value(id.clone()).ok()?;
        unanswered.insert(id.clone()).then(|| JsonRpcMessage::request(request, id))
    }

    fn expect_answer(&self, message: &ClientJsonRpcMessage) {
        let (JsonRpcMessage::Request(request), Some(exchange)) = (message, Exchange::of(message))
        else {
            return;
        };
        let mut requests = self.requests.lock();
        requests.retain(|_, (_, exchange)| exchange.strong_count() > 0);
        requests.insert(key(&json!(request.id)), (request.id.clone(), Arc::downgrade(exchange)));
        if let Some(token) = request.request.get_meta().get_progress_token() {
            let mut listeners = self.listeners.lock();
            listeners.retain(|_, exchange| exchange.strong_count() > 0);
            listeners.insert(key(&json!(token)), Arc::downgrade(exchange));
        }
    }
}

/// Of a listing, the tools for whose calls rmcp must copy an argument into an `Mcp-Param-` header.
fn tools_with_headers(result: &Value) -> Option<ServerResult> {
    let tools = result["tools"].as_array()?.iter().filter_map(|tool| {
        let schema = &tool["inputSchema"];
        let name = tool["name"].as_str().filter(|_| schema.to_string().contains("x-mcp-header"))?;
        Some(Tool::new(name.to_owned(), "", schema.as_object()?.clone()))
    });
    Some(ServerResult::ListToolsResult(ListToolsResult::with_all_items(tools.collect())))
}

/// A transport that tells a [`Router`] what is sent, and of its own end.
pub(crate) struct Tracked<T> {
    pub(crate) inner: T,
    pub(crate) router: Arc<Router>,
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Tracked<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.router.expect_answer(&message);
        let answered = match &message {
            JsonRpcMessage::Response(response) => Some(response.id.clone()),
            JsonRpcMessage::Error(error) => error.id.clone(),
            _ => None,
        };
        let (sending, router) = (self.inner.send(message), Arc::clone(&self.router));
        async move {
            let outcome = sending.await;
            if let Some(id) = answered {
                router.server_requests.lock().remove(&id);
            }
            outcome
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        let message = self.inner.receive().await;
        if message.is_none() {
            self.router.alerts.report_loss(Failure::Disconnected);
        }
        message
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.inner.close().await
    }
}
