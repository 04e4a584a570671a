//! A file that a message carries.

use serde::{Deserialize, Serialize};

use super::Lenient;
use crate::text::file_name;

/// A file that a message carries.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, Serialize)]
#[serde(from = "StoredFile")]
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

#[derive(Deserialize)]
struct StoredFile {
    id: String,
    #[serde(default, with = "Lenient")]
    name: Option<String>,
    #[serde(default, with = "Lenient")]
    content_type: Option<String>,
    #[serde(default, with = "Lenient")]
    bytes: Option<u64>,
    #[serde(default, with = "Lenient")]
    expires_at: Option<String>,
}

impl From<StoredFile> for Attachment {
    fn from(stored: StoredFile) -> Self {
        Self {
            file_id: stored.id,
            name: stored.name.map(|name| file_name::decode(&name).into()),
            content_type: stored.content_type,
            bytes: stored.bytes,
            expires_at: stored.expires_at,
        }
    }
}
