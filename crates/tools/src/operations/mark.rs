//! Delivery marks: telling Band how far an agent is with a message.

use std::{
    collections::{HashMap, HashSet},
    time::SystemTime,
};

use band_mcp_api::Id;
use serde_json::json;

use crate::{
    caller::{Caller, MAX_GATHERED, checked_id},
    error::{Error, ErrorKind, Result},
    message::Message,
    polling::snapshot::{MAX_PAGE, Record},
};

const CHECK: &str = "look with band_check_inbox";
const SHORT_PAGE: usize = 10;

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

/// What Band lists about a message that mentions the agent.
pub(crate) struct Found {
    pub(crate) sender_id: Option<String>,
    pub(crate) is_processed: bool,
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

    /// The message with this id, stored at the time `sent`, as Band has it now, or `None` if it has left the agent's inbox.
    ///
    /// # Errors
    /// If Band cannot be read.
    pub async fn find_unprocessed(
        &self,
        id: &str,
        sent: Option<SystemTime>,
    ) -> Result<Option<Message>> {
        self.require_agent("look into its inbox")?;
        let inbox = self.unprocessed()?;
        // An agent that works in order finds it at the front.
        let (mut cursor, mut limit) = (None, SHORT_PAGE);
        loop {
            let (page, rest) = self.page_at(&inbox, cursor.as_deref(), limit).await?;
            let page = Record::all(page);
            if let Some(found) = page.iter().find(|record| record.id() == id) {
                let found = std::slice::from_ref(found);
                self.read_names(found).await?;
                return Ok(self.show_cached(found).pop());
            }
            let has_passed = page.last().and_then(Record::time).zip(sent);
            (cursor, limit) = (rest.cursor().map(str::to_owned), MAX_PAGE);
            if cursor.is_none() || has_passed.is_some_and(|(last, wanted)| last > wanted) {
                return Ok(None);
            }
        }
    }

    /// The outcome for each of `ids`. Hold the write guard meanwhile.
    pub(crate) async fn mark_all(&self, ids: &[Id], mark: &Mark) -> Result<Vec<Result<Mark>>> {
        let closes = *mark != Mark::Processing;
        let found = self.look_up(if closes { ids } else { &[] }).await?;
        let mut outcomes = Vec::new();
        for id in ids {
            outcomes.push(match found.get(&id.as_str().to_ascii_lowercase()) {
                Some(Found { is_processed: true, .. }) => Ok(Mark::Processed),
                _ if self.context.supervisor().is_some_and(|it| it.marks(id.as_str())) => {
                    self.context
                        .note("Your host marks the message of this turn, once the turn has ended.");
                    Ok(mark.clone())
                }
                _ => self.set_mark(id, mark).await.map(|()| mark.clone()),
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

    /// Those of `ids` that mention the agent, by their id in lower case. Band has no route for one
    /// message. The inbox is read first, since it is usually short and has them.
    pub(crate) async fn look_up(&self, ids: &[Id]) -> Result<HashMap<String, Found>> {
        let mut missing: HashSet<_> =
            ids.iter().map(|id| id.as_str().to_ascii_lowercase()).collect();
        let mut found = HashMap::new();
        for (list, is_processed) in
            [(self.unprocessed()?, false), (self.processed_newest_first()?, true)]
        {
            let (mut cursor, mut read) = (None, 0);
            while !missing.is_empty() && read < MAX_GATHERED && (read == 0 || cursor.is_some()) {
                let (page, rest) = self.page_at(&list, cursor.as_deref(), MAX_PAGE).await?;
                (cursor, read) = (rest.cursor().map(str::to_owned), read + page.len().max(1));
                for message in Record::all(page) {
                    if let Some(id) = missing.take(&message.id().to_ascii_lowercase()) {
                        let sender_id = message.sender_id().map(Into::into);
                        found.insert(id, Found { sender_id, is_processed });
                    }
                }
            }
        }
        Ok(found)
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
