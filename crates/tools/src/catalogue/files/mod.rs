//! A room's files. No tool touches the local disk.

mod read;
mod send;

use band_mcp_client::{Attachment, Feature, MAX_PAGE, Page, Record};
use band_mcp_engine::InRoom;
use band_mcp_sanitize::{MAX_ITEMS_BYTES, sent_size};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::Instant;
use validator::Validate;

use crate::catalogue::{
    advice::CHECK_SENT_MESSAGE,
    json::present,
    tool::{Cx, Outcome, Tool, agent, reads, reply, writes},
};

/// Once it has found a file, the list ends after this many pages, with a cursor.
const MAX_PAGES: usize = 50;

pub(crate) fn tools() -> Vec<Tool> {
    vec![
        reads("band_list_room_files", list_room_files).title("List files"),
        reads("band_read_room_file", read::read_room_file).title("Read a file"),
        writes("band_send_room_file", send::send_room_file, CHECK_SENT_MESSAGE)
            .title("Share a file")
            .posts(),
    ]
}

/// Find the files of a room that you shared, or that were shared with you. Returns `files`, oldest first,
/// each with its `file_id`, name, type and size, and a `next_cursor` if more may follow.
#[derive(Deserialize, JsonSchema, Validate)]
struct ListRoomFiles {
    /// The `next_cursor` of your last call
    cursor: Option<String>,
}

#[derive(Serialize)]
struct SharedFile {
    #[serde(flatten)]
    file: Attachment,
    #[serde(skip_serializing_if = "Option::is_none")]
    shared_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    shared_at: Option<String>,
}

async fn list_room_files(input: ListRoomFiles, cx: Cx<InRoom>) -> Outcome {
    let caller = agent(&cx)?.needing(Feature::Files);
    // Band has no list of files: they are known only from the messages that carry them.
    let (mut found, mut cursor, mut limit) = (Vec::new(), input.cursor, MAX_PAGE);
    let time_to_stop = Instant::now() + cx.time_left() / 2;
    for page in 1.. {
        let Page { records: messages, next_cursor, .. } =
            caller.transcript().page_with_events(cursor.as_deref(), limit).await?;
        let with_files = messages.iter().filter(|message| !message.files.is_empty());
        let visible = caller.names().visible(with_files.cloned().collect()).await;
        let is_visible = |message: &Record| visible.iter().any(|record| record.id == message.id);
        let earlier = found.len();
        let fits = |message: &&Record| !is_visible(message) || add_files(&mut found, message);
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
        cursor = next_cursor;
        let has_enough = limit < MAX_PAGE || page >= MAX_PAGES;
        if cursor.is_none() || (has_enough && !found.is_empty()) || Instant::now() >= time_to_stop {
            break;
        }
    }
    if found.is_empty() {
        caller.profile().require(Feature::Files).await?;
        if cursor.is_some() {
            cx.note("The time ran out before the room's newer messages. Go on with `next_cursor`.");
        }
    }
    reply(&present(&json!({"files": found, "next_cursor": cursor})))
}

/// Adds the files of `message` that are new. Returns whether all still fit a result, as those of one
/// message always do.
fn add_files(found: &mut Vec<SharedFile>, message: &Record) -> bool {
    let earlier = found.len();
    for file in &message.files {
        if found.iter().all(|known| known.file.file_id != file.file_id) {
            found.push(SharedFile {
                file: file.clone(),
                shared_by: message.sender_name.clone(),
                shared_at: message.inserted_at.clone(),
            });
        }
    }
    earlier == 0 || earlier == found.len() || sent_size(found) <= MAX_ITEMS_BYTES
}
