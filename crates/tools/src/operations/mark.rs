//! Delivery marks: telling Band how far an agent is with a message.

use serde_json::json;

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
    /// It is done. Only this takes the message out of the agent's queue.
    Processed,
    /// It failed, for this reason.
    Failed(String),
}

impl Caller {
    /// Marks a message that mentions the agent.
    ///
    /// # Errors
    /// [`ErrorKind::Stopped`] if a person has stopped the agent here, or if Band does not take the mark.
    /// Closing a message takes two requests, so a failure can leave it as `Processing`; its text says so.
    pub async fn mark(&self, message_id: &str, mark: &Mark) -> Result<()> {
        self.require_agent("mark a message")?;
        let message = self.chat()? / "messages" / &checked_id("message_id", message_id)?;
        // Band closes only an open attempt, and opening one that is open changes nothing.
        let open = self.post(message.clone() / "processing");
        let close = match mark {
            Mark::Processing => None,
            Mark::Processed => Some(self.post(message / "processed")),
            Mark::Failed(why) => Some(self.post(message / "failed").json(&json!({"error": why}))),
        };
        let _turn = self.context.turn().await?;
        check_accepted(self.commit(open, CHECK).await?.status())?;
        let Some(close) = close else { return Ok(()) };
        check_accepted(self.commit(close, CHECK).await.map_err(left_open)?.status())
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
