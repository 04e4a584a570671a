//! What is recorded of every call: its activity, its metrics and its log line.

use std::{fmt, sync::Arc};

use tokio::time::Instant;

use crate::{
    Engine, JsonObject, Reply, RoomId, Tenant, ToolError,
    activity::{CallInfo, ID_PREFIX},
    backlog::Admission,
    engine::Shared,
    registry::Registration,
    trace,
};

/// How a call ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outcome {
    Ok,
    /// The tool ran and reported a failure.
    Failed,
    /// The tool never ran.
    Refused,
    Panicked,
    TimedOut,
    Cancelled,
    CutOff,
}

impl Outcome {
    fn label(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Failed => "error",
            Self::Refused => "refused",
            Self::Panicked => "panic",
            Self::TimedOut => "timeout",
            Self::Cancelled => "cancelled",
            Self::CutOff => "shutdown",
        }
    }
}

/// One call, from its arrival. Dropped without [`close`](Self::close), it counts as cancelled, so that
/// every `Block::Use` gets its `Block::Result`.
pub(crate) struct Record {
    shared: Arc<Shared>,
    tool: Option<Arc<Registration>>,
    tenant: Option<Tenant>,
    id: CallId,
    trace_id: Option<String>,
    arrived: Instant,
    announced: Option<CallInfo>,
    closed: bool,
    /// The refusal, if the backlog was at its limit when the call arrived.
    pub(crate) admission: Result<Admission, ToolError>,
}

impl Record {
    pub(crate) fn open(
        Engine { shared, tenant, .. }: &Engine,
        tool: Option<Arc<Registration>>,
        arrived: Instant,
        bytes: usize,
        meta: &JsonObject,
    ) -> Self {
        metrics::gauge!("band_mcp_calls_in_flight").increment(1);
        Self {
            shared: Arc::clone(shared),
            tool,
            tenant: tenant.clone(),
            trace_id: trace::id(meta).map(Into::into),
            id: CallId(fastrand::u64(..), fastrand::u32(..)),
            arrived,
            announced: None,
            closed: false,
            admission: shared.backlog.admit(tenant.as_ref(), bytes),
        }
    }

    /// Tells listeners of the call, before it runs.
    pub(crate) fn announce(&mut self, called: &str, room: Option<&RoomId>, input: &JsonObject) {
        let publisher = &self.shared.activity;
        if !publisher.has_listeners() {
            return;
        }
        let tool = self.tool.as_deref();
        let posts = tool.is_some_and(|tool| tool.tool.spec.posts);
        let (id, tenant) = (self.id.to_string(), self.tenant.clone());
        let call = CallInfo { id, tenant, room: room.cloned(), posts };
        let server = tool.and_then(|tool| tool.server.as_deref()).unwrap_or(&self.shared.name);
        publisher.publish_use(&call, server, tool.map_or(called, |tool| tool.tool.name()), input);
        self.announced = Some(call);
    }

    pub(crate) fn close(mut self, outcome: Outcome, reply: &Reply, request_id: Option<&str>) {
        self.finish(outcome, reply, request_id);
    }

    fn finish(&mut self, outcome: Outcome, reply: &Reply, request_id: Option<&str>) {
        self.closed = true;
        if let Some(call) = &self.announced {
            self.shared.activity.publish_result(call, reply);
        }
        // Unknown names share one label, or a client could create any number of metrics.
        let tool =
            self.tool.as_ref().map_or_else(|| "(unknown)".into(), |tool| Arc::clone(&tool.name));
        let (outcome, seconds) = (outcome.label(), self.arrived.elapsed().as_secs_f64());
        tracing::info!(
            target: "band_mcp::call",
            parent: &self.shared.span,
            activity_id = %self.id,
            tool = &*tool,
            outcome,
            duration_ms = (seconds * 1e6).round() / 1e3,
            request_id,
            trace_id = self.trace_id,
            tenant = self.tenant.as_ref().map(tracing::field::display),
            "call"
        );
        let labels = [metrics::Label::new("tool", tool), metrics::Label::new("outcome", outcome)];
        metrics::gauge!("band_mcp_calls_in_flight").decrement(1);
        metrics::counter!("band_mcp_calls_total", labels.iter()).increment(1);
        metrics::histogram!("band_mcp_call_duration_seconds", labels.iter()).record(seconds);
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        if !self.closed {
            let reply = ToolError::new("The call was abandoned before it finished.").into();
            self.finish(Outcome::Cancelled, &reply, None);
        }
    }
}

struct CallId(u64, u32);

impl fmt::Display for CallId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{ID_PREFIX}{:016x}{:08x}", self.0, self.1)
    }
}
