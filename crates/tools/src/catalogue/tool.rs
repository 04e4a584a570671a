//! What every tool shares: its types, its caller, and Band's answer as a reply.

use band_mcp_engine::{AnyRoom, Context, Reply, ToolError};
use tokio::time::Instant;

use crate::{band::Room, body::Body, caller::Caller, scope::Scope};

pub(crate) type Tool = band_mcp_engine::Tool<Room>;
pub(crate) type Cx<B = AnyRoom> = Context<Room, B>;
pub(crate) type Outcome<T = Reply> = Result<T, ToolError>;

impl Caller {
    pub(crate) fn agent<B>(cx: &Cx<B>) -> Outcome<Self> {
        Self::of_call(cx, Scope::Agent)
    }

    pub(crate) fn human<B>(cx: &Cx<B>) -> Outcome<Self> {
        Self::of_call(cx, Scope::Human)
    }

    fn of_call<B>(cx: &Cx<B>, scope: Scope) -> Outcome<Self> {
        let mut caller = cx.state().acting_as(scope)?.in_call(cx);
        // Unlike an adapter's own tool, one of ours writes only through its caller.
        caller.context.writes = Some(cx.track_all_writes());
        Ok(caller)
    }
}

/// The tools that advice names, for one scope.
pub(crate) struct ToolNames {
    pub(crate) wait: &'static str,
    pub(crate) read: &'static str,
}

impl ToolNames {
    pub(crate) fn of(caller: &Caller) -> Self {
        match caller.scope {
            Scope::Agent => Self { wait: "band_wait_for_messages", read: "band_read_messages" },
            Scope::Human => {
                Self { wait: "band_wait_in_my_chat", read: "band_list_my_chat_messages" }
            }
        }
    }
}

/// Tells a model that has just made a room, if a pin keeps it from using that room.
pub(crate) fn note_pin(cx: &Cx) {
    if let Some(pin) = cx.room().filter(|_| cx.is_pinned()) {
        cx.note(format!(
            "This server is pinned to the room {pin}, so it cannot post to the new room."
        ));
    }
}

/// Tells the model of a wait that may have heard late.
pub(crate) fn note_throttling(caller: &Caller, since: Instant) {
    if caller.account.budget.was_throttled_since(since) {
        caller
            .context
            .note("Band throttled this wait, so messages may be heard late. None is lost.");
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
