//! What every tool shares: how it is declared, whom it acts as, and how it fails.

use band_mcp_api::InvalidId;
use band_mcp_client::{Caller, Error, Room, Scope};
use band_mcp_engine::{
    AnyRoom, Binding, Context, Handler, InvalidRoomId, Reply, ToolError, ToolInput,
};
use futures::TryFutureExt;

use super::advice::{explain, explain_write};

pub(crate) type Tool = band_mcp_engine::Tool<Room>;
pub(crate) type Cx<B = AnyRoom> = Context<Room, B>;
pub(crate) type Outcome<T = Reply> = Result<T, Failure>;

/// Why a tool has failed.
pub(crate) enum Failure {
    /// The client's error, to which the model gets advice.
    Band(Error),
    /// A text that is complete.
    Explained(ToolError),
}

/// A tool's function.
pub(crate) trait Run<I, B>: Fn(I, Cx<B>) -> Self::Future + Send + Sync + 'static {
    type Future: Future<Output = Outcome> + Send + 'static;
}

impl<I, B, F, Fut> Run<I, B> for F
where
    F: Fn(I, Cx<B>) -> Fut + Send + Sync + 'static,
    Fut: Future<Output = Outcome> + Send + 'static,
{
    type Future = Fut;
}

/// A tool that changes nothing.
pub(crate) fn reads<I: ToolInput, B: Binding>(name: &str, run: impl Run<I, B>) -> Tool {
    Tool::reads(name, advising(run, explain))
}

/// A tool that adds or changes something. `check` tells the model how to find out whether that was stored,
/// should Band not confirm it.
pub(crate) fn writes<I: ToolInput, B: Binding>(
    name: &str,
    run: impl Run<I, B>,
    check: &'static str,
) -> Tool {
    Tool::writes(name, advising(run, move |error| explain_write(error, check)))
}

/// Like [`writes`], for a tool that removes or overwrites something.
pub(crate) fn destroys<I: ToolInput, B: Binding>(
    name: &str,
    run: impl Run<I, B>,
    check: &'static str,
) -> Tool {
    Tool::destroys(name, advising(run, move |error| explain_write(error, check)))
}

fn advising<I, B>(
    run: impl Run<I, B>,
    explain: impl Fn(&Error) -> String + Copy + Send + Sync + 'static,
) -> impl Handler<I, Room, B> {
    move |input, cx| {
        run(input, cx).map_err(move |failure| match failure {
            Failure::Band(error) => ToolError::new(explain(&error)),
            Failure::Explained(error) => error,
        })
    }
}

/// The agent, acting in this call.
pub(crate) fn agent<B>(cx: &Cx<B>) -> Outcome<Caller> {
    caller(cx, Scope::Agent)
}

/// The user, acting in this call.
pub(crate) fn human<B>(cx: &Cx<B>) -> Outcome<Caller> {
    caller(cx, Scope::Human)
}

fn caller<B>(cx: &Cx<B>, scope: Scope) -> Outcome<Caller> {
    // Unlike an adapter's own tool, one of ours writes only through its caller.
    Ok(cx.state().acting_as(scope)?.in_call(cx).tracking(cx.track_all_writes()))
}

/// A result in JSON.
pub(crate) fn reply(value: &impl serde::Serialize) -> Outcome {
    Ok(Reply::json(value)?)
}

impl Failure {
    pub(crate) fn new(text: impl AsRef<str>) -> Self {
        Self::Explained(ToolError::new(text))
    }

    pub(crate) fn invalid_cursor() -> Self {
        Self::new(
            "`cursor` is not the `next_cursor` of such a call; copy it exactly, or leave it out.",
        )
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Band(error)
    }
}

impl From<ToolError> for Failure {
    fn from(error: ToolError) -> Self {
        Self::Explained(error)
    }
}

impl From<InvalidId> for Failure {
    fn from(error: InvalidId) -> Self {
        Self::new(error.to_string())
    }
}

impl From<InvalidRoomId> for Failure {
    fn from(error: InvalidRoomId) -> Self {
        Self::new(error.to_string())
    }
}
