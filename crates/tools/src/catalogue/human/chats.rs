//! The user's rooms and their messages.

use band_mcp_client::{Body, Draft, parse_time};
use band_mcp_engine::InRoom;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use validator::{Validate, ValidationError};

use crate::catalogue::{
    advice::CHECK_MY_MESSAGE,
    arguments::NewRoom,
    json::{present, with_constant},
    notes::note_pin,
    paging::Paging,
    rules::{postable, require},
    tool::{Cx, Outcome, Tool, human, reads, reply, writes},
};

pub(crate) fn tools() -> Vec<Tool> {
    vec![
        reads("band_list_my_chats", list_my_chats).title("List my rooms"),
        writes(
            "band_create_my_chat_room",
            create_my_chat_room,
            "look for it with band_list_my_chats",
        )
        .title("Create a room as me"),
        reads("band_get_my_chat_room", get_my_chat_room).title("Show one of my rooms"),
        reads("band_list_my_chat_messages", list_my_chat_messages).title("Read messages as me"),
        writes("band_send_my_chat_message", send_my_chat_message, CHECK_MY_MESSAGE)
            .title("Send a message as me")
            .posts(),
    ]
}

/// Find the user's rooms and their ids. Returns a page of rooms, newest first.
#[derive(Deserialize, JsonSchema, Validate)]
struct ListMyChats {
    #[serde(flatten)]
    #[validate(nested)]
    paging: Paging,
}

async fn list_my_chats(input: ListMyChats, cx: Cx) -> Outcome {
    let caller = human(&cx)?;
    rooms(input.paging.read(&cx, &caller, caller.get("chats")).await?)
}

/// Open a new room that the user owns, with nobody else in it yet. Returns the room, with its id.
#[derive(Deserialize, JsonSchema, Validate)]
struct CreateMyChatRoom {
    #[serde(flatten)]
    #[validate(nested)]
    room: NewRoom,
}

async fn create_my_chat_room(input: CreateMyChatRoom, cx: Cx) -> Outcome {
    let caller = human(&cx)?;
    let request = caller.post("chats").json(&json!({"chat": present(&input.room)}));
    let room = caller.write(request).await?;
    note_pin(&cx);
    rooms(room)
}

/// See how one of the user's rooms stands. Returns its title, status, agents and task counts.
#[derive(Deserialize, JsonSchema, Validate)]
struct GetMyChatRoom {}

async fn get_my_chat_room(_: GetMyChatRoom, cx: Cx<InRoom>) -> Outcome {
    let caller = human(&cx)?;
    rooms(caller.read(caller.get(caller.chat()?)).await?)
}

fn rooms(body: Body) -> Outcome {
    reply(&with_constant(body, &["data", "agents"], "type", "Agent"))
}

/// Read a room as the user sees it: everyone's messages, and the agents' events. Returns a page, newest
/// first, in which `@[[id]]` is a mention.
#[derive(Deserialize, Serialize, JsonSchema, Validate)]
#[validate(schema(function = "has_one_start"))]
struct ListMyChatMessages {
    /// Only this type; `text` leaves out the events
    message_type: Option<MessageType>,
    /// Only those after this time, such as 2026-03-01T09:00:00Z
    #[schemars(with = "Option<String>")]
    since: Option<Moment>,
    #[serde(flatten, skip_serializing)]
    #[validate(nested)]
    paging: Paging,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum MessageType {
    Text,
    ToolCall,
    ToolResult,
    Thought,
    Error,
    Task,
    Attention,
    System,
    Participant,
}

#[derive(Deserialize, Serialize)]
#[serde(try_from = "String")]
struct Moment(Timestamp);

impl TryFrom<String> for Moment {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        parse_time(&text).map(Self).ok_or("give a time such as 2026-03-01T09:00:00Z, or a date")
    }
}

fn has_one_start(input: &ListMyChatMessages) -> Result<(), ValidationError> {
    let one = input.since.is_none() || input.paging.by_cursor.cursor.is_none();
    require(one, "Give `since` or `cursor`, not both")
}

async fn list_my_chat_messages(input: ListMyChatMessages, cx: Cx<InRoom>) -> Outcome {
    let caller = human(&cx)?;
    let page = input
        .paging
        .read(&cx, &caller, caller.get(caller.chat()? / "messages").query(&input))
        .await?;
    reply(&page)
}

/// Post a message to a room in the user's name. Agents see it only if they are among its recipients.
/// Returns the message's id and its recipients, not their answer.
#[derive(Deserialize, JsonSchema, Validate)]
struct SendMyChatMessage {
    /// The text
    #[validate(custom(function = "postable"))]
    content: String,
    /// Who gets it, separated by commas: handles, ids or names
    recipients: Recipients,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum Recipients {
    Text(String),
    List(Vec<String>),
}

async fn send_my_chat_message(input: SendMyChatMessage, cx: Cx<InRoom>) -> Outcome {
    let mentions = match input.recipients {
        Recipients::Text(text) => serde_json::from_str(&text).unwrap_or_else(|_| vec![text]),
        Recipients::List(list) => list,
    };
    let receipt = human(&cx)?.send(&Draft::new(input.content, mentions)).await?;
    reply(&receipt.into_body())
}
