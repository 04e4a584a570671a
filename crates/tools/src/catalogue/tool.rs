//! What every tool shares: its types, its caller, and Band's answer as a reply.

use band_mcp_engine::{AnyRoom, Context, Reply, ToolError};

use crate::{band::Room, body::Body, call_context::CallContext, caller::Caller, scope::Scope};

pub(crate) type Tool = band_mcp_engine::Tool<Room>;
pub(crate) type Cx<B = AnyRoom> = Context<Room, B>;
pub(crate) type Outcome<T = Reply> = Result<T, ToolError>;

impl Caller {
    /// Acts within the deadline, the cancellation and the order of a tool call.
    pub(crate) fn of_call<B>(cx: &Cx<B>, scope: Scope) -> Outcome<Self> {
        let mut caller = cx.state().acting_as(scope)?;
        caller.context = CallContext::of_tool(cx.without_state());
        Ok(caller)
    }

    pub(crate) fn agent<B>(cx: &Cx<B>) -> Outcome<Self> {
        Self::of_call(cx, Scope::Agent)
    }

    pub(crate) fn human<B>(cx: &Cx<B>) -> Outcome<Self> {
        Self::of_call(cx, Scope::Human)
    }
}

impl Body {
    pub(crate) fn reply(self) -> Outcome {
        Reply::json(&self.0)
    }

    pub(crate) fn reply_with_data(self) -> Outcome {
        Reply::json(&self.data())
    }
}
