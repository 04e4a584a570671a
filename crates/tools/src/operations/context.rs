//! An agent's context: all that it sent in a room, and what mentioned it. Only there does Band give an
//! agent its own messages, and only oldest first.

use std::{
    collections::VecDeque,
    time::{Duration, SystemTime},
};

use band_mcp_sanitize::filter;
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use jiff::Timestamp;
use serde_json::json;
use tokio::time::Instant;
use uuid::Uuid;

use crate::{
    caller::{Caller, MAX_GATHERED},
    error::Result,
    markers,
    message::Message,
    polling::snapshot::{MAX_PAGE, Record},
    senders::Senders,
};

/// Events lie between the messages, and there is no bound on their number.
const HISTORY_TIME: Duration = Duration::from_secs(10);

impl Caller {
    /// The text messages in one page of the context, and the next page's cursor.
    pub(crate) async fn context_page(
        &self,
        cursor: Option<&str>,
    ) -> Result<(Vec<Record>, Option<String>)> {
        let context = self.get(self.chat()? / "context");
        let (mut page, rest) = self.page_at(&context, cursor, MAX_PAGE).await?;
        page.retain(|record| record["message_type"].as_str().is_none_or(|kind| kind == "text"));
        Ok((Record::all(page), rest.cursor().map(Into::into)))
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

    /// What led up to `message`, oldest first: the last `limit` of the agent's own messages and of those
    /// from `senders` that came before it. It is empty if reading takes over ten seconds.
    ///
    /// # Errors
    /// If Band cannot be read.
    pub async fn history(
        &self,
        message: &Message,
        senders: &Senders,
        limit: usize,
    ) -> Result<Vec<Message>> {
        self.require_agent("read its history")?;
        let (me, give_up) = (self.own_id().await?, Instant::now() + HISTORY_TIME);
        let known_start = *self.cache().history_start.lock();
        let start = match known_start {
            Some(start) => Some(start),
            None => self.time_of_last_processed(limit).await?,
        };
        let (mut history, mut is_past) = (VecDeque::new(), false);
        let (mut page, mut next) = self.context_from(start.min(message.time())).await?;
        loop {
            // Its answers to earlier messages may follow this one, but a long backlog is not read for them.
            let is_last_page = is_past || next.is_none();
            for earlier in self.show(&page).await {
                is_past |= earlier.id == message.id;
                if earlier.sender_id == me || (!is_past && senders.sent(&earlier)) {
                    history.push_back(earlier);
                }
            }
            history.drain(..history.len().saturating_sub(limit));
            if is_last_page {
                break;
            }
            if Instant::now() >= give_up {
                history.clear();
                break;
            }
            (page, next) = self.context_page(next.as_deref()).await?;
        }
        *self.cache().history_start.lock() = history.front().unwrap_or(message).time();
        Ok(history.into())
    }

    /// The time of the oldest among the last `count` processed messages, if there are more than those.
    async fn time_of_last_processed(&self, count: usize) -> Result<Option<SystemTime>> {
        let list = self.processed_newest_first()?;
        let (page, rest) = self.page_at(&list, None, count.clamp(1, MAX_PAGE)).await?;
        Ok(Record::all(page).last().and_then(Record::time).filter(|_| rest.has_more()))
    }

    /// The page that starts at `start`, or earlier.
    async fn context_from(
        &self,
        start: Option<SystemTime>,
    ) -> Result<(Vec<Record>, Option<String>)> {
        let cursor = start.and_then(cursor_before);
        match self.context_page(cursor.as_deref()).await {
            // The form of a cursor is no promise of Band's. Without one, reading only takes longer.
            Err(error) if matches!(error.status(), Some(400 | 422)) && cursor.is_some() => {
                self.context_page(None).await
            }
            page => page,
        }
    }
}

/// A text without what Band may add to it or trim from it.
fn words_of(text: &str) -> String {
    markers::replace(text, |_| String::new()).split_whitespace().collect()
}

/// Band's cursor is the time and the id of the last item that was read. Its TypeScript SDK builds them too.
fn cursor_before(time: SystemTime) -> Option<String> {
    let time = Timestamp::try_from(time.checked_sub(Duration::from_micros(1))?).ok()?;
    let cursor = json!({"t": format!("{time:.6}"), "i": Uuid::nil().to_string()});
    Some(URL_SAFE_NO_PAD.encode(cursor.to_string()))
}
