//! Searching what was said. Band has no route for it, so each room is read from its start.

use band_mcp_engine::Reply;
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::Instant;
use validator::Validate;

use crate::{
    body::present,
    caller::Caller,
    catalogue::tool::{Cx, Outcome, Tool},
    error::ErrorKind,
    message::Attachment,
    polling::snapshot::Record,
    room_list::{ListedRoom, invalid_cursor},
    rules::visible,
    size::{SizeBudget, sent_size},
};

/// A search ends, with a cursor, after this many requests.
const MAX_SEARCHED_PAGES: usize = 200;

pub(crate) fn tools() -> Vec<Tool> {
    vec![Tool::reads("band_search_messages", search_messages).title("Search messages")]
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

async fn search_messages(input: SearchMessages, cx: Cx) -> Outcome {
    let (caller, time_to_stop) = (Caller::agent(&cx)?, Instant::now() + cx.time_left() / 2);
    let decode =
        |text: String| serde_json::from_slice(&URL_SAFE_NO_PAD.decode(text.trim()).ok()?).ok();
    let start = input.cursor.map_or_else(|| Some(SearchCursor::default()), decode);
    let SearchCursor(first_room, mut page, mut returned) = start.ok_or_else(invalid_cursor)?;
    let all = caller.rooms().await?;
    let mut rooms = ListedRoom::starting_at(&all, first_room.as_deref())?;
    if rooms.first().map(ListedRoom::cursor) != first_room {
        // The agent has left the room in which the search had stopped.
        (page, returned) = (None, 0);
    }

    let words: Vec<_> = input.query.split_whitespace().map(str::to_lowercase).collect();
    let (mut found, mut budget, mut searched) = (Vec::new(), SizeBudget::default(), 0);
    let mut unreadable = Vec::new();
    'pages: for _ in 0..MAX_SEARCHED_PAGES {
        let Some(room) = rooms.first() else { break };
        let reader = caller.in_room(&room.id);
        let (records, next) = match reader.context_page(page.as_deref()).await {
            Err(error)
                if cx.room().is_none()
                    && matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Refused) =>
            {
                unreadable.push((&room.id, error));
                (Vec::new(), None)
            }
            Err(error) if searched > 0 => {
                cx.note(format!("The search stopped early. {error}"));
                break;
            }
            read => read?,
        };
        searched += records.len();
        let texts = reader.shown_texts(&records).await;
        let with_texts = records.into_iter().zip(texts);
        let matching = with_texts.filter(|(record, text)| has_all(record, text, &words));
        let records = reader.visible(matching.map(|(record, _)| record).collect()).await;
        for mention in reader.show_in(room, records.get(returned..).unwrap_or_default()).await {
            if !budget.take(sent_size(&mention)) {
                break 'pages;
            }
            found.push(mention);
            returned += 1;
        }
        rooms = &rooms[usize::from(next.is_none())..];
        (page, returned) = (next, 0);
        if Instant::now() >= time_to_stop {
            break;
        }
    }
    if let Some((room, error)) = unreadable.first() {
        let count = unreadable.len();
        cx.note(format!("{count} rooms could not be searched, such as {}: {error}", json!(room)));
    }
    let next = rooms.first().map(|room| json!(SearchCursor(Some(room.cursor()), page, returned)));
    Reply::json(&present(&json!({
        "messages": found,
        "has_more": next.is_some(),
        "next_cursor": next.map(|next| URL_SAFE_NO_PAD.encode(next.to_string())),
        "messages_searched": searched,
        "rooms_left": rooms.len(),
    })))
}

fn has_all(record: &Record, text: &str, words: &[String]) -> bool {
    let mut searched = text.to_owned();
    for name in Attachment::all_of(&record.fields).filter_map(|file| file.name) {
        searched.extend([" ", &name]);
    }
    let searched = searched.to_lowercase();
    words.iter().all(|word| searched.contains(word))
}
