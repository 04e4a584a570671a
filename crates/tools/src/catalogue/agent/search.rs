//! Searching what was said. Band has no route for it, so each room is read from its start.

use band_mcp_client::{Caller, ErrorKind, ListedRoom, Record, RoomCursor};
use band_mcp_sanitize::{SizeBudget, sent_size};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::Instant;
use validator::Validate;

use crate::catalogue::{
    advice::explain,
    json::present,
    rules::visible,
    tool::{Cx, Failure, Outcome, Tool, agent, reads, reply},
};

/// A search ends, with a cursor, after this many requests.
const MAX_SEARCHED_PAGES: usize = 200;

pub(crate) fn tools() -> Vec<Tool> {
    vec![reads("band_search_messages", search_messages).title("Search messages")]
}

/// Find something that was said earlier, in what you sent and what mentioned you, over all your rooms or,
/// if you are bound to one, in that. Returns `messages`, each with its `chat_id`, and how far it got. If
/// `has_more`, go on with `next_cursor`.
#[derive(Deserialize, JsonSchema, Validate)]
struct SearchMessages {
    /// Words that must all be in a message or in the names of its files, in any case
    #[validate(length(max = 500), custom(function = "visible"))]
    query: String,
    /// The `next_cursor` of this same search
    cursor: Option<String>,
}

/// Where a search goes on: the room, the page in it, and how many of that page's matches were returned.
#[derive(Default, Deserialize, Serialize)]
struct SearchCursor(Option<String>, Option<String>, usize);

impl SearchCursor {
    fn decode(text: &str) -> Option<Self> {
        serde_json::from_slice(&URL_SAFE_NO_PAD.decode(text.trim()).ok()?).ok()
    }

    fn encode(&self) -> String {
        URL_SAFE_NO_PAD.encode(json!(self).to_string())
    }
}

async fn search_messages(input: SearchMessages, cx: Cx) -> Outcome {
    let (caller, time_to_stop) = (agent(&cx)?, Instant::now() + cx.time_left() / 2);
    let SearchCursor(first_room, mut page, mut returned) = match &input.cursor {
        Some(cursor) => SearchCursor::decode(cursor).ok_or_else(Failure::invalid_cursor)?,
        None => SearchCursor::default(),
    };
    let parse = |text| RoomCursor::parse(text).ok_or_else(Failure::invalid_cursor);
    let first_room = first_room.as_deref().map(parse).transpose()?;
    let all = caller.rooms().list().await?;
    let mut rooms = &all[first_room.as_ref().map_or(0, |first| first.index_in(&all))..];
    if rooms.first().map(ListedRoom::cursor) != first_room {
        // The agent has left the room in which the search had stopped.
        (page, returned) = (None, 0);
    }

    let words: Vec<_> = input.query.split_whitespace().map(str::to_lowercase).collect();
    let (mut found, mut budget, mut searched) = (Vec::new(), SizeBudget::default(), 0);
    let mut unreadable = Vec::new();
    let is_one_of_many = cx.room().is_none();
    'pages: for _ in 0..MAX_SEARCHED_PAGES {
        let Some(room) = rooms.first() else { break };
        let reader = caller.in_room(&room.id);
        let (records, next) = match reader.transcript().page(page.as_deref()).await {
            Ok(read) => (read.records, read.next_cursor),
            Err(error)
                if is_one_of_many
                    && matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Refused) =>
            {
                unreadable.push((&room.id, error));
                (Vec::new(), None)
            }
            Err(error) if searched > 0 => {
                cx.note(format!("The search stopped early. {}", explain(&error)));
                break;
            }
            Err(error) => return Err(error.into()),
        };
        searched += records.len();
        let matches = matching(&reader, records, &words).await;
        let new = matches.get(returned..).unwrap_or_default();
        for mention in reader.names().show_in(room, new).await {
            if !budget.take(sent_size(&mention)) {
                break 'pages;
            }
            found.push(mention);
            returned += 1;
        }
        if next.is_none() {
            rooms = &rooms[1..];
        }
        (page, returned) = (next, 0);
        if Instant::now() >= time_to_stop {
            break;
        }
    }
    if let Some((room, error)) = unreadable.first() {
        let (count, room, why) = (unreadable.len(), json!(room), explain(error));
        cx.note(format!("{count} rooms could not be searched, such as {room}: {why}"));
    }
    let next_room = rooms.first().map(|room| room.cursor().to_string());
    let next = next_room.map(|room| SearchCursor(Some(room), page, returned));
    reply(&present(&json!({
        "messages": found,
        "has_more": next.is_some(),
        "next_cursor": next.as_ref().map(SearchCursor::encode),
        "messages_searched": searched,
        "rooms_left": rooms.len(),
    })))
}

/// Those of `records` that the model may see, and that hold all of `words` as they are shown.
async fn matching(reader: &Caller, records: Vec<Record>, words: &[String]) -> Vec<Record> {
    let texts = reader.names().texts(&records).await;
    let mut matches = Vec::new();
    for (record, mut searched) in records.into_iter().zip(texts) {
        for name in record.files.iter().filter_map(|file| file.name.as_deref()) {
            searched.extend([" ", name]);
        }
        let searched = searched.to_lowercase();
        if words.iter().all(|word| searched.contains(word)) {
            matches.push(record);
        }
    }
    reader.names().visible(matches).await
}
