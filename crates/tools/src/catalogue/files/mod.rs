//! A room's files. No tool touches the local disk.

mod read;
mod send;

use band_mcp_engine::{InRoom, Reply};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;
use validator::Validate;

use crate::{
    body::present,
    caller::Caller,
    catalogue::tool::{Cx, Outcome, Tool},
    message::Attachment,
    plan::Feature,
    polling::snapshot::{MAX_PAGE, Record},
    size::{MAX_ITEMS_BYTES, sent_size},
};

/// Once it has found a file, the list ends after this many pages, with a cursor.
const MAX_PAGES: usize = 50;

pub(crate) fn tools() -> Vec<Tool> {
    vec![
        Tool::reads("band_list_room_files", list_room_files).title("List files"),
        Tool::reads("band_read_room_file", read::read_room_file).title("Read a file"),
        Tool::writes("band_send_room_file", send::send_room_file).title("Share a file").posts(),
    ]
}

/// Find the files of a room that you shared, or that were shared with you. Returns `files`, oldest first,
/// each with its `file_id`, name, type and size, and a `next_cursor` if more may follow.
#[derive(Deserialize, JsonSchema, Validate)]
struct ListRoomFiles {
    /// The `next_cursor` of your last call
    cursor: Option<String>,
}

async fn list_room_files(input: ListRoomFiles, cx: Cx<InRoom>) -> Outcome {
    let caller = Caller::agent(&cx)?.needing(Feature::FILES);
    // Band has no list of files: they are known only from the messages that carry them.
    let context = caller.get(caller.chat()? / "context");
    let (mut found, mut cursor, mut limit) = (Vec::new(), input.cursor, MAX_PAGE);
    let time_to_stop = Instant::now() + cx.time_left() / 2;
    for page in 1.. {
        let (messages, rest) = caller.page_at(&context, cursor.as_deref(), limit).await?;
        let with_files = messages.iter().filter(|it| Attachment::all_of(it).next().is_some());
        let visible = caller.visible(Record::all(with_files.cloned().collect())).await;
        let is_visible =
            |message: &Value| visible.iter().any(|record| message["id"] == record.id());
        let earlier = found.len();
        let fits = |message: &&Value| !is_visible(message) || add_files(&mut found, message);
        let fitting = messages.iter().take_while(fits).count();
        if fitting < messages.len().min(limit) {
            // Only Band can make the cursor that follows a shorter page.
            found.truncate(earlier);
            limit = fitting;
            if limit == 0 {
                break;
            }
            continue;
        }
        cursor = rest.cursor().map(Into::into);
        let has_enough = limit < MAX_PAGE || page >= MAX_PAGES;
        if cursor.is_none() || (has_enough && !found.is_empty()) || Instant::now() >= time_to_stop {
            break;
        }
    }
    if found.is_empty() {
        if let Some(feature) = caller.missing_feature().await {
            return Err(feature.missing(None).into());
        }
        if cursor.is_some() {
            cx.note("The time ran out before the room's newer messages. Go on with `next_cursor`.");
        }
    }
    Reply::json(&present(&json!({"files": found, "next_cursor": cursor})))
}

/// Adds the files of `message` that are new. Returns whether all still fit a result, as those of one
/// message always do.
fn add_files(found: &mut Vec<Value>, message: &Value) -> bool {
    let earlier = found.len();
    for attachment in Attachment::all_of(message) {
        if found.iter().all(|file| file["file_id"] != attachment.file_id) {
            let mut file = json!(attachment);
            file["shared_by"] = message["sender_name"].clone();
            file["shared_at"] = message["inserted_at"].clone();
            found.push(present(&file));
        }
    }
    earlier == 0 || earlier == found.len() || sent_size(found) <= MAX_ITEMS_BYTES
}
