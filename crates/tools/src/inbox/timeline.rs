//! Reading the messages that reach a caller, newest first, as far back as is needed.

use std::{collections::HashSet, time::Duration};

use band_mcp_api::{Error, Path, Request};
use band_mcp_engine::Binding;
use jiff::Timestamp;
use serde_json::Value;

use super::mark::{Mark, Stamp};
use crate::{
    Scope,
    caller::{Caller, MAX_GATHERED},
    failure::Failure,
};

pub(super) const MAX_PAGE: usize = 100;
const MAX_SNAPSHOT_BYTES: usize = 64 * 1024 * 1024;
/// A poll that hangs holds up every waiter of its room.
const PAGE_TIME: Duration = Duration::from_secs(10);

/// One message, as Band gave it.
#[derive(Debug, Clone)]
pub(super) struct Message {
    pub(super) stamp: Stamp,
    pub(super) record: Value,
}

impl Message {
    /// The messages of a listing. One without a time takes that of its neighbour.
    pub(super) fn all(records: Vec<Value>) -> Vec<Self> {
        let time = |record: &Value| {
            Some(record["inserted_at"].as_str()?.parse::<Timestamp>().ok()?.as_millisecond())
        };
        let mut at = records.iter().find_map(time).unwrap_or(0);
        let stamped = records.into_iter().filter_map(|record| {
            at = time(&record).unwrap_or(at);
            Some(Self { stamp: Stamp::new(at, record["id"].as_str()?), record })
        });
        stamped.collect()
    }

    pub(super) fn id(&self) -> &str {
        self.record["id"].as_str().unwrap_or_default()
    }

    pub(super) fn content(&self) -> &str {
        self.record["content"].as_str().unwrap_or_default()
    }

    pub(super) fn sender_id(&self) -> Option<&str> {
        self.record["sender_id"].as_str()
    }

    /// Roughly what it adds to a result.
    pub(super) fn weight(&self) -> usize {
        let attachments = self.record["attachments"].as_array().map_or(0, Vec::len);
        self.content().len() + 250 * (1 + attachments)
    }
}

/// The newest messages of a room at one moment, oldest first.
#[derive(Debug)]
pub(super) struct Snapshot {
    pub(super) messages: Vec<Message>,
    /// It holds every message after this time.
    pub(super) complete_after: i64,
    /// Whether reading stopped at a limit, and not where it was meant to.
    pub(super) cut_short: bool,
}

impl Snapshot {
    /// The place of one who wants only what comes later.
    pub(super) fn end(&self) -> Mark {
        end_of(&self.messages)
    }
}

fn end_of(messages: &[Message]) -> Mark {
    Mark::after(messages.iter().map(|message| message.stamp))
}

/// How to take a snapshot.
#[derive(Clone, Copy)]
pub(super) struct Reach {
    /// The floor of the reader who is furthest behind.
    pub(super) floor: Option<i64>,
    pub(super) page: usize,
    /// Leaves retrying to the caller.
    pub(super) once: bool,
}

impl<B: Binding> Caller<'_, B> {
    pub(super) fn newest_first(&self, chat: &Path) -> Request {
        let request = self.get(chat.clone() / "messages");
        match self.scope {
            // Without `all`, a message that the agent's own runtime has processed would be hidden.
            Scope::Agent => request.query(&[("status", "all"), ("sort_order", "desc")]),
            Scope::Human => request.query(&[("message_type", "text")]),
        }
    }

    pub(super) async fn snapshot(
        &self,
        chat: &Path,
        mut reach: Reach,
    ) -> Result<Snapshot, Failure> {
        loop {
            match self.snapshot_in_pages(chat, reach).await {
                Err(Failure { error: Error::TooLarge, .. }) if reach.page > 1 => {
                    reach.page = reach.page.div_ceil(4);
                }
                taken => return taken,
            }
        }
    }

    async fn snapshot_in_pages(&self, chat: &Path, reach: Reach) -> Result<Snapshot, Failure> {
        let request = self.newest_first(chat).query(&[("limit", reach.page)]);
        let mut pages = if reach.once { request.once() } else { request }.pages();
        let (mut messages, mut ids, mut bytes) = (Vec::new(), HashSet::new(), 0);
        let (mut complete_after, mut cut_short, mut own_floor) = (i64::MIN, false, i64::MIN);
        while let Some(page) = self.page_within(&mut pages, PAGE_TIME).await? {
            let page = Message::all(page);
            let oldest = page.iter().map(|message| message.stamp.at()).min().unwrap_or(i64::MAX);
            bytes += page.iter().map(Message::weight).sum::<usize>();
            messages.extend(page.into_iter().filter(|message| ids.insert(message.id().to_owned())));
            if oldest > own_floor {
                own_floor = end_of(&messages).floor();
            }
            let far_enough = oldest <= own_floor && reach.floor.is_none_or(|floor| oldest <= floor);
            if pages.has_more()
                && (far_enough || messages.len() > MAX_GATHERED || bytes > MAX_SNAPSHOT_BYTES)
            {
                (complete_after, cut_short) = (oldest, !far_enough);
                break;
            }
        }
        messages.reverse();
        messages.sort_by_key(|message| message.stamp.at());
        Ok(Snapshot { messages, complete_after, cut_short })
    }
}
