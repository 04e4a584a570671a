//! A message to send, and Band's receipt for it.

use super::{body::Body, participant::Participant};
use crate::text::rules::{MAX_MESSAGE_BYTES, visible};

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

    /// Has it carry a file that was [uploaded](crate::Files::upload) to the room.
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

    /// Band's whole reply.
    pub fn into_body(self) -> Body {
        self.body
    }
}
