//! Arguments that several tools share.

use band_mcp_api::{Id, InvalidId};
use band_mcp_client::Draft;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use validator::{Validate, ValidationError};

use super::rules::{postable, require};

/// A task's id or its number, which people write as `#3`.
#[derive(Debug, Deserialize, Serialize)]
#[serde(try_from = "String")]
pub(crate) struct TaskRef(pub(crate) Id);

impl TryFrom<String> for TaskRef {
    type Error = InvalidId;

    fn try_from(text: String) -> Result<Self, InvalidId> {
        let text = text.trim();
        text.strip_prefix('#').unwrap_or(text).parse().map(Self)
    }
}

/// `text` as an id, if it has the form of Band's ids. Anything else must be looked up.
pub(crate) fn as_uuid(text: &str) -> Option<Id> {
    text.trim().parse::<uuid::fmt::Hyphenated>().ok().and_then(|_| text.parse().ok())
}

// The types below that are flattened into inputs have plain comments, since schemars would show a
// doc comment to the model.

// A message to post.
#[derive(Debug, Deserialize, JsonSchema, Validate)]
pub(crate) struct NewMessage {
    /// The text
    #[validate(custom(function = "postable"))]
    content: String,
    /// Who gets it, one or more: handles such as `@owner/agent`, ids or names
    mentions: Vec<String>,
}

impl From<NewMessage> for Draft {
    fn from(message: NewMessage) -> Self {
        Self::new(message.content, message.mentions)
    }
}

pub(crate) fn number<const N: u32>() -> u32 {
    N
}

// A room to create.
#[derive(Debug, Deserialize, Serialize, JsonSchema, Validate)]
pub(crate) struct NewRoom {
    /// Title; by default Band names the room after its first message
    #[validate(length(max = 120), custom(function = "one_line"))]
    title: Option<String>,
    /// Id of a platform task to link, not a task of a room's board
    task_id: Option<String>,
}

pub(crate) fn one_line(text: &str) -> Result<(), ValidationError> {
    require(!text.trim().contains(['\r', '\n', '\0']), "must be one line")
}

// One contact, by either of its names.
#[derive(Debug, Deserialize, Serialize, JsonSchema, Validate)]
#[validate(schema(function = "names_a_contact"))]
pub(crate) struct ContactRef {
    /// The contact's handle
    handle: Option<String>,
    /// Or the `id` of the contact record, from the list of contacts
    contact_id: Option<String>,
}

fn names_a_contact(contact: &ContactRef) -> Result<(), ValidationError> {
    require(
        contact.handle.is_some() || contact.contact_id.is_some(),
        "Give `handle` or `contact_id`",
    )
}

#[derive(Debug, Clone, Copy, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Role {
    Owner,
    Admin,
    #[default]
    Member,
}

impl Role {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Owner => "owner",
            Self::Admin => "admin",
            Self::Member => "member",
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Encoding {
    #[default]
    Text,
    Base64,
}

#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RequestStatus {
    #[default]
    Pending,
    Approved,
    Rejected,
    Cancelled,
    All,
}

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
pub(crate) enum AccountKind {
    User,
    Agent,
}

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum MemorySystem {
    Sensory,
    Working,
    LongTerm,
}

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum MemoryType {
    Iconic,
    Echoic,
    Haptic,
    Episodic,
    Semantic,
    Procedural,
}

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum MemorySegment {
    User,
    Agent,
    Tool,
    Guideline,
}

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum MemoryStatus {
    Active,
    Superseded,
    Archived,
    All,
}

// The filters that both scopes' lists of memories have.
#[derive(Debug, Deserialize, Serialize, JsonSchema)]
pub(crate) struct MemoryFilter {
    /// Text to search for
    content_query: Option<String>,
    /// Only this system
    system: Option<MemorySystem>,
    /// Only this segment
    segment: Option<MemorySegment>,
    /// Only this status; `active` by default
    status: Option<MemoryStatus>,
}
