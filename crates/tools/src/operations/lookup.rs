//! Finding a message that mentions the agent. Band has no route for one message, so its lists are searched.

use std::{
    collections::{HashMap, HashSet},
    time::SystemTime,
};

use band_mcp_api::{Id, Request};

use crate::{
    caller::{Caller, MAX_GATHERED, checked_id},
    error::{Error, ErrorKind, Result},
    message::Message,
    polling::snapshot::{MAX_PAGE, Record, View},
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
struct Walk {
    list: Request,
    is_processed: bool,
    cursor: Option<String>,
    pages: usize,
}

impl Caller {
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
        let id = checked_id("message_id", id)?;
        let found = match self.find_at(&id, sent).await? {
            Some(found) => Some(found),
            None => self.look_up(std::slice::from_ref(&id)).await?.take(&id)?,
        };
        let Some(Found { record, is_processed: false }) = found else { return Ok(None) };
        let records = [record];
        self.read_names(&records).await?;
        Ok(self.show_cached(&records).pop())
    }

    /// One request finds it, however long the inbox is, if Band takes a cursor that we have made.
    async fn find_at(&self, id: &Id, sent: Option<SystemTime>) -> Result<Option<Found>> {
        for (list, is_processed) in [(self.unprocessed()?, false), (self.processed()?, true)] {
            let (page, _) = self.page_from(&list, sent, SHORT_PAGE).await?;
            if let Some(record) = Record::all(page).into_iter().find(|it| it.id() == id.as_str()) {
                return Ok(Some(Found { record, is_processed }));
            }
        }
        Ok(None)
    }

    /// A message is usually among the newest, or at the front of the inbox. So those three ends take turns.
    pub(crate) async fn look_up(&self, ids: &[Id]) -> Result<Lookup> {
        let walk = |list, is_processed| Walk { list, is_processed, cursor: None, pages: 0 };
        let mut walks = vec![
            walk(self.newest_first(View::Inbox)?, false),
            walk(self.processed_newest_first()?, true),
            walk(self.unprocessed()?, false),
        ];
        let mut missing: HashSet<_> = ids.iter().map(|id| key(id.as_str())).collect();
        let mut lookup = Lookup { found: HashMap::new(), is_complete: true };
        while !missing.is_empty() && !walks.is_empty() {
            let mut walk = walks.remove(0);
            let (page, rest) = self.page_at(&walk.list, walk.cursor.as_deref(), MAX_PAGE).await?;
            for record in Record::all(page) {
                if let Some(id) = missing.take(&key(record.id())) {
                    lookup.found.insert(id, Found { record, is_processed: walk.is_processed });
                }
            }
            walk.cursor = rest.cursor().map(Into::into);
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
        match self.found.remove(&key(id.as_str())) {
            None if !self.is_complete => Err(Error::new(
                ErrorKind::TooLarge,
                format!(
                    "The message was not found, and this room has too many to search: over {MAX_GATHERED}."
                ),
            )),
            found => Ok(found),
        }
    }
}

fn key(id: &str) -> String {
    id.to_ascii_lowercase()
}
