//! Arguments that several tools share.

use band_mcp_api::{Id, InvalidId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use validator::{Validate, ValidationError};

use crate::{
    message::Draft,
    rules::{postable, require},
};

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

// A list that Band pages by number only.
#[derive(Debug, Deserialize, Serialize, JsonSchema, Validate)]
pub(crate) struct PageNumber {
    /// Page, from 1
    #[validate(range(min = 1))]
    page: Option<u32>,
    /// Items per page
    #[validate(range(min = 1))]
    page_size: Option<u32>,
}

// The same, with the defaults that the agent's lists have.
#[derive(Debug, Deserialize, Serialize, JsonSchema, Validate)]
pub(crate) struct AgentPage {
    /// Page, from 1
    #[serde(default = "number::<1>")]
    #[validate(range(min = 1))]
    page: u32,
    /// Items per page
    #[serde(default = "number::<50>")]
    #[validate(range(min = 1, max = 100))]
    page_size: u32,
}

pub(crate) fn number<const N: u32>() -> u32 {
    N
}

// A list that Band pages by cursor.
#[derive(Debug, Deserialize, Serialize, JsonSchema, Validate)]
pub(crate) struct Cursor {
    /// `next_cursor` of the page before
    pub(crate) cursor: Option<String>,
    /// Items per page
    #[validate(range(min = 1, max = 100))]
    pub(crate) limit: Option<u32>,
}

impl Cursor {
    /// The query, in which a `page_size` without a page number is a `limit`.
    pub(crate) fn or_size(&self, page_size: Option<u32>) -> Self {
        Self { cursor: self.cursor.clone(), limit: self.limit.or(page_size) }
    }
}

// A list that takes both styles, of which page numbers are deprecated and the two do not mix.
#[derive(Debug, Deserialize, JsonSchema, Validate)]
#[validate(schema(function = "one_style"))]
pub(crate) struct Paging {
    #[serde(flatten)]
    #[validate(nested)]
    pub(crate) by_cursor: Cursor,
    /// Page, from 1; prefer `cursor`
    #[validate(range(min = 1))]
    page: Option<u32>,
    /// Same as `limit`
    #[validate(range(min = 1))]
    page_size: Option<u32>,
}

fn one_style(paging: &Paging) -> Result<(), ValidationError> {
    require(
        paging.page.is_none() || paging.by_cursor.cursor.is_none(),
        "Give `cursor` or `page`, not both",
    )
}

impl Serialize for Paging {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Query {
            page: Option<u32>,
            page_size: Option<u32>,
            cursor: Option<String>,
            limit: Option<u32>,
        }

        let Cursor { cursor, limit } = self.by_cursor.or_size(self.page_size);
        match self.page {
            Some(_) => Query { page: self.page, page_size: limit, cursor: None, limit: None },
            None => Query { page: None, page_size: None, cursor, limit },
        }
        .serialize(serializer)
    }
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

fn one_line(text: &str) -> Result<(), ValidationError> {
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
