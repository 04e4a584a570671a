//! Delivery marks: telling Band how far an agent is with a message.

use band_mcp_api::Id;
use serde_json::json;

use super::{Inbox, lookup::Found};
use crate::{
    caller::{Caller, checked_id},
    error::{Cause, Error, ErrorKind, Result},
};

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
        let outcome = self.inbox().mark_all(&[id], mark).await?.pop();
        outcome.unwrap_or_else(|| Ok(mark.clone()))
    }
}

impl Inbox<'_> {
    /// Ends the open attempt at a message with `mark`, in one request, and returns whether one was open.
    /// Unlike [`mark`](Caller::mark), it can be repeated without adding an attempt.
    ///
    /// # Errors
    /// [`ErrorKind::Stopped`] if a person has stopped the agent here, or if Band does not take the mark.
    pub async fn end_attempt(self, message_id: &str, mark: &Mark) -> Result<bool> {
        if *mark == Mark::Processing {
            return Err(Error::invalid("mark", "must be `Processed` or `Failed`"));
        }
        self.0.require_agent("mark a message")?;
        let _guard = self.0.write_guard().await?;
        let outcome = self.post_mark(&checked_id("message_id", message_id)?, mark).await;
        let refusal = outcome.as_ref().err().and_then(|error| error.request_error()?.refusal());
        if refusal.is_some_and(|it| it.names("processing_attempt")) {
            Ok(false)
        } else {
            outcome.map(|()| true)
        }
    }

    /// Like [`Caller::mark`] for several messages, with the outcome for each.
    pub async fn mark_all(self, ids: &[Id], mark: &Mark) -> Result<Vec<Result<Mark>>> {
        let (_guard, bounds) = (self.0.write_guard().await?, &self.0.bounds);
        let closes = *mark != Mark::Processing;
        let mut found = self.look_up(if closes { ids } else { &[] }).await?;
        let mut outcomes = Vec::new();
        for id in ids {
            let is_supervisors = bounds.supervisor().is_some_and(|it| it.marks(id.as_str()));
            outcomes.push(match found.take(id) {
                Ok(Some(Found { is_processed: true, .. })) => Ok(Mark::Processed),
                _ if is_supervisors => {
                    let fact = "Your host marks the message of this turn, once the turn has ended.";
                    bounds.note("mark", fact);
                    Ok(mark.clone())
                }
                Err(error) => {
                    let error = error.because(Cause::Other);
                    Err(error.suffixed("Nothing was changed, since a mark could reopen it."))
                }
                Ok(_) => self.set_mark(id, mark).await.map(|()| mark.clone()),
            });
        }
        Ok(outcomes)
    }

    /// Reopens a processed message too, so [look it up](Self::look_up) first.
    pub(crate) async fn set_mark(self, id: &Id, mark: &Mark) -> Result<()> {
        // Band closes only an open attempt, and opening one that is open changes nothing.
        self.post_mark(id, &Mark::Processing).await?;
        if *mark != Mark::Processing {
            self.post_mark(id, mark).await.map_err(left_open)?;
        }
        Ok(())
    }

    async fn post_mark(self, id: &Id, mark: &Mark) -> Result<()> {
        let message = self.0.chat()? / "messages" / id;
        let request = match mark {
            Mark::Processing => self.0.post(message / "processing"),
            Mark::Processed => self.0.post(message / "processed"),
            Mark::Failed(why) => self.0.post(message / "failed").json(&json!({"error": why})),
        };
        check_accepted(self.0.commit(request).await?.status())
    }
}

fn check_accepted(status: u16) -> Result<()> {
    if status != 204 {
        return Ok(());
    }
    let text = "A person has stopped this agent in this room, so Band did not take the mark.";
    Err(Error::new(ErrorKind::Stopped, text).because(Cause::MarkWhileStopped))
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
