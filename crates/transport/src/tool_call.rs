//! A `tools/call` that rmcp has checked, on its way through the engine.

use std::sync::Arc;

use band_mcp_engine::{Call, Effect, Engine, Progress, ToolError};
use http::request::Parts;
use parking_lot::Mutex;
use rmcp::{
    RoleServer,
    model::{
        CallToolRequestParams, CallToolResult, ProgressNotificationParam, ProgressToken,
        ProtocolVersion,
    },
    service::RequestContext,
};
use tokio_util::sync::CancellationToken;

use crate::{
    convert::to_result,
    gemini,
    inbound::{Inbound, OUT_OF_MEMORY},
    lifetime::Lifetime,
};

pub(crate) struct ToolCall {
    call: Call,
    engine: Engine,
    lifetime: Lifetime,
    progress_token: Option<ProgressToken>,
    is_read: bool,
    version: ProtocolVersion,
    is_from_gemini: bool,
    inbound: Option<Arc<Inbound>>,
}

/// Where the handler leaves a call that came by streamable HTTP, which then runs it itself.
///
/// rmcp starts a service for each such request, whose channels take 60 KiB until it has answered. A call can
/// wait for a minute, and thousands can wait at once.
#[derive(Clone, Default)]
pub(crate) struct Handover(Arc<Mutex<Option<Box<ToolCall>>>>);

impl ToolCall {
    pub(crate) fn new(
        engine: &Engine,
        lifetime: &Lifetime,
        request: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Self {
        let http = context.extensions.get::<Parts>();
        // A legacy message carries it itself.
        let inbound: Option<Arc<Inbound>> =
            http.map_or(context.extensions.get(), |parts| parts.extensions.get()).cloned();
        let mut meta = context.meta.0.0.clone();
        if let Some(inbound) = &inbound {
            inbound.add_trace(&mut meta);
        }
        let client = context.peer.peer_info();
        let is_from_gemini = http.is_some_and(|parts| gemini::is_labelled(&parts.headers))
            || client.is_some_and(|client| client.client_info.name == gemini::CLIENT_NAME);
        Self {
            is_read: engine.tool(&request.name).is_some_and(|tool| tool.effect == Effect::Reads),
            call: Call::new(&*request.name, request.arguments).with_meta(meta),
            engine: engine.clone(),
            lifetime: lifetime.clone(),
            progress_token: context.meta.get_progress_token(),
            version: context.protocol_version().unwrap_or_default(),
            is_from_gemini,
            inbound,
        }
    }

    pub(crate) fn wants_progress(&self) -> bool {
        self.progress_token.is_some()
    }

    /// Has its progress go to `notify`, if its client has asked for that.
    pub(crate) fn on_progress<F: Future<Output = ()> + Send + 'static>(
        mut self,
        notify: impl Fn(ProgressNotificationParam) -> F + Send + Sync + 'static,
    ) -> Self {
        if let Some(token) = self.progress_token.take() {
            self.call = self.call.on_progress(move |Progress { done, total, message, .. }| {
                let mut progress = ProgressNotificationParam::new(token.clone(), done);
                (progress.total, progress.message) = (total, message);
                notify(progress)
            });
        }
        self
    }

    /// The call has reached the engine when this returns, so that no later one can overtake it.
    pub(crate) fn start(
        self,
        cancel: CancellationToken,
    ) -> impl Future<Output = CallToolResult> + Send + 'static {
        let Self { call, engine, lifetime, is_read, version, is_from_gemini, inbound, .. } = self;
        let running = lifetime.tasks.token();
        let call = call.cancel_on(cancel.cancelled_owned());
        let answer = engine.call(call.close_on(lifetime.closing.cancelled_owned(), lifetime.grace));
        async move {
            let _running = running;
            let mut reply = answer.await;
            // Only a read can be repeated, so the answer to a write is kept whatever its size.
            if inbound.is_some_and(|inbound| !inbound.keeps(&reply, is_read)) {
                reply = ToolError::new(OUT_OF_MEMORY).into();
            }
            let mut result = to_result(reply, &version);
            if is_from_gemini {
                gemini::add_structured_content(&mut result);
            }
            result
        }
    }
}

impl Handover {
    pub(crate) fn leave(&self, call: ToolCall) {
        *self.0.lock() = Some(call.into());
    }

    pub(crate) fn take(&self) -> Option<Box<ToolCall>> {
        self.0.lock().take()
    }
}
