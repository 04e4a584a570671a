//! A room's files. No tool touches the local disk.

mod read;
mod send;

use band_mcp_engine::{InRoom, Reply};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use validator::Validate;

use crate::{
    body::present,
    caller::Caller,
    catalogue::tool::{Cx, Outcome, Tool},
    message::Attachment,
    plan::Feature,
};

/// A listing ends, with a cursor, after the page that reaches either limit.
const MAX_FILES: usize = 100;
const MAX_PAGES: usize = 50;

pub(crate) fn tools() -> Vec<Tool> {
    vec![
        Tool::reads("band_list_room_files", list_room_files),
        Tool::reads("band_read_room_file", read::read_room_file),
        Tool::writes("band_send_room_file", send::send_room_file).posts(),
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
    let (mut found, mut cursor) = (Vec::<Value>::new(), input.cursor);
    for _ in 0..MAX_PAGES {
        let (messages, rest) = caller.page_at(&context, cursor.as_deref(), 100).await?;
        cursor = rest.cursor().map(Into::into);
        for message in &messages {
            for attachment in Attachment::all_of(message) {
                if found.iter().all(|file| file["file_id"] != attachment.file_id) {
                    let mut file = json!(attachment);
                    file["shared_by"] = message["sender_name"].clone();
                    file["shared_at"] = message["inserted_at"].clone();
                    found.push(present(&file));
                }
            }
        }
        if cursor.is_none() || found.len() >= MAX_FILES {
            break;
        }
    }
    if found.is_empty()
        && let Some(feature) = caller.missing_feature().await
    {
        return Err(feature.missing(None).into());
    }
    Reply::json(&present(&json!({"files": found, "next_cursor": cursor})))
}
