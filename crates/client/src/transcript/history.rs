//! What led up to a message, read in a few requests however busy its room is.
//!
//! Only the transcript has the agent's own messages, and there they lie between any number of events and of
//! strangers' messages. So a history goes on from where the last one ended, and jumps over a long stretch.

use std::time::{Duration, SystemTime};

use super::Transcript;
use crate::{
    error::Result,
    list::MAX_PAGE,
    records::{Message, Record},
    senders::Senders,
};

/// How many pages are read before the rest is jumped over.
const PAGES_IN_A_ROW: usize = 3;
/// An answer is usually posted within this time before its message is marked.
const ANSWER_TO_MARK: Duration = Duration::from_millis(500);

/// The latest messages that an agent has sent in a room, or got from chosen senders.
#[derive(Debug, Clone, Default)]
pub struct History {
    messages: Vec<Message>,
    /// The time of the message that it leads up to.
    end: Option<SystemTime>,
    /// Messages from before this time may be missing.
    gap_end: Option<SystemTime>,
}

impl History {
    /// Oldest first.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// Whether no message is missing from between these, or from between them and the message to answer.
    pub fn is_complete(&self) -> bool {
        self.gap_end.is_none()
    }

    /// The later form of a message replaces the earlier, since its mark may have changed.
    fn add(&mut self, message: Message) {
        self.messages.retain(|known| known.id != message.id);
        self.messages.push(message);
    }

    fn keep_last(&mut self, limit: usize) {
        self.messages.sort_by_cached_key(Message::time);
        self.messages.drain(..self.messages.len().saturating_sub(limit));
        let start = self.messages.first().and_then(Message::time);
        if self.messages.len() == limit && start >= self.gap_end {
            self.gap_end = None;
        }
    }
}

impl Transcript<'_> {
    /// What led up to `message`: the last `limit` of the agent's own messages and of those from `senders` that
    /// came before it. Given this room's `last` history, it usually takes one request, and never over five.
    pub async fn history(
        self,
        message: &Message,
        senders: &Senders,
        limit: usize,
        last: Option<History>,
    ) -> Result<History> {
        self.0.require_agent("read its history")?;
        let (me, sent) = (self.0.profile().own_id().await?, message.time());
        let processed = match &last {
            Some(_) => None,
            None => Some(self.last_processed(limit).await?),
        };
        let mut history = last.unwrap_or_default();
        let full_page = processed.as_ref().filter(|processed| processed.len() >= limit);
        let start = history.end.or_else(|| full_page?.last()?.time());

        let (mut records, has_more) = self.read_pages_from(start.min(sent)).await?;
        if has_more {
            let mut processed = match processed {
                Some(processed) => processed,
                None => self.last_processed(limit).await?,
            };
            let last_answer = processed.first().and_then(|last| before_answer(last, me.as_deref()));
            let is_answer_further_on = last_answer > records.last().and_then(Record::time);
            let has_reached_message = records.iter().any(|record| record.id == message.id);
            if is_answer_further_on || !has_reached_message {
                history.gap_end = sent;
            }
            if is_answer_further_on {
                records.append(&mut self.page_from(last_answer).await?.records);
            }
            records.append(&mut processed);
        }

        for shown in self.0.names().show(&records).await {
            history.add(shown);
        }
        // Its answers to earlier messages may follow this one.
        history.messages.retain(|earlier| {
            let is_before = earlier.id != message.id && earlier.time() <= sent;
            earlier.sender_id == me || (is_before && senders.sent(earlier))
        });
        history.end = sent;
        history.keep_last(limit);
        Ok(history)
    }

    /// The transcript from `start` on, and whether more of it follows.
    async fn read_pages_from(self, start: Option<SystemTime>) -> Result<(Vec<Record>, bool)> {
        let mut read = self.page_from(start).await?;
        for _ in 1..PAGES_IN_A_ROW {
            let Some(cursor) = &read.next_cursor else { break };
            let mut page = self.page(Some(cursor)).await?;
            read.records.append(&mut page.records);
            read.next_cursor = page.next_cursor;
        }
        Ok((read.records, read.next_cursor.is_some()))
    }

    /// Newest first.
    async fn last_processed(self, count: usize) -> Result<Vec<Record>> {
        let list = self.0.inbox().processed_newest_first()?;
        Ok(list.page_at(None, count.clamp(1, MAX_PAGE)).await?.records)
    }
}

/// A time shortly before the agent's answer to `message`.
fn before_answer(message: &Record, me: Option<&str>) -> Option<SystemTime> {
    let Some(attempt) = me.and_then(|me| message.attempts(me).pop()) else {
        return message.time();
    };
    let before_mark = attempt.ended.and_then(|ended| ended.checked_sub(ANSWER_TO_MARK));
    before_mark.max(attempt.started).or(message.time())
}
