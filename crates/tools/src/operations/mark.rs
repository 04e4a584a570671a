//! Delivery marks: telling Band how far an agent is with a message.

use band_mcp_api::Request;
use serde_json::{Value, json};

use crate::{
    caller::{Caller, MAX_GATHERED, checked_id},
    error::{Error, ErrorKind, Result},
    polling::snapshot::MAX_PAGE,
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
    /// Returns the mark that the message now has. One that is already `Processed` stays so, unless
    /// `mark` is `Processing`, which reopens it.
    ///
    /// # Errors
    /// [`ErrorKind::Stopped`] if a person has stopped the agent here, or if Band does not take the mark.
    /// Closing a message takes two requests, so a failure can leave it as `Processing`; its text says so.
    pub async fn mark(&self, message_id: &str, mark: &Mark) -> Result<Mark> {
        self.require_agent("mark a message")?;
        let id = checked_id("message_id", message_id)?;
        let message = self.chat()? / "messages" / &id;
        // Band closes only an open attempt, and opening one that is open changes nothing.
        let open = self.post(message.clone() / "processing");
        let close = match mark {
            Mark::Processing => None,
            Mark::Processed => Some(self.post(message / "processed")),
            Mark::Failed(why) => Some(self.post(message / "failed").json(&json!({"error": why}))),
        };
        let _turn = self.context.turn().await?;
        if close.is_some() && self.is_processed(id.as_str()).await? {
            return Ok(Mark::Processed);
        }
        check_accepted(self.commit(open, CHECK).await?.status())?;
        if let Some(close) = close {
            check_accepted(self.commit(close, CHECK).await.map_err(left_open)?.status())?;
        }
        Ok(mark.clone())
    }

    /// Band has no route for one message. The queue is read first, since it is usually short and has it.
    async fn is_processed(&self, id: &str) -> Result<bool> {
        let queue = self.get(self.chat()? / "messages");
        let done = queue.clone().query(&[("status", "processed"), ("sort_order", "desc")]);
        Ok(!self.lists(&queue, id).await? && self.lists(&done, id).await?)
    }

    async fn lists(&self, messages: &Request, id: &str) -> Result<bool> {
        let is_it = |it: &Value| it["id"].as_str().is_some_and(|it| it.eq_ignore_ascii_case(id));
        let (mut cursor, mut read) = (None, 0);
        loop {
            let (page, rest) = self.page_at(messages, cursor.as_deref(), MAX_PAGE).await?;
            (cursor, read) = (rest.cursor().map(str::to_owned), read + page.len().max(1));
            let found = page.iter().any(is_it);
            if found || cursor.is_none() || read >= MAX_GATHERED {
                return Ok(found);
            }
        }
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
