//! Reading the messages that reach a caller, newest first, as far back as is needed.

use std::{collections::HashSet, time::Duration};

use band_mcp_api::{Path, Request};

use crate::{
    caller::{Caller, MAX_GATHERED},
    error::{ErrorKind, Result},
    polling::{
        position::Position,
        snapshot::{MAX_PAGE, Record, Snapshot, SnapshotRequest, end_of},
    },
    scope::Scope,
};

const MAX_SNAPSHOT_BYTES: usize = 64 * 1024 * 1024;
/// A poll that hangs holds up every waiter of its room.
const PAGE_TIME: Duration = Duration::from_secs(10);

impl Caller {
    pub(crate) fn newest_first(&self, chat: &Path) -> Request {
        let request = self.get(chat.clone() / "messages");
        match self.scope {
            // Without `all`, a message that the agent's own runtime has processed would be hidden.
            Scope::Agent => request.query(&[("status", "all"), ("sort_order", "desc")]),
            Scope::Human => request.query(&[("message_type", "text")]),
        }
    }

    /// The position after the room's newest message.
    pub(crate) async fn end_of_conversation(&self) -> Result<Position> {
        let wanted = SnapshotRequest { floor: None, page_size: MAX_PAGE, once: false };
        Ok(self.snapshot(&self.chat()?, wanted).await?.end())
    }

    pub(crate) async fn snapshot(
        &self,
        chat: &Path,
        mut wanted: SnapshotRequest,
    ) -> Result<Snapshot> {
        loop {
            match self.snapshot_in_pages(chat, wanted).await {
                Err(error) if error.kind() == ErrorKind::TooLarge && wanted.page_size > 1 => {
                    wanted.page_size = wanted.page_size.div_ceil(4);
                }
                taken => return taken,
            }
        }
    }

    async fn snapshot_in_pages(&self, chat: &Path, wanted: SnapshotRequest) -> Result<Snapshot> {
        let request = self.newest_first(chat).query(&[("limit", wanted.page_size)]);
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
        Ok(Snapshot { messages, complete_after, cut_short })
    }
}
