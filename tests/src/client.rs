use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use band_mcp_sandbox::Room;
use parking_lot::Mutex;
use rmcp::{
    ClientHandler, RoleClient,
    model::{
        CallToolRequest, CallToolRequestParams, ClientConfig, ClientRequest,
        ProgressNotificationParam, ProtocolVersion,
    },
    service::{
        ClientLifecycleMode, NotificationContext, PeerRequestOptions, RequestHandle,
        RunningService, serve_client_with_lifecycle,
    },
    transport::{
        IntoTransport, StreamableHttpClientTransport,
        streamable_http_client::StreamableHttpClientTransportConfig,
    },
};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    time::timeout,
};

use crate::{Answer, PATIENCE};

/// rmcp's client. Clones share one connection.
#[derive(Debug, Clone)]
pub struct Client {
    service: Arc<RunningService<RoleClient, Memory>>,
    room: Option<String>,
}

impl Client {
    /// The protocol version that most clients speak.
    pub const VERSION: &str = "2025-11-25";

    /// Connects to a server's output and input, as on stdio.
    pub async fn over_pipes(
        output: impl AsyncRead + Send + Unpin + 'static,
        input: impl AsyncWrite + Send + Unpin + 'static,
        version: &str,
    ) -> Self {
        Self::connect((output, input), version).await
    }

    /// Connects over streamable HTTP.
    pub async fn over_http(url: &str, token: Option<&str>) -> Self {
        let mut config = StreamableHttpClientTransportConfig::with_uri(url);
        config.auth_header = token.map(Into::into);
        let transport = StreamableHttpClientTransport::with_client(http(), config);
        Self::connect(transport, Self::VERSION).await
    }

    async fn connect<E: std::error::Error + Send + Sync + 'static, A>(
        transport: impl IntoTransport<RoleClient, E, A>,
        version: &str,
    ) -> Self {
        let version: ProtocolVersion = serde_json::from_value(json!(version)).unwrap();
        let lifecycle = if version == ProtocolVersion::V_2026_07_28 {
            ClientLifecycleMode::Discover { preferred_versions: vec![version.clone()] }
        } else {
            ClientLifecycleMode::Initialize
        };
        let memory = Memory { version, called: Mutex::default(), progress: Mutex::default() };
        let service = timeout(PATIENCE, serve_client_with_lifecycle(memory, transport, lifecycle));
        Self { service: Arc::new(service.await.unwrap().unwrap()), room: None }
    }

    /// The same connection, adding this room's `chat_id` to every call.
    #[must_use]
    pub fn in_room(&self, room: &Room) -> Self {
        Self { room: Some(room.id().into()), ..self.clone() }
    }

    /// What the server said of itself: `protocolVersion`, `serverInfo` and `instructions`.
    pub fn server(&self) -> Value {
        json!(self.service.peer_info())
    }

    /// The listed tools, by name.
    pub async fn tools(&self) -> BTreeMap<String, Value> {
        let tools = timeout(PATIENCE, self.service.list_all_tools()).await.unwrap().unwrap();
        tools.iter().map(|tool| (tool.name.to_string(), json!(tool))).collect()
    }

    /// Calls a tool. `null` sends no `arguments` at all.
    pub async fn call(&self, tool: &str, arguments: Value) -> Answer {
        self.begin(tool, arguments).await.answer().await
    }

    /// Calls a tool that must succeed and return JSON.
    pub async fn ok(&self, tool: &str, arguments: Value) -> Value {
        self.call(tool, arguments).await.json()
    }

    /// Sends a call without waiting for its answer. Over pipes, calls arrive in this order.
    pub async fn begin(&self, tool: &str, mut arguments: Value) -> Pending {
        if let Some(room) = &self.room {
            arguments["chat_id"] = json!(room);
        }
        self.service.service().called.lock().insert(tool.into());
        let mut call = CallToolRequestParams::new(tool.to_owned());
        call.arguments = serde_json::from_value(arguments).unwrap();
        let request = ClientRequest::CallToolRequest(CallToolRequest::new(call));
        let options = PeerRequestOptions::no_options();
        Pending(self.service.send_cancellable_request(request, options).await.unwrap())
    }

    /// Returns once the server has read all that was sent before, cancellations too. Over pipes only.
    pub async fn catch_up(&self) {
        timeout(PATIENCE, self.service.list_prompts(None)).await.unwrap().unwrap();
    }

    /// The names of the tools that were called on this connection.
    pub fn called(&self) -> BTreeSet<String> {
        self.service.service().called.lock().clone()
    }

    /// The `progress` and `total` of every notification so far.
    pub fn progress(&self) -> Vec<(f64, Option<f64>)> {
        self.service.service().progress.lock().clone()
    }
}

/// A call that was sent.
#[derive(Debug)]
#[must_use]
pub struct Pending(RequestHandle<RoleClient>);

impl Pending {
    /// Waits for its answer.
    pub async fn answer(self) -> Answer {
        let result = timeout(PATIENCE, self.0.await_response()).await;
        Answer(json!(result.unwrap().unwrap()))
    }

    /// Sends `notifications/cancelled`.
    pub async fn cancel(self) {
        self.0.cancel(None).await.unwrap();
    }
}

/// A client for plain HTTP on loopback.
pub fn http() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

#[derive(Debug)]
struct Memory {
    version: ProtocolVersion,
    called: Mutex<BTreeSet<String>>,
    progress: Mutex<Vec<(f64, Option<f64>)>>,
}

impl ClientHandler for Memory {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::default().with_protocol_version(self.version.clone())
    }

    async fn on_progress(
        &self,
        told: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        self.progress.lock().push((told.progress, told.total));
    }
}
