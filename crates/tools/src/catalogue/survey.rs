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
    catalogue::{
        arguments::number,
        tool::{Outcome, ToolNames},
    },
    operations::names::mentions,
    polling::snapshot::{MAX_PAGE, Record},
    scope::Scope,
    size::{MAX_ITEMS_BYTES, count_fitting, sent_size},
};

const ROOMS_AT_ONCE: usize = 8;
const MAX_FAILED_ROOMS_NAMED: usize = 10;

#[derive(Debug, Deserialize, JsonSchema, Validate)]
pub(crate) struct Survey {
    /// The most messages to return
    #[serde(default = "number::<20>")]
    #[validate(range(min = 1, max = 100))]
    limit: u32,
}

/// The unanswered messages of one room, oldest first.
struct Unread {
    reader: Caller,
    title: Value,
    messages: Vec<Record>,
    has_more: bool,
}

impl Survey {
    pub(crate) async fn run(&self, caller: &Caller) -> Outcome {
        let limit = self.limit as usize;
        let rooms = rooms(caller).await?;
        let own_id = caller.own_id_if_human().await?;
        let (own_id, total) = (own_id.as_deref(), rooms.len());
        let reads = stream::iter(rooms).map(|(id, title)| async move {
            let unread = Unread::read(caller.in_room(&id), title, limit, own_id).await;
            (id, unread)
        });
        let mut reads = reads.buffered(ROOMS_AT_ONCE).boxed();

        let (mut waiting, mut failed, mut checked) = (Vec::new(), Vec::new(), 0);
        // One room more than could be shown tells that there is more.
        while waiting.len() <= limit
            && let Some((id, unread)) = reads.next().await
        {
            checked += usize::from(unread.is_ok());
            match unread {
                Ok(unread) if unread.messages.is_empty() => {}
                Ok(unread) => waiting.push(unread),
                Err(error) => failed.push((id, error)),
            }
        }
        drop(reads);

        if let Some((_, error)) = failed.first() {
            if failed.len() == total {
                return Err(error.clone());
            }
            let ids: Vec<_> =
                failed.iter().take(MAX_FAILED_ROOMS_NAMED).map(|(id, _)| id).collect();
            let (count, ids) = (failed.len(), json!(ids));
            let note =
                format!("{count} of {total} rooms could not be read, such as {ids}: {error}");
            caller.context.note(note);
        }
        let shown = choose(caller, &waiting, limit).await;
        let found: usize = waiting.iter().map(|room| room.messages.len()).sum();
        let has_more = shown.len() < found || waiting.iter().any(|room| room.has_more);
        Reply::json(&json!({"messages": shown, "has_more": has_more, "rooms_checked": checked}))
    }
}

/// The messages to show, room by room. Rooms take turns, so that a busy one hides no other.
async fn choose(caller: &Caller, rooms: &[Unread], limit: usize) -> Vec<Value> {
    let turns = (0..limit).flat_map(|round| {
        let each_room = rooms.iter().enumerate();
        each_room.filter_map(move |(room, unread)| Some((room, unread.messages.get(round)?)))
    });
    let mut turns: Vec<_> = turns.collect();
    turns.sort_by_key(|(_, message)| fills_a_result(message));

    let chosen = &turns[..count_fitting(turns.iter().take(limit).map(|(_, it)| it.size))];

    let mut by_room = Vec::new();
    for (room, unread) in rooms.iter().enumerate() {
        let share = chosen.iter().filter(|(of, _)| *of == room).count();
        by_room.push(unread.show(share).await.into_iter());
    }
    // Only now, with handles and titles, are the sizes exact.
    let mut shown: Vec<_> =
        chosen.iter().filter_map(|(room, _)| Some((*room, by_room[*room].next()?))).collect();
    shown.truncate(count_fitting(shown.iter().map(|(_, message)| sent_size(message))));
    if let Some((room, long)) = turns[shown.len()..].iter().find(|(_, it)| fills_a_result(it)) {
        caller.context.note(format!(
            "The message {} in the room {} is too long to come with others. It comes once they are \
             dealt with, or with {}.",
            json!(long.id()),
            json!(rooms[*room].reader.room.id()),
            ToolNames::of(caller).read,
        ));
    }
    shown.sort_by_key(|(room, _)| *room);
    shown.into_iter().map(|(_, message)| message).collect()
}

/// Such a message comes alone, and so comes last: the inbox has no cursor to get past it.
fn fills_a_result(message: &Record) -> bool {
    message.size > MAX_ITEMS_BYTES
}

impl Unread {
    async fn read(reader: Caller, title: Value, limit: usize, me: Option<&str>) -> Outcome<Self> {
        let chat = reader.chat()?;
        let (list, limit) = match reader.scope {
            // Without a status, Band lists what is not processed yet.
            Scope::Agent => (reader.get(chat / "messages"), limit),
            Scope::Human => (reader.newest_first(&chat), MAX_PAGE),
        };
        let (records, pages) = reader.page_at(&list, None, limit).await?;
        let (mut messages, mut has_more) = (Record::all(records), pages.has_more());
        if reader.scope == Scope::Human {
            // Band keeps no marks for people: what they have not spoken after counts as unanswered.
            let own_last = messages.iter().position(|message| message.sender_id() == me);
            messages.truncate(own_last.unwrap_or(usize::MAX));
            messages.retain(|message| me.is_some_and(|me| mentions(message, me)));
            messages.reverse();
            has_more = false;
        }
        // Keep what one result could hold, and one more to tell of.
        messages.sort_by_key(fills_a_result);
        let kept = count_fitting(messages.iter().map(|message| message.size)) + 1;
        has_more |= kept < messages.len();
        messages.truncate(kept);
        Ok(Self { reader, title, messages, has_more })
    }

    /// The first `count` messages, each with its room.
    async fn show(&self, count: usize) -> Vec<Value> {
        let messages = self.reader.show(&self.messages[..count]).await.into_iter().map(|message| {
            let mut message = json!(message);
            message["chat_id"] = json!(self.reader.room.id());
            message["chat_title"] = self.title.clone();
            present(&message)
        });
        messages.collect()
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
