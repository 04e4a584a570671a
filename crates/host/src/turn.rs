//! One run of an agent, as the agent sees it.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use band_mcp_local_server::{
    Endpoint,
    tools::{Caller, Mention, Message},
};
use tokio_util::sync::CancellationToken;

use crate::{endpoints::Lease, machine::Brief, prompt::Prompt, text::without_leading_mention};

/// A message to answer, and the means to do so.
#[derive(derive_more::Debug)]
#[debug("Turn {{ room: {:?}, message: {:?}, .. }}", brief.mention.room, brief.mention.message.id)]
pub struct Turn {
    pub(crate) brief: Box<Brief>,
    pub(crate) lease: Arc<Lease>,
    pub(crate) cancel: CancellationToken,
    /// What outlasts the turn is logged in it.
    pub(crate) room_span: tracing::Span,
    pub(crate) is_finished: Arc<AtomicBool>,
}

impl Turn {
    /// The message, and its room.
    pub fn mention(&self) -> &Mention {
        &self.brief.mention
    }

    /// The message's text, less a mention of the agent at its start.
    pub fn text(&self) -> &str {
        without_leading_mention(&self.mention().message.content, &self.lease.endpoints.me)
    }

    /// Up to 20 earlier messages, oldest first: the agent's own, and those of people who may start a turn.
    pub fn history(&self) -> &[Message] {
        &self.brief.history.messages
    }

    /// Whether messages may be missing from the history, because the room was too busy to read in full.
    pub fn is_history_incomplete(&self) -> bool {
        self.brief.history.has_gaps
    }

    /// 1 for the first run on this message, and one more after each run that failed or was cut off.
    pub fn attempt(&self) -> usize {
        self.brief.attempt
    }

    /// All that a model needs: who it is, the history, who asks what, what an earlier run did, and how to answer.
    pub fn prompt(&self) -> String {
        self.prompter().whole()
    }

    /// The agent's tools, pinned to the room. Its token is revoked when the turn is dropped.
    pub fn endpoint(&self) -> &Endpoint {
        &self.lease.endpoint
    }

    /// Acts as the agent in the room. What it posts and awaits counts as it would through a tool.
    pub fn caller(&self) -> &Caller {
        &self.lease.caller
    }

    /// Asks the owner in the room to allow `action`, and waits five minutes for a `yes`, a `no` or an `always`.
    /// Silence is no, and so is an owner who is not in the room. The turn's posts wait meanwhile.
    pub async fn ask_owner(&self, action: &str) -> bool {
        self.lease.supervisor.ask_owner(action).await
    }

    /// Completes when the turn must end: a person has stopped or interrupted it, its time is up, or the
    /// host is shutting down. What the agent returns after that is not posted.
    pub async fn cancelled(&self) {
        self.cancel.cancelled().await;
    }

    /// Its work is done and is only being collected, so a cancellation no longer discards that.
    pub(crate) fn note_finished(&self) {
        self.is_finished.store(true, Ordering::Release);
    }

    pub(crate) fn prompter(&self) -> Prompt<'_> {
        Prompt { me: &self.lease.endpoints.me, engine: self.lease.engine(), brief: &self.brief }
    }
}
