//! What a host runs.

use futures::{FutureExt, future::BoxFuture};

use crate::turn::Turn;

/// Why an agent could not answer. Its text goes into the log, the notice to the sender and the message's mark.
/// Return a [`Setback`](crate::Setback) to say more.
pub type AgentError = Box<dyn std::error::Error + Send + Sync>;

/// Whatever answers a [`Turn`]. Any `async |turn: Turn| -> Result<String, AgentError>` is one.
pub trait Agent: Send + Sync + 'static {
    /// The text to post to the sender. It is left out only if it is blank, if the turn has posted the same
    /// text already, or if the turn has called `band_no_reply`, or `band_reply` for this message.
    ///
    /// Once the turn is [cancelled](Turn::cancelled), the future has five seconds until it is dropped.
    fn answer(&self, turn: Turn) -> impl Future<Output = Result<String, AgentError>> + Send;

    /// Whether its turns need the room's [history](Turn::history), which costs each of them a request.
    fn needs_history(&self) -> bool {
        true
    }

    /// Whether it remembers a run that was cut off, and can go on from there. Any other agent is not run
    /// again once it has posted, since it would post the same things twice.
    fn keeps_sessions(&self) -> bool {
        false
    }

    /// Whether one turn can answer several messages. A person's waiting messages then share one, whose
    /// [prompt](Turn::prompt) has them all.
    fn merges_messages(&self) -> bool {
        false
    }

    /// Ends what it keeps between turns. The host calls it last.
    fn shutdown(&self) -> impl Future<Output = ()> + Send {
        async {}
    }
}

/// The function's future is dropped as soon as its turn is cancelled.
impl<F, Answer> Agent for F
where
    F: Fn(Turn) -> Answer + Send + Sync + 'static,
    Answer: Future<Output = Result<String, AgentError>> + Send,
{
    async fn answer(&self, turn: Turn) -> Result<String, AgentError> {
        let cancel = turn.cancel.clone();
        cancel.run_until_cancelled(self(turn)).await.unwrap_or_else(|| Ok(String::new()))
    }
}

/// [`Agent`] as a trait object, so that the host is compiled once.
pub(crate) trait DynAgent: Send + Sync {
    fn answer(&self, turn: Turn) -> BoxFuture<'_, Result<String, AgentError>>;
    fn needs_history(&self) -> bool;
    fn keeps_sessions(&self) -> bool;
    fn merges_messages(&self) -> bool;
    fn shutdown(&self) -> BoxFuture<'_, ()>;
}

impl<A: Agent> DynAgent for A {
    fn answer(&self, turn: Turn) -> BoxFuture<'_, Result<String, AgentError>> {
        // Inside the future, where a panic is caught.
        async move { Agent::answer(self, turn).await }.boxed()
    }

    fn needs_history(&self) -> bool {
        Agent::needs_history(self)
    }

    fn keeps_sessions(&self) -> bool {
        Agent::keeps_sessions(self)
    }

    fn merges_messages(&self) -> bool {
        Agent::merges_messages(self)
    }

    fn shutdown(&self) -> BoxFuture<'_, ()> {
        Agent::shutdown(self).boxed()
    }
}
