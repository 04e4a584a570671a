//! Finding a message that mentions the agent. Band has no route for one message, so its lists are searched.

use std::{
    collections::{HashMap, HashSet},
    time::SystemTime,
};

use band_mcp_api::Id;

use super::Inbox;
use crate::{
    caller::checked_id,
    error::{Cause, Error, ErrorKind, Result},
    list::{MAX_GATHERED, MAX_PAGE, MessageList},
    polling::snapshot::View,
    records::{Message, Record},
};

/// Enough for the message that a page starts at, and for others of the same moment.
const SHORT_PAGE: usize = 10;

pub(crate) struct Found {
    pub(crate) record: Record,
    pub(crate) is_processed: bool,
}

/// What a search for some messages has shown.
pub(crate) struct Lookup {
    /// By their id in lower case.
    found: HashMap<String, Found>,
    /// Whether it has read all the lists to their ends.
    is_complete: bool,
}

/// One direction in which a list is read, a page at a time.
struct Walk<'a> {
    list: MessageList<'a>,
    is_processed: bool,
    cursor: Option<String>,
    pages: usize,
}

impl Inbox<'_> {
    /// The message with this id, stored at the time `sent`, as Band has it now, or `None` if it has left the agent's inbox.
    pub async fn find(self, id: &str, sent: Option<SystemTime>) -> Result<Option<Message>> {
        self.0.require_agent("look into its inbox")?;
        let id = checked_id("message_id", id)?;
        let found = match self.find_at(&id, sent).await? {
            Some(found) => Some(found),
            None => self.look_up(std::slice::from_ref(&id)).await?.take(&id)?,
        };
        let Some(Found { record, is_processed: false }) = found else { return Ok(None) };
        let records = [record];
        self.0.names().look_up(&records).await?;
        Ok(self.0.names().show_cached(&records).pop())
    }

    /// Those of `ids` whose messages are marked as processed.
    pub async fn processed_among(self, ids: &[String]) -> Result<Vec<String>> {
        let checked = ids.iter().map(|id| checked_id("message_id", id));
        let lookup = self.look_up(&checked.collect::<Result<Vec<_>>>()?).await?;
        let is_processed =
            |id: &&String| lookup.found.get(&key(id)).is_some_and(|it| it.is_processed);
        Ok(ids.iter().filter(is_processed).cloned().collect())
    }

    /// One request finds it, however long the inbox is, if Band takes a cursor that we have made.
    async fn find_at(self, id: &Id, sent: Option<SystemTime>) -> Result<Option<Found>> {
        for (list, is_processed) in [(self.unprocessed()?, false), (self.processed()?, true)] {
            let page = list.page_from(sent, SHORT_PAGE).await?;
            if let Some(record) = page.records.into_iter().find(|it| it.id == id.as_str()) {
                return Ok(Some(Found { record, is_processed }));
            }
        }
        Ok(None)
    }

    /// A message is usually among the newest, or at the front of the inbox. So those three ends take turns.
    pub(crate) async fn look_up(self, ids: &[Id]) -> Result<Lookup> {
        let walk = |list, is_processed| Walk { list, is_processed, cursor: None, pages: 0 };
        let mut walks = vec![
            walk(self.0.timeline().list(View::Inbox)?, false),
            walk(self.processed_newest_first()?, true),
            walk(self.unprocessed()?, false),
        ];
        let mut missing: HashSet<_> = ids.iter().map(|id| key(id.as_str())).collect();
        let mut lookup = Lookup { found: HashMap::new(), is_complete: true };
        while !missing.is_empty() && !walks.is_empty() {
            let mut walk = walks.remove(0);
            let page = walk.list.page_at(walk.cursor.as_deref(), MAX_PAGE).await?;
            for record in page.records {
                if let Some(id) = missing.take(&key(&record.id)) {
                    lookup.found.insert(id, Found { record, is_processed: walk.is_processed });
                }
            }
            walk.cursor = page.next_cursor;
            walk.pages += 1;
            if walk.cursor.is_none() {
                walks.retain(|other| other.is_processed != walk.is_processed);
            } else if walk.pages < MAX_GATHERED / MAX_PAGE {
                walks.push(walk);
            } else {
                lookup.is_complete = false;
            }
        }
        Ok(lookup)
    }
}

impl Lookup {
    /// `None` if no such message mentions the agent. It is an error if the search has stopped too early to tell.
    pub(crate) fn take(&mut self, id: &Id) -> Result<Option<Found>> {
        let found = self.found.remove(&key(id.as_str()));
        if found.is_none() && !self.is_complete {
            let text = format!(
                "The message was not found, and this room has too many to search: over {MAX_GATHERED}."
            );
            return Err(Error::new(ErrorKind::TooLarge, text).because(Cause::TooManyToSearch));
        }
        Ok(found)
    }
}

fn key(id: &str) -> String {
    id.to_ascii_lowercase()
}
