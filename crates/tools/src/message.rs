//! Messages: to send, sent, and received.

use std::time::SystemTime;

use band_mcp_engine::RoomId;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    body::Body,
    file_name,
    notice::Notice,
    people::Participant,
    rules::{MAX_MESSAGE_BYTES, visible},
    time,
};

/// A message to send.
#[derive(Debug, Clone)]
pub struct Draft {
    pub(crate) content: String,
    pub(crate) mentions: Vec<String>,
    pub(crate) file_ids: Vec<String>,
}

impl Draft {
    /// The longest `content` that Band takes, in bytes.
    pub const MAX_BYTES: usize = MAX_MESSAGE_BYTES;

    /// The most files that Band takes on one message.
    pub const MAX_FILES: usize = 10;

    /// `content` for one or more participants, each named by a handle, an id or a name.
    pub fn new(
        content: impl Into<String>,
        mentions: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        let mentions = mentions.into_iter().map(Into::into).collect();
        Self { content: content.into(), mentions, file_ids: Vec::new() }
    }

    /// Has it carry a file that was [uploaded](crate::Caller::upload) to the room.
    #[must_use]
    pub fn with_file(mut self, file_id: &str) -> Self {
        self.file_ids.push(file_id.into());
        self
    }

    /// Whether anything shows in `content`. Band takes no other message.
    pub fn is_visible(content: &str) -> bool {
        visible(content).is_ok()
    }
}

/// Band's confirmation of a message or an event.
#[derive(Debug, Clone)]
pub struct Receipt {
    pub(crate) body: Body,
    pub(crate) recipients: Vec<Participant>,
}

impl Receipt {
    /// The id of what was stored; `None` if Band's reply could not be read.
    pub fn id(&self) -> Option<&str> {
        self.body.0.get("data").unwrap_or(&self.body.0)["id"].as_str()
    }

    /// Who was mentioned. An event mentions nobody.
    pub fn recipients(&self) -> &[Participant] {
        &self.recipients
    }
}

/// A message from someone in a room. Band may leave out any optional field.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Message {
    /// Its id.
    pub id: String,
    /// The sender, in a form that a reply can mention.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// The sender's id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sender_id: Option<String>,
    /// The sender's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sender_name: Option<String>,
    /// `User` or `Agent`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sender_type: Option<String>,
    /// When Band stored it, in ISO 8601.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inserted_at: Option<String>,
    /// The text, with handles in place of Band's markers for mentions.
    pub content: String,
    /// The files that it carries.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<Attachment>,
    /// Whether the agent's owner sent it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub from_owner: bool,
    /// The agent's mark, once it has touched the message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Delivery>,
    /// How many attempts at it the agent has begun, once there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempts: Option<usize>,
    /// Those attempts, oldest first, as far as Band lists them.
    #[serde(skip)]
    pub attempt_details: Vec<Attempt>,
    /// The ids of those whom it is addressed to.
    #[serde(skip)]
    pub recipient_ids: Vec<String>,
    /// Whether another agent of the agent's owner sent it.
    #[serde(skip)]
    pub from_owners_agent: bool,
    /// Its kind, if an agent's host posted it as a notice.
    #[serde(skip)]
    pub notice: Option<Notice>,
    /// Unlike `from`, never a name, which anyone can choose.
    #[serde(skip)]
    pub(crate) sender_handle: Option<String>,
}

impl Message {
    /// When Band stored it.
    pub fn time(&self) -> Option<SystemTime> {
        time::system_time(self.inserted_at.as_deref())
    }
}

/// One attempt of an agent at a message. Its times are by Band's clock.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attempt {
    /// When it was marked as `processing`.
    pub started: Option<SystemTime>,
    /// When it ended, unless it is open.
    pub ended: Option<SystemTime>,
    /// Whether it ended as `failed`.
    pub has_failed: bool,
    /// The reason that was given for that.
    pub error: Option<String>,
}

impl Attempt {
    pub(crate) fn of(record: &Value) -> Self {
        Self {
            started: time::system_time(record["started_at"].as_str()),
            ended: time::system_time(record["completed_at"].as_str()),
            has_failed: record["status"] == "failed",
            error: record["error"].as_str().map(Into::into),
        }
    }
}

/// The mark that a message has.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Delivery {
    /// An attempt is open.
    Processing,
    /// The last attempt succeeded.
    Processed,
    /// The last attempt failed.
    Failed,
}

/// A message with its room. It serializes as the inbox shows it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Mention {
    /// The room's id.
    #[serde(rename = "chat_id")]
    pub room: RoomId,
    /// The room's title, if Band listed one.
    #[serde(rename = "chat_title", skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// The message.
    #[serde(flatten)]
    pub message: Message,
    /// Whether only Band's socket has told of it. Band's lists then leave it out, and keep no record of its marks.
    #[serde(skip)]
    pub is_unlisted: bool,
}

impl Mention {
    /// `message` in the room with this id and title.
    pub fn new(room: RoomId, title: Option<String>, message: Message) -> Self {
        Self { room, title, message, is_unlisted: false }
    }
}

/// A file that a message carries.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Attachment {
    /// Its id.
    pub file_id: String,
    /// Its name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Its media type, as its sender gave it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content_type: Option<String>,
    /// Its size.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<u64>,
    /// When Band deletes it, in ISO 8601.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<String>,
}

impl Attachment {
    /// `None` for a record without an id, which nobody could read.
    pub(crate) fn of(record: &Value) -> Option<Self> {
        Some(Self {
            file_id: record["id"].as_str()?.into(),
            name: record["name"].as_str().map(|name| file_name::decode(name).into()),
            content_type: record["content_type"].as_str().map(Into::into),
            bytes: record["bytes"].as_u64(),
            expires_at: record["expires_at"].as_str().map(Into::into),
        })
    }

    pub(crate) fn all_of(message: &Value) -> impl Iterator<Item = Self> {
        message["attachments"].as_array().into_iter().flatten().filter_map(Self::of)
    }
}
