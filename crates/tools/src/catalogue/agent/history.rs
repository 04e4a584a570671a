//! Reading a room's earlier messages.

use std::collections::VecDeque;

use band_mcp_engine::{InRoom, Reply, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tokio::time::Instant;
use validator::Validate;

use crate::{
    body::present,
    caller::Caller,
    catalogue::{
        arguments::number,
        tool::{Cx, Outcome, Tool},
    },
    message::Message,
    polling::snapshot::{Record, View},
    room_list::invalid_cursor,
    size::{count_fitting, sent_size},
};

/// What the cursor of a list with the agent's own messages starts with. The oldest id shown follows.
const BEFORE: &str = "before.";

pub(crate) fn tools() -> Vec<Tool> {
    vec![Tool::reads("band_read_messages", read_messages).title("Read messages")]
}

/// Catch up on a room. Returns the newest messages that mention you, oldest first; Band shows an agent no
/// others. With them come `next_cursor` if there are older ones, and an `after` for band_wait_for_messages.
#[derive(Deserialize, JsonSchema, Validate)]
struct ReadMessages {
    /// The most messages to return
    #[serde(default = "number::<20>")]
    #[validate(range(min = 1, max = 100))]
    limit: u32,
    /// A `next_cursor`, to go further back
    cursor: Option<String>,
    /// Also return what you sent
    #[serde(default)]
    include_own: bool,
}

/// Messages, newest first, with their records and the cursor to those before them.
type Page = (Vec<Message>, Vec<Record>, Option<String>);

async fn read_messages(input: ReadMessages, cx: Cx<InRoom>) -> Outcome {
    let (caller, limit, cursor) =
        (Caller::agent(&cx)?, input.limit as usize, input.cursor.as_deref());
    let mut end = match cursor {
        None => Some(caller.end_of_conversation().await?),
        Some(_) => None,
    };
    let (mut messages, records, next_cursor) = match cursor.map(|it| it.strip_prefix(BEFORE)) {
        Some(Some(before)) => with_own(&caller, Some(before), limit).await?,
        None if input.include_own => with_own(&caller, None, limit).await?,
        Some(None) if input.include_own => return Err(invalid_cursor().into()),
        _ => mentions_only(&caller, cursor, limit).await?,
    };
    if let Some(end) = &mut end {
        // A wait never returns the agent's own messages, whose times must not move it past others'.
        let me = caller.account.identity.get().map(|identity| identity.me.id);
        let received = records.iter().filter(|it| me.is_none() || it.sender_id() != me.as_deref());
        end.advance(received.map(|record| record.stamp), None);
    }
    messages.reverse();
    Reply::json(&present(&json!({
        "messages": messages,
        "next_cursor": next_cursor,
        "after": end.map(|end| end.encode(&caller.conversation_name())),
    })))
}

async fn mentions_only(caller: &Caller, cursor: Option<&str>, mut limit: usize) -> Outcome<Page> {
    let list = caller.newest_first(View::Conversation)?;
    loop {
        let (records, pages) = caller.page_at(&list, cursor, limit).await?;
        let records = caller.visible(Record::all(records)).await;
        let messages = caller.show(&records).await;
        let fitting = count_fitting(messages.iter().map(sent_size));
        if fitting >= messages.len().min(limit) {
            return Ok((messages, records, pages.cursor().map(Into::into)));
        }
        // Only Band can make the cursor that follows a shorter page.
        limit = fitting;
    }
}

async fn with_own(caller: &Caller, before: Option<&str>, limit: usize) -> Outcome<Page> {
    let time_to_stop = Instant::now() + caller.context.time_left() * 3 / 4;
    let (mut latest, mut total, mut cursor) = (VecDeque::new(), 0, None);
    'pages: loop {
        let (page, next) = caller.context_page(cursor.as_deref()).await?;
        for record in caller.visible(page).await {
            if Some(record.id()) == before {
                break 'pages;
            }
            latest.push_front(record);
            latest.truncate(limit);
            total += 1;
        }
        match next {
            None if before.is_some() => return Err(invalid_cursor().into()),
            None => break,
            Some(_) if Instant::now() >= time_to_stop => {
                return Err(ToolError::new(
                    "This room is too long to read with `include_own` in one call. Leave that out, or \
                     use band_search_messages.",
                ));
            }
            next => cursor = next,
        }
    }
    let mut records = Vec::from(latest);
    let mut messages = caller.show(&records).await;
    let fitting = count_fitting(messages.iter().map(sent_size));
    messages.truncate(fitting);
    records.truncate(fitting);
    let oldest = records.last().filter(|_| fitting < total);
    let next_cursor = oldest.map(|oldest| format!("{BEFORE}{}", oldest.id()));
    Ok((messages, records, next_cursor))
}
