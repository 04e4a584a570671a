//! All that an agent sent in a room, and what mentioned it. Band calls this the agent's context. Only there
//! does it give an agent its own messages, and only oldest first.

mod history;

use std::time::SystemTime;

use band_mcp_sanitize::filter;

pub use self::history::History;
use crate::{
    caller::Caller,
    error::Result,
    list::{MAX_GATHERED, MAX_PAGE, MessageList, Page},
    records::{Message, Record},
    text::markers,
};

/// All that an agent sent in a room, and what mentioned it, oldest first.
#[derive(Debug, Clone, Copy)]
pub struct Transcript<'a>(&'a Caller);

impl Caller {
    /// What the agent sent and got in the room.
    pub fn transcript(&self) -> Transcript<'_> {
        Transcript(self)
    }
}

impl<'a> Transcript<'a> {
    /// The messages in one page: the first, or that at `cursor`.
    pub async fn page(self, cursor: Option<&str>) -> Result<Page> {
        self.page_with_events(cursor, MAX_PAGE).await.map(without_events)
    }

    /// At most `limit` messages and events: the first, or those from `cursor` on.
    pub async fn page_with_events(self, cursor: Option<&str>, limit: usize) -> Result<Page> {
        self.list()?.page_at(cursor, limit).await
    }

    /// The messages that the agent itself posted from `start` on, by Band's clock: the first 10,000 at most.
    pub async fn sent_since(self, start: Option<SystemTime>) -> Result<Vec<Message>> {
        let sent = self.own_records(start).await?;
        Ok(self.0.names().show(&sent).await)
    }

    /// The agent's latest message after `start` that says one of `texts`. This is how to find out what
    /// became of a message that Band did not confirm.
    pub async fn find_sent(
        self,
        texts: &[impl AsRef<str>],
        start: Option<SystemTime>,
    ) -> Result<Option<Message>> {
        let wanted: Vec<_> = texts.iter().map(|text| words_of(&filter(text.as_ref()))).collect();
        let mut sent = self.own_records(start).await?;
        sent.retain(|record| record.time() > start && wanted.contains(&words_of(&record.content)));
        Ok(self.0.names().show_cached(&sent).pop())
    }

    async fn own_records(self, start: Option<SystemTime>) -> Result<Vec<Record>> {
        self.0.require_agent("read what it has sent")?;
        let me = self.0.profile().own_id().await?;
        let is_wanted = |record: &Record| record.sender_id == me && record.time() >= start;
        let mut sent = Vec::new();
        let mut page = self.page_from(start).await?;
        loop {
            sent.extend(page.records.into_iter().filter(is_wanted));
            match page.next_cursor {
                Some(cursor) if sent.len() < MAX_GATHERED => {
                    page = self.page(Some(&cursor)).await?;
                }
                _ => return Ok(sent),
            }
        }
    }

    /// The messages in the page that starts at `start` or earlier.
    async fn page_from(self, start: Option<SystemTime>) -> Result<Page> {
        self.list()?.page_from(start, MAX_PAGE).await.map(without_events)
    }

    fn list(self) -> Result<MessageList<'a>> {
        let caller = self.0;
        Ok(MessageList { caller, request: caller.get(caller.chat()? / "context") })
    }
}

fn without_events(mut page: Page) -> Page {
    page.records.retain(Record::is_text);
    page
}

/// A text without what Band may add to it or trim from it.
fn words_of(text: &str) -> String {
    markers::replace(text, |_| String::new()).split_whitespace().collect()
}
