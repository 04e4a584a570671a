//! What awaits a caller over all its rooms. Band has no such route, so each room is read.

use band_mcp_engine::{AnyRoom, Reply, RoomId};
use futures::{StreamExt, stream};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use validator::Validate;

use super::{
    timeline::{MAX_PAGE, Message},
    view::{Space, markers},
};
use crate::{Outcome, Scope, arguments::number, body::present, caller::Caller};

const ROOMS_AT_ONCE: usize = 8;
const MAX_FAILED_ROOMS_NAMED: usize = 20;

#[derive(Debug, Deserialize, JsonSchema, Validate)]
pub(super) struct Survey {
    /// The most messages to return
    #[serde(default = "number::<20>")]
    #[validate(range(min = 1, max = 100))]
    limit: u32,
}

/// The unanswered messages of one room, oldest first.
struct Unread {
    messages: Vec<Message>,
    has_more: bool,
}

impl Unread {
    /// Lets go of what no result could hold.
    fn within_a_result(mut self, limit: usize) -> Self {
        let share = share_out(&[&self], limit).into_iter().sum();
        self.has_more |= share < self.messages.len();
        self.messages.truncate(share);
        self
    }
}

/// How many messages of each room to show. Rooms take turns, so that a busy one hides no other.
fn share_out(rooms: &[&Unread], limit: usize) -> Vec<usize> {
    let (mut shares, mut space) = (vec![0; rooms.len()], Space::new());
    let turns = (0..limit).flat_map(|round| {
        rooms
            .iter()
            .enumerate()
            .filter_map(move |(room, unread)| Some((room, unread.messages.get(round)?)))
    });
    for (room, _) in turns.take(limit).take_while(|(_, message)| space.take(message)) {
        shares[room] += 1;
    }
    shares
}

impl Caller<'_, AnyRoom> {
    pub(super) async fn survey(&self, input: &Survey) -> Outcome {
        let limit = input.limit as usize;
        let rooms = self.rooms().await?;
        let own_id = if self.scope == Scope::Human { self.own_id().await? } else { None };
        let own_id = own_id.as_deref();
        let total = rooms.len();
        let reads = stream::iter(rooms).map(|(id, title)| async move {
            let room = self.room.band().room(&id);
            let unread = self.visiting(&room).unread(limit, own_id).await;
            (room, title, unread)
        });
        let mut reads = reads.buffered(ROOMS_AT_ONCE).boxed();

        let (mut waiting, mut failed, mut checked) = (Vec::new(), Vec::new(), 0);
        // One room more than could be shown tells that there is more.
        while waiting.len() <= limit
            && let Some((room, title, unread)) = reads.next().await
        {
            checked += 1;
            match unread {
                Ok(unread) if unread.messages.is_empty() => {}
                Ok(unread) => waiting.push((room, title, unread.within_a_result(limit))),
                Err(error) => failed.push((room, error)),
            }
        }
        drop(reads);

        let shares =
            share_out(&waiting.iter().map(|(.., unread)| unread).collect::<Vec<_>>(), limit);
        let (mut shown, mut has_more) = (Vec::new(), false);
        for ((room, title, unread), share) in waiting.iter().zip(shares) {
            has_more |= unread.has_more || share < unread.messages.len();
            for mut message in self.visiting(room).show(&unread.messages[..share]).await {
                message["chat_id"] = json!(room.id());
                message["chat_title"] = title.clone();
                shown.push(present(&message));
            }
        }
        if let Some((_, error)) = failed.first() {
            if failed.len() == total {
                return Err(error.clone());
            }
            let ids: Vec<_> =
                failed.iter().take(MAX_FAILED_ROOMS_NAMED).map(|(room, _)| room.id()).collect();
            let count = failed.len();
            self.cx.note(format!(
                "{count} of {total} rooms could not be read, such as {}: {error}",
                json!(ids)
            ));
        }
        Reply::json(
            &json!({"messages": shown, "has_more": has_more, "rooms_checked": checked - failed.len()}),
        )
    }

    /// The id and title of each room, or of the call's own if it has one.
    async fn rooms(&self) -> Outcome<Vec<(RoomId, Value)>> {
        if let Some(room) = self.room.id() {
            return Ok(vec![(room.clone(), Value::Null)]);
        }
        let size = if self.scope == Scope::Agent { "page_size" } else { "limit" };
        let rooms = self.gather(self.get("chats").query(&[(size, MAX_PAGE)])).await?;
        let named = rooms
            .iter()
            .map(|room| Some((room["id"].as_str()?.parse().ok()?, room["title"].clone())));
        Ok(named.flatten().collect())
    }

    async fn unread(&self, limit: usize, own_id: Option<&str>) -> Outcome<Unread> {
        let chat = self.chat()?;
        let (list, limit) = match self.scope {
            // Without a status, Band lists what is not processed yet.
            Scope::Agent => (self.get(chat / "messages"), limit),
            Scope::Human => (self.newest_first(&chat), MAX_PAGE),
        };
        let (records, pages) = self.page_at(&list, None, limit).await?;
        let mut messages = Message::all(records);
        if self.scope == Scope::Agent {
            return Ok(Unread { messages, has_more: pages.has_more() });
        }
        // Band keeps no delivery state for people: what they have not spoken after counts as unanswered.
        let own_last = messages.iter().position(|message| message.sender_id() == own_id);
        messages.truncate(own_last.unwrap_or(usize::MAX));
        messages.retain(|message| markers(message.content()).any(|id| Some(id) == own_id));
        messages.reverse();
        Ok(Unread { messages, has_more: false })
    }
}
