//! A scripted MCP server on HTTP that can be stopped, and started again on its port.

use std::{convert::Infallible, future::pending, io, net::SocketAddr, sync::Arc};

use axum::body::Body;
use band_mcp_mount::{HttpUpstream, Upstream};
use futures::{Stream, StreamExt, stream};
use http::{HeaderMap, Response};
use http_body_util::BodyExt;
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpSocket, TcpStream},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::support::{discovered, error, initialized, result, text, tool};

#[derive(Clone)]
pub(crate) struct Request {
    /// The JSON-RPC method of a POST, or else the HTTP method.
    pub(crate) method: String,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Value,
}

impl Request {
    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub(crate) fn answer(&self, with: Value) -> Answer {
        Answer::json(200, &result(&self.body, with))
    }
}

pub(crate) enum Answer {
    Http(Response<Body>),
    HangUp,
    Silence,
}

impl Answer {
    pub(crate) fn raw(status: u16, content_type: &str, body: impl Into<Body>) -> Self {
        let response = Response::builder().status(status).header("content-type", content_type);
        Self::Http(response.body(body.into()).unwrap())
    }

    pub(crate) fn status(status: u16) -> Self {
        Self::raw(status, "text/plain", "")
    }

    pub(crate) fn json(status: u16, body: &Value) -> Self {
        Self::raw(status, "application/json", body.to_string())
    }

    pub(crate) fn events(messages: Vec<Value>) -> Self {
        Self::stream(stream::iter(messages))
    }

    pub(crate) fn stream(messages: impl Stream<Item = Value> + Send + 'static) -> Self {
        let events = messages.map(|message| Ok::<_, Infallible>(format!("data: {message}\n\n")));
        Self::raw(200, "text/event-stream", Body::from_stream(events))
    }

    pub(crate) fn with_header(mut self, name: &'static str, value: &str) -> Self {
        if let Self::Http(response) = &mut self {
            response.headers_mut().insert(name, value.parse().unwrap());
        }
        self
    }
}

pub(crate) type Reaction = fn(&Request) -> Answer;
type Script = Arc<dyn Fn(&Request) -> Answer + Send + Sync>;

#[derive(Default)]
struct State {
    /// The newest script for a method wins.
    scripts: Vec<(&'static str, Script)>,
    requests: Vec<Request>,
}

pub(crate) struct Stub {
    state: Arc<Mutex<State>>,
    /// Bound and never listening, so that the port stays ours while the stub is stopped.
    reservation: TcpSocket,
    running: CancellationToken,
    accepting: CancellationToken,
    acceptor: TaskTracker,
    connections: TaskTracker,
}

impl Stub {
    /// Protocol 2026-07-28 with one tool, `echo`. It hangs up on all but three methods.
    pub(crate) fn modern() -> Self {
        let stub = Self::with_echo();
        stub.on("server/discover", |request| request.answer(discovered()));
        stub
    }

    /// Protocol 2025-06-18 with a session, and one tool, `echo`.
    pub(crate) fn older() -> Self {
        let stub = Self::with_echo();
        stub.on("server/discover", |request| Answer::json(200, &error(&request.body, -32601, "?")));
        stub.on("initialize", |request| {
            request.answer(initialized("2025-06-18")).with_header("mcp-session-id", "first")
        });
        stub.on("notifications/initialized", |_| Answer::status(202));
        stub.on("notifications/cancelled", |_| Answer::status(202));
        stub.on("GET", |_| Answer::status(405));
        stub.on("DELETE", |_| Answer::status(200));
        stub
    }

    fn with_echo() -> Self {
        let (state, running, accepting, acceptor, connections) = Default::default();
        let reservation = shared_socket(([127, 0, 0, 1], 0).into());
        let mut stub = Self { state, reservation, running, accepting, acceptor, connections };
        stub.lists(vec![tool("echo")]);
        stub.on("tools/call", |request| {
            request.answer(text(request.body["params"]["arguments"].to_string()))
        });
        stub.start();
        stub
    }

    pub(crate) fn on(
        &self,
        method: &'static str,
        script: impl Fn(&Request) -> Answer + Send + Sync + 'static,
    ) {
        self.state.lock().scripts.push((method, Arc::new(script)));
    }

    pub(crate) fn lists(&self, tools: Vec<Value>) {
        self.on("tools/list", move |request| request.answer(json!({"tools": tools})));
    }

    pub(crate) fn address(&self) -> SocketAddr {
        self.reservation.local_addr().unwrap()
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}/mcp", self.address())
    }

    pub(crate) fn upstream(&self) -> HttpUpstream {
        Upstream::http("up", &self.url())
    }

    pub(crate) fn requests(&self) -> Vec<Request> {
        self.state.lock().requests.clone()
    }

    pub(crate) fn seen(&self, method: &str) -> Vec<Request> {
        self.requests().into_iter().filter(|request| request.method == method).collect()
    }

    pub(crate) fn start(&mut self) {
        let listener = shared_socket(self.address()).listen(1024).unwrap();
        self.running = CancellationToken::new();
        self.accepting = self.running.child_token();
        let (state, running) = (Arc::clone(&self.state), self.running.clone());
        let connections = self.connections.clone();
        self.acceptor.spawn(self.accepting.clone().run_until_cancelled_owned(async move {
            while let Ok((socket, _)) = listener.accept().await {
                connections.spawn(serve_connection(socket, Arc::clone(&state), running.clone()));
            }
        }));
    }

    /// Refuses new connections, and goes on serving those that it has.
    pub(crate) async fn stop_accepting(&self) {
        self.accepting.cancel();
        self.acceptor.close();
        self.acceptor.wait().await;
    }

    /// Ends every connection too, and returns once the client has noticed.
    pub(crate) async fn stop(&self) {
        self.running.cancel();
        self.stop_accepting().await;
        self.connections.close();
        self.connections.wait().await;
    }
}

async fn serve_connection(
    mut socket: TcpStream,
    state: Arc<Mutex<State>>,
    running: CancellationToken,
) {
    let service = service_fn(move |request| serve(Arc::clone(&state), request));
    let connection = http1::Builder::new().serve_connection(TokioIo::new(&mut socket), service);
    if running.run_until_cancelled(connection).await.is_none() {
        let _ = socket.shutdown().await;
        let _ = socket.read_to_end(&mut Vec::new()).await;
    }
}

impl Drop for Stub {
    fn drop(&mut self) {
        self.running.cancel();
    }
}

fn shared_socket(address: SocketAddr) -> TcpSocket {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_reuseaddr(true).unwrap();
    #[cfg(target_vendor = "apple")]
    socket.set_reuseport(true).unwrap();
    socket.bind(address).unwrap();
    socket
}

async fn serve(
    state: Arc<Mutex<State>>,
    request: http::Request<Incoming>,
) -> io::Result<Response<Body>> {
    let (head, body) = request.into_parts();
    let body = body.collect().await.map_err(io::Error::other)?.to_bytes();
    let body: Value = serde_json::from_slice(&body).unwrap_or_default();
    let method = body["method"].as_str().unwrap_or(head.method.as_str()).to_owned();
    let request = Request { method, headers: head.headers, body };
    let script = {
        let mut state = state.lock();
        state.requests.push(request.clone());
        state.scripts.iter().rfind(|(method, _)| *method == request.method).cloned()
    };
    match script.map_or(Answer::HangUp, |(_, script)| script(&request)) {
        Answer::Http(response) => Ok(response),
        Answer::HangUp => Err(io::ErrorKind::ConnectionAborted.into()),
        Answer::Silence => pending().await,
    }
}
