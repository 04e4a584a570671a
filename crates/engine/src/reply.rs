//! What a call comes back with.

use std::{borrow::Cow, fmt};

use band_mcp_sanitize::{filter, replace_strings};
use serde::Serialize;
use serde_json::Value;

use crate::{JsonObject, text::clip};

/// The answer to a call. Its first block is the result; later ones are notes for the model.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Reply {
    /// The result, then any notes.
    pub content: Vec<Content>,
    /// The result as structured JSON, for programs.
    pub structured: Option<Value>,
    /// Whether the call failed.
    pub is_error: bool,
    /// Metadata for the client, which MCP calls `_meta`.
    pub meta: JsonObject,
}

impl Reply {
    /// A result in plain text.
    pub fn text(text: impl Into<String>) -> Self {
        Self::default().with(Content::Text(text.into()))
    }

    /// A result in compact JSON.
    ///
    /// # Errors
    /// If `value` has no JSON form, such as a map whose keys are not text.
    pub fn json(value: &impl Serialize) -> Result<Self, ToolError> {
        serde_json::to_string(value)
            .map(Self::text)
            .map_err(|error| ToolError::new(format!("The result is not valid JSON: {error}")))
    }

    /// Adds a block at the end.
    #[must_use]
    pub fn with(mut self, block: Content) -> Self {
        self.content.push(block);
        self
    }

    /// The text of the first block; empty if that is not text.
    pub fn result(&self) -> &str {
        match self.content.first() {
            Some(Content::Text(text)) => text,
            _ => "",
        }
    }

    /// Keeps the process's secrets from the model, whichever tool has come across one.
    pub(crate) fn filter_secrets(&mut self) {
        for block in &mut self.content {
            match block {
                Content::Text(text) => {
                    if let Cow::Owned(filtered) = filter(text) {
                        *text = filtered;
                    }
                }
                Content::Other(json) => replace_strings(json, &filter),
                Content::Image { .. } => {}
            }
        }
        if let Some(json) = &mut self.structured {
            replace_strings(json, &filter);
        }
    }
}

impl From<ToolError> for Reply {
    fn from(error: ToolError) -> Self {
        Self { is_error: true, ..Self::text(error.0) }
    }
}

/// One block of a [`Reply`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Content {
    /// Text.
    Text(String),
    /// A picture.
    Image {
        /// Its bytes, in base64.
        data: String,
        /// Its media type, such as `image/png`.
        mime_type: String,
    },
    /// Any other block, such as audio or a resource, in the JSON form that MCP gives it.
    Other(Value),
}

/// A failure that a model can act on: what went wrong and what to do next.
///
/// Any [`std::error::Error`] converts into it, so `?` works in a tool. The model reads that error's
/// text. The process's keys and tokens are hidden in it; map one that could hold another secret yourself.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ToolError(String);

impl ToolError {
    /// `second`, unless either has failed. Then the error names all that is wrong, so that one more call will do.
    pub(crate) fn both<T, U>(first: Result<T, Self>, second: Result<U, Self>) -> Result<U, Self> {
        match (first, second) {
            (Ok(_), second) => second,
            (Err(error), Ok(_)) => Err(error),
            (Err(first), Err(second)) => Err(Self::new(format!("{} {}", first.0, second.0))),
        }
    }

    /// A failure with this message, cut to stay under 1,000 characters.
    pub fn new(message: impl AsRef<str>) -> Self {
        Self(clip(&filter(message.as_ref()), 999).into_owned())
    }
}

impl fmt::Display for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl<E: std::error::Error> From<E> for ToolError {
    fn from(error: E) -> Self {
        Self::new(error.to_string())
    }
}

// The conversion above rules out `Error` itself, so these let `?` take it out of a tool again.
impl From<ToolError> for Box<dyn std::error::Error + Send + Sync> {
    fn from(error: ToolError) -> Self {
        error.0.into()
    }
}

impl From<ToolError> for Box<dyn std::error::Error> {
    fn from(error: ToolError) -> Self {
        error.0.into()
    }
}
