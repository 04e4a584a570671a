//! What every tool shares: its types, its caller, and Band's answer as a reply.

use band_mcp_engine::{AnyRoom, Context, Reply, ToolError};

use crate::{band::Room, body::Body, caller::Caller, scope::Scope};

pub(crate) type Tool = band_mcp_engine::Tool<Room>;
pub(crate) type Cx<B = AnyRoom> = Context<Room, B>;
pub(crate) type Outcome<T = Reply> = Result<T, ToolError>;

impl Caller {
    pub(crate) fn agent<B>(cx: &Cx<B>) -> Outcome<Self> {
        Ok(cx.state().acting_as(Scope::Agent)?.in_call(cx))
    }

    pub(crate) fn human<B>(cx: &Cx<B>) -> Outcome<Self> {
        Ok(cx.state().acting_as(Scope::Human)?.in_call(cx))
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
