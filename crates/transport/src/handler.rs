//! Answering rmcp's requests from an engine.

use std::{
    pin::pin,
    sync::{Arc, OnceLock},
    time::Duration,
};

use band_mcp_engine::Engine;
use futures::StreamExt;
use rmcp::{
    RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, CustomRequest, CustomResult,
        DiscoverResult, ErrorCode, ErrorData, GetPromptRequestParams, GetPromptResponse,
        Implementation, InitializeRequestParams, InitializeResult, ListPromptsResult,
        ListResourceTemplatesResult, ListResourcesResult, ListToolsResult, PaginatedRequestParams,
        ReadResourceRequestParams, ReadResourceResponse, ServerCapabilities, ServerConfig,
        SubscriptionFilter, Tool,
    },
    service::{RequestContext, SubscriptionContext},
};
use tokio::sync::OwnedSemaphorePermit;

use crate::{
    convert::to_tool,
    lifetime::Lifetime,
    tool_call::{Handover, ToolCall},
};

/// How long a handshake waits for the instructions of mounted servers that are still starting.
/// Codex gives a whole start about 2 seconds.
const INSTRUCTIONS_WAIT: Duration = Duration::from_secs(1);

/// Answers MCP requests from an engine. rmcp clones it for every HTTP request.
#[derive(Clone)]
pub(crate) struct Handler {
    pub(crate) engine: Engine,
    pub(crate) lifetime: Lifetime,
    /// Whether the client has a session, over which a notification can reach it unasked.
    pub(crate) has_session: bool,
    /// The instructions that this client got in its handshake. Only a session remembers them.
    told: OnceLock<String>,
}

/// Holds back a session's next message until the call that carries this has reached the engine.
/// Without it calls could overtake each other, since rmcp runs each in a task of its own.
#[derive(Clone)]
pub(crate) struct ArrivalGuard {
    pub(crate) _gate: Arc<OwnedSemaphorePermit>,
}

impl Handler {
    pub(crate) fn new(engine: Engine, lifetime: Lifetime) -> Self {
        Self { engine, lifetime, has_session: false, told: OnceLock::new() }
    }

    async fn instructions(&self) -> Option<String> {
        let settled = tokio::time::timeout(INSTRUCTIONS_WAIT, self.engine.settled());
        self.lifetime.closing.run_until_cancelled(settled).await;
        let instructions = self.engine.instructions();
        self.told.get_or_init(|| instructions.clone().unwrap_or_default());
        instructions
    }

    /// The listing. MCP sends instructions only once, so those of a mounted server that came up after
    /// the handshake go in the description of its first tool.
    fn tools(&self) -> Vec<Tool> {
        let listed = self.engine.tools();
        let mut tools: Vec<_> = listed.iter().map(|tool| to_tool(tool)).collect();
        for server in self.engine.mounts() {
            if let (Some(told), Some(text)) = (self.told.get(), server.instructions)
                && !told.contains(&text)
                && let Some(first) =
                    listed.iter().position(|tool| tool.server.as_deref() == Some(&server.name))
            {
                tools[first].description =
                    Some(format!("{}\n\n{text}", listed[first].description).into());
            }
        }
        tools
    }
}

type Page = Option<PaginatedRequestParams>;
type Context = RequestContext<RoleServer>;

/// Every list comes whole, so no cursor is ours. Some clients ask for the first page with an empty one.
fn check_first(page: Page) -> Result<(), ErrorData> {
    match page.and_then(|page| page.cursor).as_deref() {
        None | Some("") => Ok(()),
        Some(_) => Err(ErrorData::invalid_params(
            "This server made no such cursor. List without one.",
            None,
        )),
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        // Many clients list prompts and resources even if none are offered, and show a refusal as a
        // fault. So both lists are served, empty, and must therefore be declared.
        let mut capabilities = ServerCapabilities::builder()
            .enable_prompts()
            .enable_resources()
            .enable_tools()
            .build();
        if let Some(tools) = &mut capabilities.tools {
            tools.list_changed = Some(!self.engine.mounts().is_empty());
        }
        ServerConfig::new(capabilities)
            .with_server_info(Implementation::new(self.engine.name(), self.engine.version()))
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: Context,
    ) -> Result<InitializeResult, ErrorData> {
        context.peer.set_peer_info(request.clone());
        let mut result = self.negotiate_initialize(&request)?;
        result.instructions = self.instructions().await;
        // The versions that have this handshake have no subscriptions.
        if let Some(tools) = result.capabilities.tools.as_mut().filter(|_| !self.has_session) {
            tools.list_changed = Some(false);
        }
        Ok(result)
    }

    async fn discover(&self, _: Context) -> Result<DiscoverResult, ErrorData> {
        let mut info = self.get_info();
        info.instructions = self.instructions().await;
        let versions = self.supported_protocol_versions().into_owned();
        Ok(DiscoverResult::from_server_info(versions, info))
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        self.engine.tool(name).as_deref().map(to_tool)
    }

    async fn list_tools(&self, page: Page, _: Context) -> Result<ListToolsResult, ErrorData> {
        check_first(page)?;
        self.lifetime.closing.run_until_cancelled(self.engine.settled()).await;
        Ok(ListToolsResult::with_all_items(self.tools()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        mut context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let call = ToolCall::new(&self.engine, &self.lifetime, request, &context);
        let http = context.extensions.get::<::http::request::Parts>();
        if let Some(handover) = http.and_then(|parts| parts.extensions.get::<Handover>()) {
            handover.leave(call);
            return Ok(CallToolResult::success(Vec::new()).into());
        }
        let peer = context.peer;
        let call = call.on_progress(move |progress| {
            let peer = peer.clone();
            // A client that has left is noticed through the cancellation.
            async move { drop(peer.notify_progress(progress).await) }
        });
        let answer = call.start(context.ct);
        context.extensions.remove::<ArrivalGuard>();
        Ok(answer.await.into())
    }

    async fn list_prompts(&self, page: Page, _: Context) -> Result<ListPromptsResult, ErrorData> {
        check_first(page).map(|()| ListPromptsResult::default())
    }

    async fn list_resources(
        &self,
        page: Page,
        _: Context,
    ) -> Result<ListResourcesResult, ErrorData> {
        check_first(page).map(|()| ListResourcesResult::default())
    }

    async fn list_resource_templates(
        &self,
        page: Page,
        _: Context,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        check_first(page).map(|()| ListResourceTemplatesResult::default())
    }

    async fn get_prompt(
        &self,
        _: GetPromptRequestParams,
        _: Context,
    ) -> Result<GetPromptResponse, ErrorData> {
        Err(ErrorData::invalid_params("This server has no prompts.", None))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let asked = serde_json::json!({"uri": request.uri});
        Err(ErrorData::resource_not_found("This server has no resources.", Some(asked)))
    }

    fn accepted_subscription_filter(
        &self,
        wanted: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        // rmcp narrows this to the advertised capabilities.
        Some(wanted.clone())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let mut changes = pin!(self.engine.tool_changes());
        let permit = self.lifetime.streams.open(self.engine.tenant());
        let _permit = permit.map_err(|refusal| ErrorData::internal_error(refusal, None))?;
        loop {
            tokio::select! {
                Some(()) = changes.next() => drop(subscription.sink().notify_tool_list_changed().await),
                () = subscription.cancelled() => return Ok(()),
                () = self.lifetime.closing.cancelled() => return Ok(()),
            }
        }
    }

    /// Replaces rmcp's own error, which repeats the method's name however long that is.
    async fn on_custom_request(
        &self,
        _: CustomRequest,
        _: Context,
    ) -> Result<CustomResult, ErrorData> {
        Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, "Method not found", None))
    }
}
