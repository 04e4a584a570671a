//! A room's files. No tool touches the local disk.

mod name;
mod read;
mod send;

use band_mcp_engine::{InRoom, Reply, ToolError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use validator::Validate;

use crate::{Cx, Outcome, Tool, body::present, caller::Caller, failure::Feature};

/// A call stops after the page that brings it to either, and returns a cursor.
const MAX_FILES: usize = 100;
const MAX_PAGES: usize = 50;

pub(crate) fn tools() -> Vec<Tool> {
    vec![
        Tool::reads("band_list_room_files", list_room_files),
        Tool::reads("band_read_room_file", read::read_room_file),
        Tool::writes("band_send_room_file", send::send_room_file).posts(),
    ]
}

fn files(cx: &Cx<InRoom>) -> Outcome<Caller<'_, InRoom>> {
    Ok(Caller::agent(cx)?.needing(Feature::Files))
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Encoding {
    #[default]
    Text,
    Base64,
}

/// An attachment as a model reads it.
pub(crate) fn describe(attachment: &Value) -> Value {
    present(&json!({
        "file_id": attachment["id"],
        "name": attachment["name"].as_str().map(name::decode),
        "content_type": attachment["content_type"],
        "bytes": attachment["bytes"],
        "expires_at": attachment["expires_at"],
    }))
}

/// Find the files of a room that you shared, or that were shared with you. Returns `files`, oldest first,
/// each with its `file_id`, name, type and size, and a `next_cursor` if more may follow.
#[derive(Deserialize, JsonSchema, Validate)]
struct ListRoomFiles {
    /// The `next_cursor` of your last call
    cursor: Option<String>,
}

async fn list_room_files(input: ListRoomFiles, cx: Cx<InRoom>) -> Outcome {
    let band = files(&cx)?;
    // Band has no list of files: they are known only from the messages that carry them.
    let context = band.get(band.chat()? / "context");
    let (mut found, mut cursor) = (Vec::<Value>::new(), input.cursor);
    for _ in 0..MAX_PAGES {
        let (messages, rest) = band.page_at(&context, cursor.as_deref(), 100).await?;
        cursor = rest.cursor().map(Into::into);
        for message in &messages {
            for attachment in message["attachments"].as_array().into_iter().flatten() {
                if found.iter().all(|file| file["file_id"] != attachment["id"]) {
                    let mut file = describe(attachment);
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
        && let Some(feature) = band.lacking_feature().await
    {
        return Err(ToolError::new(feature.to_string()));
    }
    Reply::json(&present(&json!({"files": found, "next_cursor": cursor})))
}
