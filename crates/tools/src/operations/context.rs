//! An agent's context: all that it sent in a room, and what mentioned it. Only there does Band give an
//! agent its own messages, and only oldest first.

use std::time::SystemTime;

use band_mcp_api::Pages;
use band_mcp_sanitize::filter;
use serde_json::Value;

use crate::{
    caller::{Caller, MAX_GATHERED},
    error::Result,
    markers,
    message::Message,
    polling::snapshot::{MAX_PAGE, Record},
};

impl Caller {
    /// The text messages in one page of the context, and the next page's cursor.
    pub(crate) async fn context_page(
        &self,
        cursor: Option<&str>,
    ) -> Result<(Vec<Record>, Option<String>)> {
        let context = self.get(self.chat()? / "context");
        Ok(texts_in(self.page_at(&context, cursor, MAX_PAGE).await?))
    }

    /// The messages that the agent itself posted in this room from `start` on, by Band's clock: the first
    /// 10,000 at most.
    ///
    /// # Errors
    /// If Band cannot be read.
    pub async fn sent_since(&self, start: Option<SystemTime>) -> Result<Vec<Message>> {
        Ok(self.show(&self.own_records(start).await?).await)
    }

    /// The agent's latest message in this room after `start` that says one of `texts`. This is how to
    /// find out what became of a message that Band did not confirm.
    ///
    /// # Errors
    /// If Band cannot be read.
    pub async fn find_sent(
        &self,
        texts: &[impl AsRef<str>],
        start: Option<SystemTime>,
    ) -> Result<Option<Message>> {
        let wanted: Vec<_> = texts.iter().map(|text| words_of(&filter(text.as_ref()))).collect();
        let mut sent = self.own_records(start).await?;
        sent.retain(|record| record.time() > start && wanted.contains(&words_of(record.content())));
        Ok(self.show_cached(&sent).pop())
    }

    async fn own_records(&self, start: Option<SystemTime>) -> Result<Vec<Record>> {
        self.require_agent("read what it has sent")?;
        let me = self.own_id().await?;
        let (mut sent, (mut page, mut next)) = (Vec::new(), self.context_from(start).await?);
        loop {
            page.retain(|record| record.sender_id() == me.as_deref() && record.time() >= start);
            sent.append(&mut page);
            if next.is_none() || sent.len() >= MAX_GATHERED {
                return Ok(sent);
            }
            (page, next) = self.context_page(next.as_deref()).await?;
        }
    }

    /// Like [`context_page`](Self::context_page), for the page that starts at `start` or earlier.
    pub(crate) async fn context_from(
        &self,
        start: Option<SystemTime>,
    ) -> Result<(Vec<Record>, Option<String>)> {
        let context = self.get(self.chat()? / "context");
        Ok(texts_in(self.page_from(&context, start, MAX_PAGE).await?))
    }
}

fn texts_in((mut page, rest): (Vec<Value>, Pages)) -> (Vec<Record>, Option<String>) {
    page.retain(|record| record["message_type"].as_str().is_none_or(|kind| kind == "text"));
    (Record::all(page), rest.cursor().map(Into::into))
}

/// A text without what Band may add to it or trim from it.
fn words_of(text: &str) -> String {
    markers::replace(text, |_| String::new()).split_whitespace().collect()
}
