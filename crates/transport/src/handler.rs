//! Converting between rmcp's requests and results and the engine's.

use std::{pin::pin, sync::Arc, time::Duration};

use band_mcp_engine::{Call, Content, Effect, Engine, Progress, Reply, ToolInfo};
use futures::StreamExt;
use rmcp::{
    RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, CustomRequest,
        CustomResult, ErrorCode, ErrorData, GetPromptRequestParams, GetPromptResponse,
        Implementation, ListToolsResult, PaginatedRequestParams, ProgressNotificationParam,
        ReadResourceRequestParams, ReadResourceResponse, ServerCapabilities, ServerConfig,
        SubscriptionFilter, Tool, ToolAnnotations,
    },
    service::{RequestContext, SubscriptionContext},
};
use serde::Deserialize;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

/// Answers MCP requests from an engine. rmcp clones it for every HTTP request.
#[derive(Clone)]
pub(crate) struct Handler {
    pub(crate) engine: Engine,
    pub(crate) lifetime: Lifetime,
    instructions: Option<Arc<str>>,
}

/// The shutdown signal, the tasks and the limit on streams that the handlers of one server share.
#[derive(Clone)]
pub(crate) struct Lifetime {
    pub(crate) closing: CancellationToken,
    pub(crate) grace: Duration,
    pub(crate) tasks: TaskTracker,
    streams: Arc<Semaphore>,
}

pub(crate) const MAX_STREAMS: usize = 512;
pub(crate) const TOO_MANY_STREAMS: &str =
    "The server is at its limit of 512 open event streams. Close one, or try again later.";

impl Lifetime {
    pub(crate) fn new(grace: Duration) -> Self {
        let streams = Arc::new(Semaphore::new(MAX_STREAMS));
        Self { closing: CancellationToken::new(), grace, tasks: TaskTracker::new(), streams }
    }

    /// A lifetime that ends with this one, or earlier.
    pub(crate) fn child(&self) -> Self {
        Self { closing: self.closing.child_token(), ..self.clone() }
    }

    pub(crate) fn open_stream(&self) -> Option<OwnedSemaphorePermit> {
        Arc::clone(&self.streams).try_acquire_owned().ok()
    }
}

/// Tags an HTTP request whose client cannot read an event stream, and so gets no progress.
#[derive(Clone, Copy)]
pub(crate) struct JsonOnly;

/// Holds back a session's next message until the call that carries this has reached the engine.
/// Without it calls could overtake each other, since rmcp runs each in a task of its own.
#[derive(Clone)]
pub(crate) struct ArrivalGuard {
    pub(crate) _gate: Arc<OwnedSemaphorePermit>,
}

impl Handler {
    pub(crate) fn new(engine: Engine, lifetime: Lifetime) -> Self {
        Self { instructions: engine.instructions().map(Into::into), engine, lifetime }
    }
}

type Page = Option<PaginatedRequestParams>;
type Context = RequestContext<RoleServer>;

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
        let mut info = ServerConfig::new(capabilities)
            .with_server_info(Implementation::new(self.engine.name(), self.engine.version()));
        info.instructions = self.instructions.as_deref().map(Into::into);
        info
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        self.engine.tool(name).as_deref().map(to_tool)
    }

    async fn list_tools(&self, _: Page, _: Context) -> Result<ListToolsResult, ErrorData> {
        self.lifetime.closing.run_until_cancelled(self.engine.settled()).await;
        let tools = self.engine.tools().iter().map(|tool| to_tool(tool)).collect();
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        mut context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let Lifetime { closing, grace, tasks, .. } = &self.lifetime;
        let _running = tasks.token();
        let mut call = Call::new(request.name, request.arguments)
            .cancel_on(context.ct.cancelled_owned())
            .close_on(closing.clone().cancelled_owned(), *grace);
        let http = context.extensions.get::<::http::request::Parts>();
        if let Some(token) = context.meta.get_progress_token()
            && http.is_none_or(|parts| parts.extensions.get::<JsonOnly>().is_none())
        {
            let peer = context.peer;
            call = call.on_progress(move |Progress { done, total, message, .. }| {
                let mut progress = ProgressNotificationParam::new(token.clone(), done);
                (progress.total, progress.message) = (total, message);
                let peer = peer.clone();
                // A client that has left is noticed through the cancellation.
                async move { drop(peer.notify_progress(progress).await) }
            });
        }
        let answer = self.engine.call(call);
        context.extensions.remove::<ArrivalGuard>();
        Ok(to_result(answer.await).into())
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
        let Some(_stream) = self.lifetime.open_stream() else {
            return Err(ErrorData::internal_error(TOO_MANY_STREAMS, None));
        };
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

fn to_tool(tool: &ToolInfo) -> Tool {
    let reads = tool.effect == Effect::Reads;
    let mut annotations = ToolAnnotations::new().read_only(reads);
    if !reads {
        annotations.destructive_hint = Some(tool.effect != Effect::Writes);
        annotations.idempotent_hint = tool.idempotent.then_some(true);
    }
    let mut listed =
        Tool::new(tool.name.to_string(), tool.description.clone(), Arc::clone(&tool.input_schema));
    listed.title.clone_from(&tool.title);
    listed.with_annotations(annotations)
}

fn to_result(reply: Reply) -> CallToolResult {
    let block = |content| match content {
        Content::Text(text) => ContentBlock::text(text),
        Content::Image { data, mime_type } => ContentBlock::image(data, mime_type),
        Content::Other(block) => ContentBlock::deserialize(&block)
            .unwrap_or_else(|_| ContentBlock::text(block.to_string())),
        _ => ContentBlock::text("This block has no form in MCP."),
    };
    let mut result = CallToolResult::success(reply.content.into_iter().map(block).collect());
    result.is_error = Some(reply.is_error);
    result.structured_content = reply.structured;
    result
}
