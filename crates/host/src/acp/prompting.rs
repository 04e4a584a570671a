//! One turn of a session: the prompt, its cancellation, and its answer.

use std::{pin::pin, time::Duration};

use agent_client_protocol_schema::v1::{CancelNotification, ContentBlock, PromptRequest};
use futures::StreamExt;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{
    content::{blocks, save_images},
    corrections::{self, Corrections},
    session::{Failure, Health, Phase, Provider, Session},
    transcript::Written,
};
use crate::{
    files::Delivered, machine::RoomInput, prompt::Prompt, setback::Setback, turn::Turn,
    usage::Usage,
};

/// For the agent to confirm that it has cancelled a turn.
const CANCEL_TIME: Duration = Duration::from_secs(2);
/// An agent's last chunks may follow its reply.
const STRAGGLER_QUIET: Duration = Duration::from_millis(100);
const STRAGGLER_TIME: Duration = Duration::from_secs(1);

impl Session {
    /// The agent's final text.
    pub(super) async fn prompt(&mut self, turn: &Turn) -> Result<String, Setback> {
        self.process.report_to(self.lease.reporter());
        let configured =
            turn.cancel.run_until_cancelled(self.follow_choices(&turn.brief.session.choices));
        configured.await.ok_or_else(Setback::cancelled)??;
        let files = turn.prepare(&self.folders).await?;

        self.provider = Provider::default();
        self.corrections = Corrections::default();
        self.last_sender = turn.mention().message.sender_id.clone().unwrap_or_default();
        let prompt = PromptRequest::new(self.id(), self.first_blocks(turn, &files));
        let request = self.connection.request("session/prompt", &prompt);
        let Some(reply) = turn.cancel.run_until_cancelled(self.work(request, turn)).await else {
            self.cancel(request).await;
            return Err(Setback::cancelled());
        };
        turn.note_finished();
        self.listen_until_quiet(STRAGGLER_QUIET, STRAGGLER_TIME).await;

        // After an error, the text is that error once more.
        let Written { answer, images, thoughts } = self.transcript.finish();
        let reply = match reply {
            Ok(_) if self.provider.has_failed => {
                return Err(Self::explain_providers_failure(&answer));
            }
            Ok(reply) => reply,
            Err(failure) => {
                self.withdraw_requests();
                return Err(self.explain(failure).await);
            }
        };
        if turn.brief.command.is_none() {
            self.note_introduced();
        }
        self.lease.supervisor.note_corrections(self.corrections.finish(&reply));
        self.events.post_progress(thoughts);
        self.events.flush().await;
        let note = save_images(&images, &self.folders.outbox);
        self.lease.supervisor.attach(self.lease.depot().collect(&self.folders.outbox).await);
        let parts = [Some(answer.as_str()), note, remark_on(&reply)];
        Ok(parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n"))
    }

    fn first_blocks(&self, turn: &Turn, files: &[Delivered]) -> Vec<ContentBlock> {
        let prompt = Prompt { files, outbox: Some(&self.folders.outbox), ..turn.prompter() };
        let role = turn.role.as_deref().filter(|_| !self.abilities.takes_system_prompt);
        let text = match &turn.brief.command {
            // An agent knows a command only as the whole text of a prompt.
            Some(command) => command.clone(),
            None if self.identity.is_introduced => prompt.request(),
            None => prompt.whole(role),
        };
        blocks(text, files, self.abilities.takes_images)
    }

    /// Awaits the reply to the prompt, and passes corrections on meanwhile.
    async fn work(&mut self, prompt: u64, turn: &Turn) -> Result<Value, Failure> {
        if self.abilities.takes_corrections {
            self.lease.reporter().input(RoomInput::TakesCorrections);
        }
        let folders = self.folders.clone();
        let mut arriving = pin!(corrections::arriving(turn, &folders).fuse());
        loop {
            tokio::select! {
                biased;
                Some((message, files)) = arriving.next() => {
                    let text = Prompt { files: &files, ..turn.prompter() }.correction(&message);
                    let blocks = blocks(text, &files, self.abilities.takes_images);
                    let meta = corrections::only_during_a_turn();
                    let params = json!({"sessionId": self.id(), "prompt": blocks, "_meta": meta});
                    let request = self.connection.request(corrections::METHOD, &params);
                    self.corrections.note_sent(request, message.id);
                }
                reply = self.reply_to(prompt) => return reply.inspect(|reply| self.count_tokens(reply)),
            }
        }
    }

    fn count_tokens(&self, prompt_reply: &Value) {
        if let Some(tokens) = prompt_reply["usage"]["totalTokens"].as_u64() {
            self.lease.reporter().input(RoomInput::Spent(Usage { tokens, cost: None }));
        }
    }

    async fn cancel(&mut self, prompt: u64) {
        self.phase = Phase::Cancelling;
        self.connection.notify("session/cancel", &CancelNotification::new(self.id()));
        // Without its replies, the agent could not end the turn.
        self.withdraw_requests();
        match timeout(CANCEL_TIME, self.reply_to(prompt)).await {
            Ok(Ok(reply)) => self.count_tokens(&reply),
            Ok(Err(_)) => {}
            Err(_) => self.health = Health::Broken,
        }
        self.listen_until_quiet(STRAGGLER_QUIET, STRAGGLER_TIME).await;
        self.transcript.finish();
        self.phase = Phase::Open;
    }

    fn withdraw_requests(&mut self) {
        for decision in self.permissions.cancel_all() {
            self.answer(&decision);
        }
    }

    fn note_introduced(&mut self) {
        if !std::mem::replace(&mut self.identity.is_introduced, true) {
            self.report_identity();
        }
    }
}

/// None of these reasons is a failure: another run would end the same way, or ask the owner again.
fn remark_on(reply: &Value) -> Option<&'static str> {
    match reply["stopReason"].as_str()? {
        "max_tokens" | "max_turn_requests" => Some("[The agent stopped at one of its own limits.]"),
        "refusal" => Some("[The agent refused to go on.]"),
        "cancelled" => Some("[The agent cancelled its work.]"),
        _ => None,
    }
}
