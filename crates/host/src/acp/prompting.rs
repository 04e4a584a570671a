//! One turn of a session: the prompt, its cancellation, and its answer.

use std::{fs, io, path::PathBuf, time::Duration};

use agent_client_protocol_schema::v1::{
    CancelNotification, ContentBlock, ImageContent, PromptRequest, TextContent,
};
use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::Value;
use tokio::time::timeout;

use super::{
    session::{Health, Phase, Provider, Session},
    transcript::Written,
};
use crate::{machine::RoomInput, setback::Setback, turn::Turn};

/// For the agent to confirm that it has cancelled a turn.
const CANCEL_TIME: Duration = Duration::from_secs(2);
/// An agent's last chunks may follow its reply.
const STRAGGLER_QUIET: Duration = Duration::from_millis(100);
const STRAGGLER_TIME: Duration = Duration::from_secs(1);

impl Session {
    /// The agent's final text.
    pub(super) async fn prompt(&mut self, turn: &Turn) -> Result<String, Setback> {
        let cancelled = || Setback::failed("the turn was cancelled");
        self.process.report_to(self.lease.reporter());
        turn.cancel.run_until_cancelled(self.make_it_ask()).await.ok_or_else(cancelled)??;

        self.provider = Provider::default();
        self.last_sender = turn.mention().message.sender_id.clone().unwrap_or_default();
        let text =
            if self.identity.is_introduced { turn.prompter().request() } else { turn.prompt() };
        let prompt =
            PromptRequest::new(self.id(), vec![ContentBlock::Text(TextContent::new(text))]);
        let request = self.connection.request("session/prompt", &prompt);
        let Some(reply) = turn.cancel.run_until_cancelled(self.reply_to(request)).await else {
            self.cancel(request).await;
            return Err(cancelled());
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
        self.note_introduced();
        self.events.post_progress(thoughts);
        self.events.flush().await;
        let (files, note) = save_images(&images);
        self.lease.supervisor.attach(files);
        let parts = [Some(answer.as_str()), note, remark_on(&reply)];
        Ok(parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n"))
    }

    async fn cancel(&mut self, prompt: u64) {
        self.phase = Phase::Cancelling;
        self.connection.notify("session/cancel", &CancelNotification::new(self.id()));
        // Without its replies, the agent could not end the turn.
        self.withdraw_requests();
        if timeout(CANCEL_TIME, self.reply_to(prompt)).await.is_err() {
            self.health = Health::Broken;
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
            self.lease.reporter().input(RoomInput::Session(Some(self.identity.clone())));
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

/// Returns the files, and a note for the answer if one is missing.
pub(super) fn save_images(images: &[ImageContent]) -> (Vec<PathBuf>, Option<&'static str>) {
    let (mut files, mut note) = (Vec::new(), None);
    for (number, image) in (1..).zip(images) {
        match save_image(number, image) {
            Ok(file) => files.push(file),
            Err(error) => {
                tracing::warn!("An image of the agent's is left out: {error}");
                note = Some("[An image could not be attached.]");
            }
        }
    }
    (files, note)
}

/// It gets a private folder, which is removed once Band has the file.
fn save_image(number: usize, image: &ImageContent) -> io::Result<PathBuf> {
    let bytes = STANDARD.decode(image.data.trim()).map_err(io::Error::other)?;
    let subtype = image.mime_type.strip_prefix("image/").unwrap_or_default();
    let extension: String =
        subtype.chars().take_while(char::is_ascii_alphanumeric).take(8).collect();
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let folder = builder.prefix("band-mcp-").tempdir()?;
    let file = folder.path().join(format!("image-{number}")).with_extension(extension);
    fs::write(&file, bytes)?;
    let _ = folder.keep();
    Ok(file)
}
