//! Reading a room's earlier messages.

use std::collections::VecDeque;

use band_mcp_client::{Caller, Message, Record};
use band_mcp_engine::InRoom;
use band_mcp_sanitize::{count_fitting, sent_size};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tokio::time::Instant;
use validator::Validate;

use crate::catalogue::{
    arguments::number,
    json::present,
    tool::{Cx, Failure, Outcome, Tool, agent, reads, reply},
};

/// What the cursor of a list with the agent's own messages starts with. The oldest id shown follows.
const BEFORE: &str = "before.";

pub(crate) fn tools() -> Vec<Tool> {
    vec![reads("band_read_messages", read_messages).title("Read messages")]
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

/// Newest first.
struct Read {
    messages: Vec<Message>,
    records: Vec<Record>,
    /// It leads to the messages before these.
    next_cursor: Option<String>,
}

async fn read_messages(input: ReadMessages, cx: Cx<InRoom>) -> Outcome {
    let caller = agent(&cx)?;
    let (limit, cursor) = (input.limit as usize, input.cursor.as_deref());
    let mut conversation = caller.conversation();
    if cursor.is_none() {
        conversation.start_now().await?;
    }
    let mut read = match cursor.map(|cursor| cursor.strip_prefix(BEFORE)) {
        Some(Some(before)) => with_own(&caller, Some(before), limit).await?,
        None if input.include_own => with_own(&caller, None, limit).await?,
        Some(None) if input.include_own => return Err(Failure::invalid_cursor()),
        _ => mentions_only(&caller, cursor, limit).await?,
    };
    conversation.skip(&read.records);
    read.messages.reverse();
    reply(&present(&json!({
        "messages": read.messages,
        "next_cursor": read.next_cursor,
        "after": conversation.after(),
    })))
}

async fn mentions_only(caller: &Caller, cursor: Option<&str>, mut limit: usize) -> Outcome<Read> {
    loop {
        let page = caller.timeline().page(cursor, limit).await?;
        let records = caller.names().visible(page.records).await;
        let messages = caller.names().show(&records).await;
        let fitting = count_fitting(messages.iter().map(sent_size));
        if fitting >= messages.len().min(limit) {
            return Ok(Read { messages, records, next_cursor: page.next_cursor });
        }
        // Only Band can make the cursor that follows a shorter page.
        limit = fitting;
    }
}

async fn with_own(caller: &Caller, before: Option<&str>, limit: usize) -> Outcome<Read> {
    let time_to_stop = Instant::now() + caller.time_left() * 3 / 4;
    let (mut latest, mut total, mut cursor) = (VecDeque::new(), 0, None);
    'pages: loop {
        let page = caller.transcript().page(cursor.as_deref()).await?;
        for record in caller.names().visible(page.records).await {
            if before == Some(&record.id) {
                break 'pages;
            }
            latest.push_front(record);
            latest.truncate(limit);
            total += 1;
        }
        match page.next_cursor {
            None if before.is_some() => return Err(Failure::invalid_cursor()),
            None => break,
            Some(_) if Instant::now() >= time_to_stop => {
                return Err(Failure::new(
                    "This room is too long to read with `include_own` in one call. Leave that out, or \
                     use band_search_messages.",
                ));
            }
            next => cursor = next,
        }
    }
    let mut records = Vec::from(latest);
    let mut messages = caller.names().show(&records).await;
    let fitting = count_fitting(messages.iter().map(sent_size));
    messages.truncate(fitting);
    records.truncate(fitting);
    let oldest = records.last().filter(|_| fitting < total);
    let next_cursor = oldest.map(|oldest| format!("{BEFORE}{}", oldest.id));
    Ok(Read { messages, records, next_cursor })
}
