//! What awaits a caller over all its rooms. Band has no such route, so each room is read.

use band_mcp_engine::{Reply, RoomId};
use futures::{StreamExt, stream};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use validator::Validate;

use crate::{
    body::present,
    caller::Caller,
    catalogue::{arguments::number, tool::Outcome},
    operations::names::markers,
    polling::snapshot::{MAX_PAGE, Record, SizeBudget},
    scope::Scope,
};

const ROOMS_AT_ONCE: usize = 8;
const MAX_FAILED_ROOMS_NAMED: usize = 20;

#[derive(Debug, Deserialize, JsonSchema, Validate)]
pub(crate) struct Survey {
    /// The most messages to return
    #[serde(default = "number::<20>")]
    #[validate(range(min = 1, max = 100))]
    limit: u32,
}

/// The unanswered messages of one room, oldest first.
struct Unread {
    messages: Vec<Record>,
    has_more: bool,
}

impl Unread {
    /// Drops the messages that no result could hold.
    fn within_a_result(mut self, limit: usize) -> Self {
        let share = fair_shares(&[&self], limit).into_iter().sum();
        self.has_more |= share < self.messages.len();
        self.messages.truncate(share);
        self
    }
}

/// How many messages of each room to show. Rooms take turns, so that a busy one hides no other.
fn fair_shares(rooms: &[&Unread], limit: usize) -> Vec<usize> {
    let (mut shares, mut budget) = (vec![0; rooms.len()], SizeBudget::new());
    let turns = (0..limit).flat_map(|round| {
        rooms
            .iter()
            .enumerate()
            .filter_map(move |(room, unread)| Some((room, unread.messages.get(round)?)))
    });
    for (room, _) in turns.take(limit).take_while(|(_, message)| budget.take(message)) {
        shares[room] += 1;
    }
    shares
}

impl Survey {
    pub(crate) async fn run(&self, caller: &Caller) -> Outcome {
        let limit = self.limit as usize;
        let rooms = rooms(caller).await?;
        let own_id = caller.own_id_if_human().await?;
        let own_id = own_id.as_deref();
        let total = rooms.len();
        let reads = stream::iter(rooms).map(|(id, title)| async move {
            let reader = caller.in_room(&id);
            let unread = unread(&reader, limit, own_id).await;
            (reader, title, unread)
        });
        let mut reads = reads.buffered(ROOMS_AT_ONCE).boxed();

        let (mut waiting, mut failed, mut checked) = (Vec::new(), Vec::new(), 0);
        // One room more than could be shown tells that there is more.
        while waiting.len() <= limit
            && let Some((reader, title, unread)) = reads.next().await
        {
            checked += 1;
            match unread {
                Ok(unread) if unread.messages.is_empty() => {}
                Ok(unread) => waiting.push((reader, title, unread.within_a_result(limit))),
                Err(error) => failed.push((reader, error)),
            }
        }
        drop(reads);

        let shares =
            fair_shares(&waiting.iter().map(|(.., unread)| unread).collect::<Vec<_>>(), limit);
        let (mut shown, mut has_more) = (Vec::new(), false);
        for ((reader, title, unread), share) in waiting.iter().zip(shares) {
            has_more |= unread.has_more || share < unread.messages.len();
            for message in reader.show(&unread.messages[..share]).await {
                let mut message = json!(message);
                message["chat_id"] = json!(reader.room.id());
                message["chat_title"] = title.clone();
                shown.push(present(&message));
            }
        }
        if let Some((_, error)) = failed.first() {
            if failed.len() == total {
                return Err(error.clone());
            }
            let ids: Vec<_> = failed
                .iter()
                .take(MAX_FAILED_ROOMS_NAMED)
                .map(|(reader, _)| reader.room.id())
                .collect();
            let count = failed.len();
            caller.context.note(format!(
                "{count} of {total} rooms could not be read, such as {}: {error}",
                json!(ids)
            ));
        }
        Reply::json(
            &json!({"messages": shown, "has_more": has_more, "rooms_checked": checked - failed.len()}),
        )
    }
}

/// The id and title of each room, or of the call's own if it has one.
async fn rooms(caller: &Caller) -> Outcome<Vec<(RoomId, Value)>> {
    if let Some(room) = caller.room.id() {
        return Ok(vec![(room.clone(), Value::Null)]);
    }
    let size = if caller.scope == Scope::Agent { "page_size" } else { "limit" };
    let rooms = caller.gather(caller.get("chats").query(&[(size, MAX_PAGE)])).await?;
    let named =
        rooms.iter().map(|room| Some((room["id"].as_str()?.parse().ok()?, room["title"].clone())));
    Ok(named.flatten().collect())
}

async fn unread(caller: &Caller, limit: usize, own_id: Option<&str>) -> Outcome<Unread> {
    let chat = caller.chat()?;
    let (list, limit) = match caller.scope {
        // Without a status, Band lists what is not processed yet.
        Scope::Agent => (caller.get(chat / "messages"), limit),
        Scope::Human => (caller.newest_first(&chat), MAX_PAGE),
    };
    let (records, pages) = caller.page_at(&list, None, limit).await?;
    let mut messages = Record::all(records);
    if caller.scope == Scope::Agent {
        return Ok(Unread { messages, has_more: pages.has_more() });
    }
    // Band keeps no delivery state for people: what they have not spoken after counts as unanswered.
    let own_last = messages.iter().position(|message| message.sender_id() == own_id);
    messages.truncate(own_last.unwrap_or(usize::MAX));
    messages.retain(|message| markers(message.content()).any(|id| Some(id) == own_id));
    messages.reverse();
    Ok(Unread { messages, has_more: false })
}
