//! What led up to a message, read in a few requests however busy its room is.
//!
//! Only the context has the agent's own messages, and there they lie between any number of events and of
//! strangers' messages. So a history goes on from where the last one ended, and jumps over a long stretch.

use std::time::SystemTime;

use crate::{
    caller::Caller,
    error::Result,
    message::Message,
    polling::snapshot::{MAX_PAGE, Record},
    senders::Senders,
};

/// How many pages are read before the rest is jumped over.
const PAGES_IN_A_ROW: usize = 3;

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

impl Caller {
    /// What led up to `message`: the last `limit` of the agent's own messages and of those from `senders` that
    /// came before it. Given this room's `last` history, it usually takes one request, and never over five.
    ///
    /// # Errors
    /// If Band cannot be read.
    pub async fn history(
        &self,
        message: &Message,
        senders: &Senders,
        limit: usize,
        last: Option<History>,
    ) -> Result<History> {
        self.require_agent("read its history")?;
        let (me, sent) = (self.own_id().await?, message.time());
        let processed = match &last {
            Some(_) => None,
            None => Some(self.last_processed(limit).await?),
        };
        let mut history = last.unwrap_or_default();
        let full_page = processed.as_ref().filter(|processed| processed.len() >= limit);
        let start = history.end.or_else(|| full_page?.last()?.time());

        let (mut records, has_arrived) = self.read_towards(message, start.min(sent)).await?;
        if !has_arrived {
            let mut processed = match processed {
                Some(processed) => processed,
                None => self.last_processed(limit).await?,
            };
            let last_turn = processed.first().and_then(|last| start_of_turn(last, me.as_deref()));
            if last_turn > records.last().and_then(Record::time) {
                records.append(&mut self.context_from(last_turn).await?.0);
            }
            records.append(&mut processed);
            history.gap_end = sent;
        }

        for shown in self.show(&records).await {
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

    /// The context from `start` on, and whether that has reached `message`.
    async fn read_towards(
        &self,
        message: &Message,
        start: Option<SystemTime>,
    ) -> Result<(Vec<Record>, bool)> {
        let (mut records, mut next) = self.context_from(start).await?;
        for _ in 1..PAGES_IN_A_ROW {
            let Some(cursor) = next.take() else { break };
            let (mut page, rest) = self.context_page(Some(&cursor)).await?;
            records.append(&mut page);
            next = rest;
        }
        let has_arrived = next.is_none() || records.iter().any(|record| record.id() == message.id);
        Ok((records, has_arrived))
    }

    /// Newest first.
    async fn last_processed(&self, count: usize) -> Result<Vec<Record>> {
        let list = self.processed_newest_first()?;
        Ok(Record::all(self.page_at(&list, None, count.clamp(1, MAX_PAGE)).await?.0))
    }
}

/// When the agent last began on `message`. Its answer stands just behind that.
fn start_of_turn(message: &Record, me: Option<&str>) -> Option<SystemTime> {
    let last_attempt = me.and_then(|me| message.attempts(me).pop());
    last_attempt.and_then(|attempt| attempt.started).or(message.time())
}
