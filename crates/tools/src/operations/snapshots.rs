//! Reading a room's messages from Band, for a poll or an inbox.

use std::{collections::HashSet, time::Duration};

use band_mcp_api::Request;
use futures::future::OptionFuture;

use super::names::recipients;
use crate::{
    caller::{Caller, MAX_GATHERED, shrinking},
    error::Result,
    polling::{
        position::Position,
        snapshot::{Record, Snapshot, SnapshotRequest, View, end_of},
    },
    scope::Scope,
};

const MAX_SNAPSHOT_BYTES: usize = 64 * 1024 * 1024;
/// A poll that hangs holds up every waiter of its room.
const PAGE_TIME: Duration = Duration::from_secs(10);

impl Caller {
    pub(crate) fn newest_first(&self, view: View) -> Result<Request> {
        let request = self.get(self.chat()? / "messages");
        Ok(match (self.scope, view) {
            // Without a status, Band lists what is not processed yet.
            (Scope::Agent, View::Inbox) => request.query(&[("sort_order", "desc")]),
            (Scope::Agent, _) => request.query(&[("status", "all"), ("sort_order", "desc")]),
            (Scope::Human, _) => request.query(&[("message_type", "text")]),
        })
    }

    /// An agent's inbox, oldest first.
    pub(crate) fn unprocessed(&self) -> Result<Request> {
        Ok(self.get(self.chat()? / "messages"))
    }

    /// What has left an agent's inbox, oldest first.
    pub(crate) fn processed(&self) -> Result<Request> {
        Ok(self.unprocessed()?.query(&[("status", "processed")]))
    }

    pub(crate) fn processed_newest_first(&self) -> Result<Request> {
        Ok(self.processed()?.query(&[("sort_order", "desc")]))
    }

    /// The oldest messages that an agent has not processed, and whether more follow.
    pub(crate) async fn start_of_inbox(&self, limit: usize) -> Result<(Vec<Record>, bool)> {
        let (records, pages) = self.page_at(&self.unprocessed()?, None, limit).await?;
        Ok((Record::all(records), pages.has_more()))
    }

    /// The position after the room's newest message.
    pub(crate) async fn end_of_conversation(&self) -> Result<Position> {
        Ok(self.snapshot(SnapshotRequest::new(View::Conversation)).await?.end)
    }

    /// One poll of a feed. `None` is a probe that found nothing new.
    pub(crate) async fn poll(&self, wanted: SnapshotRequest) -> Result<Option<Snapshot>> {
        if wanted.unless_newest.is_some() {
            let mut probe = self.newest_first(wanted.view)?.query(&[("limit", 1)]).once().pages();
            let page = self.page_within(&mut probe, PAGE_TIME).await?.unwrap_or_default();
            if Record::all(page).first().map(|message| message.stamp) == wanted.unless_newest {
                return Ok(None);
            }
        }
        // A message is coming, so what showing it takes is read beside it and not after it.
        let names = OptionFuture::from(wanted.is_pushed.then(|| self.cache_names()));
        tokio::join!(self.snapshot(wanted), names).0.map(Some)
    }

    pub(crate) async fn snapshot(&self, wanted: SnapshotRequest) -> Result<Snapshot> {
        let read = |page_size| self.snapshot_in_pages(SnapshotRequest { page_size, ..wanted });
        shrinking(wanted.page_size, read).await
    }

    async fn snapshot_in_pages(&self, wanted: SnapshotRequest) -> Result<Snapshot> {
        let request = self.newest_first(wanted.view)?.query(&[("limit", wanted.page_size)]);
        let mut pages = if wanted.once { request.once() } else { request }.pages();
        let (mut messages, mut ids, mut bytes) = (Vec::new(), HashSet::new(), 0);
        let (mut complete_after, mut cut_short, mut own_floor) = (i64::MIN, false, i64::MIN);
        while let Some(page) = self.page_within(&mut pages, PAGE_TIME).await? {
            let page = Record::all(page);
            let oldest = page.iter().map(|message| message.stamp.at()).min().unwrap_or(i64::MAX);
            bytes += page.iter().map(|message| message.size).sum::<usize>();
            messages.extend(page.into_iter().filter(|message| ids.insert(message.id().to_owned())));
            if oldest > own_floor {
                own_floor = end_of(&messages).floor();
            }
            let far_enough =
                oldest <= own_floor && wanted.floor.is_none_or(|floor| oldest <= floor);
            if pages.has_more()
                && (far_enough || messages.len() > MAX_GATHERED || bytes > MAX_SNAPSHOT_BYTES)
            {
                (complete_after, cut_short) = (oldest, !far_enough);
                break;
            }
        }
        messages.reverse();
        messages.sort_by_key(|message| message.stamp.at());
        let (newest, end) = (messages.last().map(|message| message.stamp), end_of(&messages));
        let window = messages.iter().filter(|message| message.stamp.at() > end.floor()).count();
        if wanted.view == View::Inbox
            && let Some(me) = self.own_id_if_human().await?
        {
            // Band keeps no marks for people: what they have not spoken after counts as unanswered.
            let own_last = messages.iter().rposition(|message| message.sender_id() == Some(&me));
            messages.drain(..own_last.map_or(0, |own| own + 1));
            messages.retain(|message| recipients(message).contains(&me.as_str()));
            messages.shrink_to_fit();
        }
        Ok(Snapshot { messages, complete_after, cut_short, newest, end, window, is_emptied: false })
    }
}
