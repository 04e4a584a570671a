//! Messages: to send, sent, and received.

use serde::Serialize;
use serde_json::Value;

use crate::{body::Body, file_name, people::Participant};

/// A message to send.
#[derive(Debug, Clone)]
pub struct Draft {
    pub(crate) content: String,
    pub(crate) mentions: Vec<String>,
}

impl Draft {
    /// `content` for one or more participants, each named by a handle, an id or a name.
    pub fn new(
        content: impl Into<String>,
        mentions: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        Self { content: content.into(), mentions: mentions.into_iter().map(Into::into).collect() }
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
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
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
