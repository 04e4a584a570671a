//! What the scenarios share: an adapter with custom tools, and rmcp's client on each transport.

use std::sync::{Arc, LazyLock};

use band_mcp_local_server::{
    Endpoint, LocalServer,
    engine::{Context, EmbeddedResolver, Engine, InRoom, Reply, RoomId, Tool, ToolError},
};
use futures::{StreamExt, sink, stream::BoxStream};
use reqwest::{RequestBuilder, Url};
use rmcp::{
    RoleClient, ServiceExt,
    model::{CallToolRequestParams, ClientJsonRpcMessage, ProtocolVersion},
    service::{ClientLifecycleMode, RunningService, serve_client_with_lifecycle},
    transport::{
        StreamableHttpClientTransport,
        streamable_http_client::StreamableHttpClientTransportConfig as Config,
    },
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use sse_stream::SseStream;
use tokio::sync::Semaphore;
use validator::Validate;

/// It keeps no connection, so tests on different runtimes can share it.
pub(crate) static HTTP: LazyLock<reqwest::Client> = LazyLock::new(|| {
    reqwest::Client::builder().no_proxy().pool_max_idle_per_host(0).build().unwrap()
});

/// An adapter that has every room but `gone`. Its tool `hold` runs until the test lets it go.
pub(crate) struct Adapter {
    pub(crate) engine: Engine,
    gates: Arc<Gates>,
}

struct Gates {
    started: Semaphore,
    released: Semaphore,
}

#[derive(Deserialize, JsonSchema, Validate)]
struct Nothing {}

type Outcome = Result<Reply, ToolError>;

async fn topic(_: Nothing, cx: Context<(String, Arc<Gates>), InRoom>) -> Outcome {
    Ok(Reply::text(&cx.state().0))
}

async fn whereabouts(_: Nothing, cx: Context<Arc<Gates>>) -> Outcome {
    Ok(Reply::text(cx.room().map_or("nowhere", RoomId::as_str)))
}

async fn hold(_: Nothing, cx: Context<Arc<Gates>>) -> Outcome {
    cx.state().started.add_permits(1);
    cx.uninterrupted(cx.state().released.acquire()).await?.forget();
    Ok(Reply::text("released"))
}

async fn wait(_: Nothing, cx: Context<Arc<Gates>>) -> Outcome {
    cx.state().started.add_permits(1);
    cx.waiting(cx.closing()).await;
    Ok(Reply::text("closing"))
}

impl Adapter {
    pub(crate) fn new() -> Self {
        let gates = Arc::new(Gates { started: Semaphore::new(0), released: Semaphore::new(0) });
        let shared = Arc::clone(&gates);
        let rooms = EmbeddedResolver::new(move |room| {
            (room.as_str() != "gone").then(|| (format!("all about {room}"), Arc::clone(&shared)))
        });
        let roomless = [
            Tool::reads("whereabouts", whereabouts),
            Tool::writes("hold", hold),
            Tool::reads("wait", wait),
        ];
        let builder = Engine::builder("band", rooms).tool(Tool::reads("topic", topic));
        Self { engine: builder.tools_with(roomless, |(_, gates)| gates).build().unwrap(), gates }
    }

    pub(crate) async fn serve(&self) -> LocalServer {
        LocalServer::start(&self.engine).await.unwrap()
    }

    /// Calls `hold` or `wait` in the room `deck`. Once the tool runs, returns its future answer.
    pub(crate) async fn begin(
        &self,
        transport: Transport,
        endpoint: &Endpoint,
        tool: &'static str,
    ) -> tokio::task::JoinHandle<Result<String, String>> {
        let client = Client::connect(transport, endpoint).await;
        let call = tokio::spawn(async move { client.call(tool, "deck").await });
        self.gates.started.acquire().await.unwrap().forget();
        call
    }

    pub(crate) fn release(&self) {
        self.gates.released.add_permits(1);
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Transport {
    /// Streamable HTTP in protocol 2026-07-28.
    Discover,
    /// Streamable HTTP with a handshake.
    Initialize,
    LegacySse,
}

pub(crate) const TRANSPORTS: [Transport; 3] =
    [Transport::Discover, Transport::Initialize, Transport::LegacySse];

pub(crate) struct Client(RunningService<RoleClient, ()>);

impl Client {
    pub(crate) async fn connect(transport: Transport, endpoint: &Endpoint) -> Self {
        let lifecycle = match transport {
            Transport::LegacySse => return Self::over_legacy_sse(endpoint).await,
            Transport::Initialize => ClientLifecycleMode::Initialize,
            Transport::Discover => ClientLifecycleMode::Discover {
                preferred_versions: vec![ProtocolVersion::V_2026_07_28],
            },
        };
        let mut config = Config::with_uri(endpoint.url());
        config.auth_header = endpoint.token().map(Into::into);
        let transport = StreamableHttpClientTransport::with_client(HTTP.clone(), config);
        Self(serve_client_with_lifecycle((), transport, lifecycle).await.unwrap())
    }

    /// rmcp has dropped this transport, so it gets the two halves of one.
    async fn over_legacy_sse(endpoint: &Endpoint) -> Self {
        let EventStream { messages_url, data } = EventStream::open(endpoint).await;
        let token = endpoint.token().map(str::to_owned);
        let outgoing = sink::unfold((), move |(), message: ClientJsonRpcMessage| {
            let post = authorized(HTTP.post(messages_url.clone()), token.as_deref()).json(&message);
            async move { post.send().await?.error_for_status().map(drop) }
        });
        let incoming = data.map(|data| serde_json::from_str(&data).unwrap());
        Self(().serve((Box::pin(outgoing), incoming)).await.unwrap())
    }

    /// Each tool's name and schema.
    pub(crate) async fn schemas(&self) -> Vec<(String, Value)> {
        let tools = self.0.list_all_tools().await.unwrap().into_iter();
        tools.map(|tool| (tool.name.into(), json!(tool.input_schema))).collect()
    }

    /// The blocks of the result, a line each; as `Err` if it is marked as a failure.
    pub(crate) async fn call(&self, tool: &'static str, chat_id: &str) -> Result<String, String> {
        let mut call = CallToolRequestParams::new(tool);
        call.arguments = json!({"chat_id": chat_id}).as_object().cloned();
        let result = self.0.call_tool(call).await.unwrap();
        let blocks = result.content.iter().map(|block| block.as_text().unwrap().text.as_str());
        let text = blocks.collect::<Vec<_>>().join("\n");
        if result.is_error == Some(true) { Err(text) } else { Ok(text) }
    }
}

/// An open legacy stream. `data` panics if the stream breaks off rather than ends.
pub(crate) struct EventStream {
    pub(crate) messages_url: Url,
    pub(crate) data: BoxStream<'static, String>,
}

impl EventStream {
    pub(crate) async fn open(endpoint: &Endpoint) -> Self {
        let response = authorized(HTTP.get(endpoint.sse_url()), endpoint.token()).send().await;
        let response = response.unwrap().error_for_status().unwrap();
        let url = response.url().clone();
        let events = SseStream::from_bytes_stream(response.bytes_stream());
        let mut data = events.filter_map(async |event| event.unwrap().data).boxed();
        Self { messages_url: url.join(&data.next().await.unwrap()).unwrap(), data }
    }
}

pub(crate) fn authorized(request: RequestBuilder, token: Option<&str>) -> RequestBuilder {
    token.into_iter().fold(request, RequestBuilder::bearer_auth)
}

pub(crate) fn ping(url: &str, token: Option<&str>) -> RequestBuilder {
    authorized(HTTP.post(url), token).json(&json!({"jsonrpc": "2.0", "id": 1, "method": "ping"}))
}

pub(crate) async fn status(request: RequestBuilder) -> u16 {
    request.send().await.unwrap().status().as_u16()
}

pub(crate) fn room(id: &str) -> RoomId {
    id.parse().unwrap()
}

pub(crate) fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}
