//! A room's messages, newest first: for a reader who goes back, and for a poll.

use std::{collections::HashSet, sync::Arc, time::Duration};

use band_mcp_api::Request;
use band_mcp_engine::RoomId;
use futures::{FutureExt, future::OptionFuture};

use crate::{
    caller::Caller,
    error::Result,
    list::{MAX_GATHERED, MessageList, Page, next_page, shrinking},
    polling::{
        feed::Feed,
        poller::Poller,
        signals::Topic,
        snapshot::{Snapshot, SnapshotRequest, View, end_of},
        waiter::Waiter,
    },
    position::Position,
    records::Record,
    scope::Scope,
};

const MAX_SNAPSHOT_BYTES: usize = 64 * 1024 * 1024;
/// A poll that hangs holds up every waiter of its room.
const PAGE_TIME: Duration = Duration::from_secs(10);

/// A room's messages, newest first. An agent gets those that mention it, and a person all.
#[derive(Debug, Clone, Copy)]
pub struct Timeline<'a>(&'a Caller);

impl Caller {
    /// The room's messages, newest first.
    pub fn timeline(&self) -> Timeline<'_> {
        Timeline(self)
    }
}

impl<'a> Timeline<'a> {
    /// At most `limit` messages: the newest, or those from `cursor` on.
    pub async fn page(self, cursor: Option<&str>, limit: usize) -> Result<Page> {
        self.list(View::Conversation)?.page_at(cursor, limit).await
    }

    /// Whether Band has throttled a poll of this key since `start`, so that messages may be heard late.
    pub fn was_throttled_since(self, start: std::time::Instant) -> bool {
        self.0.account.budget.was_throttled_since(start.into())
    }

    pub(crate) fn list(self, view: View) -> Result<MessageList<'a>> {
        let caller = self.0;
        let messages = caller.get(caller.chat()? / "messages");
        let request = match (caller.scope, view) {
            // Without a status, Band lists what is not processed yet.
            (Scope::Agent, View::Inbox) => messages.query(&[("sort_order", "desc")]),
            (Scope::Agent, _) => messages.query(&[("status", "all"), ("sort_order", "desc")]),
            (Scope::Human, _) => messages.query(&[("message_type", "text")]),
        };
        Ok(MessageList { caller, request })
    }

    /// The position after the room's newest message.
    pub(crate) async fn end(self) -> Result<Position> {
        Ok(self.snapshot(SnapshotRequest::new(View::Conversation)).await?.end)
    }

    /// Joins `feed`, which is one of the caller's `room`.
    pub(crate) fn waiter(
        self,
        room: &RoomId,
        feed: Arc<Feed>,
        backlog: Option<Arc<Snapshot>>,
    ) -> Waiter {
        // All waiters read these polls, so no one's deadline may cut them short.
        let (caller, account) = (self.0.unbounded(), &self.0.account);
        let poll = move |request| {
            let caller = caller.clone();
            async move { caller.timeline().poll(request).await }.boxed()
        };
        let poller = Poller {
            poll: Box::new(poll),
            budget: Arc::clone(&account.budget),
            subscription: account.subscribe(Topic::Room(room.as_str().to_ascii_lowercase())),
            sweep: account.options.sweep,
        };
        Waiter::join(feed, poller, backlog)
    }

    pub(crate) async fn snapshot(self, wanted: SnapshotRequest) -> Result<Snapshot> {
        let read = |page_size| self.snapshot_in_pages(SnapshotRequest { page_size, ..wanted });
        shrinking(wanted.page_size, read).await
    }

    /// `None` is a probe that found nothing new.
    async fn poll(self, wanted: SnapshotRequest) -> Result<Option<Snapshot>> {
        if wanted.unless_newest.is_some() {
            let mut probe = self.request(wanted.view, 1)?.once().pages();
            let page = next_page(self.0, &mut probe, PAGE_TIME).await?.unwrap_or_default();
            if Record::all(page).first().map(|message| message.stamp) == wanted.unless_newest {
                return Ok(None);
            }
        }
        // A message is coming, so what showing it takes is read beside it and not after it.
        let names = OptionFuture::from(wanted.is_pushed.then(|| self.0.names().prepare()));
        let (snapshot, _) = tokio::join!(self.snapshot(wanted), names);
        snapshot.map(Some)
    }

    fn request(self, view: View, limit: usize) -> Result<Request> {
        Ok(self.list(view)?.request.query(&[("limit", limit)]))
    }

    async fn snapshot_in_pages(self, wanted: SnapshotRequest) -> Result<Snapshot> {
        let request = self.request(wanted.view, wanted.page_size)?;
        let mut pages = if wanted.once { request.once() } else { request }.pages();
        let (mut messages, mut ids, mut bytes) = (Vec::new(), HashSet::new(), 0);
        let (mut complete_after, mut cut_short, mut own_floor) = (i64::MIN, false, i64::MIN);
        while let Some(page) = next_page(self.0, &mut pages, PAGE_TIME).await? {
            let page = Record::all(page);
            let oldest = page.iter().map(|message| message.stamp.at()).min().unwrap_or(i64::MAX);
            bytes += page.iter().map(Record::size).sum::<usize>();
            messages.extend(page.into_iter().filter(|message| ids.insert(message.id.clone())));
            if oldest > own_floor {
                own_floor = end_of(&messages).floor();
            }
            let far_enough =
                oldest <= own_floor && wanted.floor.is_none_or(|floor| oldest <= floor);
            let is_full = messages.len() > MAX_GATHERED || bytes > MAX_SNAPSHOT_BYTES;
            if pages.has_more() && (far_enough || is_full) {
                (complete_after, cut_short) = (oldest, !far_enough);
                break;
            }
        }
        messages.reverse();
        messages.sort_by_key(|message| message.stamp.at());
        let (newest, end) = (messages.last().map(|message| message.stamp), end_of(&messages));
        let window = messages.iter().filter(|message| message.stamp.at() > end.floor()).count();
        if wanted.view == View::Inbox
            && let Some(me) = self.0.profile().own_id_if_human().await?
        {
            keep_unanswered(&mut messages, &me);
        }
        Ok(Snapshot { messages, complete_after, cut_short, newest, end, window, is_emptied: false })
    }
}

/// Band keeps no marks for people, so what mentions `me` and follows their last message counts as unanswered.
fn keep_unanswered(messages: &mut Vec<Record>, me: &str) {
    let own_last = messages.iter().rposition(|message| message.is_from(me));
    messages.drain(..own_last.map_or(0, |own| own + 1));
    messages.retain(|message| message.recipient_ids().contains(&me));
    messages.shrink_to_fit();
}
