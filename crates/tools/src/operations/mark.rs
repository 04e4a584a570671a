//! Delivery marks: telling Band how far an agent is with a message.

use band_mcp_api::Id;
use serde_json::json;

use super::lookup::Found;
use crate::{
    caller::{Caller, checked_id},
    error::{Error, ErrorKind, Result},
};

const CHECK: &str = "look with band_check_inbox";

/// How far an agent is with a message.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mark {
    /// It is working on it.
    Processing,
    /// It is done. Only this takes the message out of the agent's inbox.
    Processed,
    /// It failed, for this reason.
    Failed(String),
}

impl Caller {
    /// Marks a message that mentions the agent.
    ///
    /// Returns the mark that the message now has. One that is already `Processed` stays so, unless
    /// `mark` is `Processing`, which reopens it.
    ///
    /// # Errors
    /// [`ErrorKind::Stopped`] if a person has stopped the agent here, or if Band does not take the mark.
    /// Closing a message takes two requests, so a failure can leave it as `Processing`; its text says so.
    pub async fn mark(&self, message_id: &str, mark: &Mark) -> Result<Mark> {
        self.require_agent("mark a message")?;
        let id = checked_id("message_id", message_id)?;
        let _guard = self.context.write_guard().await?;
        let outcome = self.mark_all(&[id], mark).await?.pop();
        outcome.unwrap_or_else(|| Ok(mark.clone()))
    }

    /// Ends the open attempt at a message with `mark`, in one request, and returns whether one was open.
    /// Unlike [`mark`](Self::mark), it can be repeated without adding an attempt.
    ///
    /// # Errors
    /// [`ErrorKind::Stopped`] if a person has stopped the agent here, or if Band does not take the mark.
    pub async fn end_attempt(&self, message_id: &str, mark: &Mark) -> Result<bool> {
        if *mark == Mark::Processing {
            return Err(Error::invalid("mark", &"must be `Processed` or `Failed`"));
        }
        self.require_agent("mark a message")?;
        let _guard = self.context.write_guard().await?;
        let outcome = self.post_mark(&checked_id("message_id", message_id)?, mark).await;
        let refusal = outcome.as_ref().err().and_then(|error| error.request_error()?.refusal());
        if refusal.is_some_and(|it| it.names("processing_attempt")) {
            Ok(false)
        } else {
            outcome.map(|()| true)
        }
    }

    /// The outcome for each of `ids`. Hold the write guard meanwhile.
    pub(crate) async fn mark_all(&self, ids: &[Id], mark: &Mark) -> Result<Vec<Result<Mark>>> {
        let closes = *mark != Mark::Processing;
        let mut found = self.look_up(if closes { ids } else { &[] }).await?;
        let mut outcomes = Vec::new();
        for id in ids {
            outcomes.push(match found.take(id) {
                Ok(Some(Found { is_processed: true, .. })) => Ok(Mark::Processed),
                _ if self.context.supervisor().is_some_and(|it| it.marks(id.as_str())) => {
                    self.context
                        .note("Your host marks the message of this turn, once the turn has ended.");
                    Ok(mark.clone())
                }
                Err(error) => {
                    Err(error.suffixed("Nothing was changed, since a mark could reopen it."))
                }
                Ok(_) => self.set_mark(id, mark).await.map(|()| mark.clone()),
            });
        }
        Ok(outcomes)
    }

    /// Reopens a processed message too, so [look it up](Self::look_up) first.
    pub(crate) async fn set_mark(&self, id: &Id, mark: &Mark) -> Result<()> {
        // Band closes only an open attempt, and opening one that is open changes nothing.
        self.post_mark(id, &Mark::Processing).await?;
        if *mark != Mark::Processing {
            self.post_mark(id, mark).await.map_err(left_open)?;
        }
        Ok(())
    }

    async fn post_mark(&self, id: &Id, mark: &Mark) -> Result<()> {
        let message = self.chat()? / "messages" / id;
        let request = match mark {
            Mark::Processing => self.post(message / "processing"),
            Mark::Processed => self.post(message / "processed"),
            Mark::Failed(why) => self.post(message / "failed").json(&json!({"error": why})),
        };
        check_accepted(self.commit(request, CHECK).await?.status())
    }
}

fn check_accepted(status: u16) -> Result<()> {
    let stopped = "A person has stopped this agent in this room, so Band did not take the mark. \
                   Try again once they resume it.";
    if status == 204 { Err(Error::new(ErrorKind::Stopped, stopped)) } else { Ok(()) }
}

/// Rewords a failed second step, since "nothing was changed" is no longer true.
fn left_open(error: Error) -> Error {
    match error.request_error().filter(|_| error.kind() != ErrorKind::MayBeStored) {
        Some(cause) => {
            Error::of_read(cause.clone()).prefixed("The message is left as `processing`.")
        }
        None => error,
    }
}
