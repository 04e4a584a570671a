//! A message as it is shown: with handles, and as its reader stands to it.

use std::time::SystemTime;

use band_mcp_engine::RoomId;
use serde::Serialize;

use super::{
    attachment::Attachment,
    marks::{Attempt, Delivery},
};
use crate::text::{notice::Notice, time};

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
