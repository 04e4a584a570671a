//! One run of an agent, as the agent sees it.

use std::{
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use band_mcp_local_server::{
    Endpoint,
    tools::{Caller, Mention, Message},
};
use tokio::sync::{Mutex, mpsc};
use tokio_util::sync::CancellationToken;

use crate::{
    endpoints::Lease,
    files::{Delivered, Folders},
    machine::{Brief, RoomInput},
    prompt::Prompt,
    setback::Setback,
    text::without_leading_mention,
};

/// A message to answer, and the means to do so.
#[derive(derive_more::Debug)]
#[debug("Turn {{ room: {:?}, message: {:?}, .. }}", brief.mention.room, brief.mention.message.id)]
pub struct Turn {
    pub(crate) brief: Box<Brief>,
    pub(crate) lease: Arc<Lease>,
    pub(crate) cancel: CancellationToken,
    /// The further messages that the host passes into the run.
    #[cfg_attr(not(feature = "acp"), expect(dead_code, reason = "only an ACP agent takes them"))]
    pub(crate) corrections: Mutex<mpsc::UnboundedReceiver<Message>>,
    pub(crate) role: Option<String>,
    pub(crate) folder: PathBuf,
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

    /// The folder to work in, which the host's [`Workspace`](crate::Workspace) gives this room.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// 1 for the first run on this message, and one more after each run that failed or was cut off.
    pub fn attempt(&self) -> usize {
        self.brief.attempt
    }

    /// All that a model needs: who it is, the history, who asks what, what an earlier run did, and how to answer.
    pub fn prompt(&self) -> String {
        self.prompter().whole(self.role.as_deref())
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
        let (me, engine) = (&self.lease.endpoints.me, self.lease.engine());
        Prompt {
            me,
            engine,
            brief: &self.brief,
            teammates: &self.lease.endpoints.role.teammates,
            files: &[],
            outbox: None,
        }
    }

    /// Makes `folders` ready for the run, and saves the files of its messages there.
    pub(crate) async fn prepare(&self, folders: &Folders) -> Result<Vec<Delivered>, Setback> {
        // A run that goes on after an earlier one may count on what that has left.
        if self.brief.earlier.is_none() {
            self.lease.depot().set_aside(&folders.outbox).await;
        }
        folders.create().map_err(Setback::no_folders)?;
        let mut files = Vec::new();
        for message in [&self.mention().message].into_iter().chain(&self.brief.followers) {
            let saved = self.cancel.run_until_cancelled(self.save_files(message, folders)).await;
            files.extend(saved.ok_or_else(Setback::cancelled)??);
        }
        Ok(files)
    }

    /// Its sender is told of each file that cannot be had.
    pub(crate) async fn save_files(
        &self,
        message: &Message,
        folders: &Folders,
    ) -> Result<Vec<Delivered>, Setback> {
        let files = self
            .lease
            .depot()
            .deliver(self.caller(), message, &folders.attachments)
            .await
            .map_err(|error| {
                Setback::cut_off("Band did not deliver an attached file").output(&error.reason())
            })?;
        let missing = files.iter().filter_map(|file| {
            let reason = file.saved.as_ref().err()?;
            Some(format!("I go on without the file {:?}. {reason}.", file.name()))
        });
        let text = missing.collect::<Vec<_>>().join("\n");
        if let Some(to) = message.sender_id.clone().filter(|_| !text.is_empty()) {
            self.lease.reporter().input(RoomInput::Tell { to, text });
        }
        Ok(files)
    }
}
