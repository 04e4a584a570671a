//! Rooms, and how a call comes to be bound to one.

use std::{fmt, str::FromStr, sync::Arc};

use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use unicase::Ascii;

use crate::{
    JsonObject, ToolError,
    schema::{CHAT_ID, Schema, whole},
};

/// Taken in place of [`CHAT_ID`], and never advertised.
const ALIAS: &str = "room_id";
const MAX_LENGTH: usize = 255;

/// The id of a room: 1 to 255 characters, without the spaces around them. Cheap to clone.
///
/// Band's ids are UUIDs, so two that differ only in ASCII case are equal. Each keeps its own spelling.
#[derive(derive_more::Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[debug("RoomId({:?})", self.as_str())]
pub struct RoomId(Ascii<Arc<str>>);

impl RoomId {
    /// The id as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for RoomId {
    type Err = InvalidRoomId;

    fn from_str(id: &str) -> Result<Self, InvalidRoomId> {
        let id = id.trim();
        if id.is_empty() || id.chars().nth(MAX_LENGTH).is_some() {
            return Err(InvalidRoomId);
        }
        Ok(Self(Ascii::new(id.into())))
    }
}

impl Serialize for RoomId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl fmt::Display for RoomId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The text was empty, or too long for a [`RoomId`].
#[derive(Debug, Clone, thiserror::Error)]
#[error("a room's id has 1 to 255 characters")]
#[non_exhaustive]
pub struct InvalidRoomId;

/// Whether a tool needs a room: [`InRoom`] or [`AnyRoom`], named in its [`Context`](crate::Context).
pub trait Binding: sealed::Bind + Send + Sync + 'static {}

/// The tool needs a room. The engine adds `chat_id` to its schema, unless a pin supplies it.
#[derive(Debug)]
pub struct InRoom(pub(crate) RoomId);

/// The tool works without a room. It still learns of one if the engine is pinned, or asks for
/// `chat_id` on every tool.
#[derive(Debug)]
pub struct AnyRoom(pub(crate) Option<RoomId>);

impl Binding for InRoom {}
impl Binding for AnyRoom {}

pub(crate) mod sealed {
    use super::{AnyRoom, InRoom, RoomId};

    pub trait Bind: Sized {
        const NEEDS_ROOM: bool;
        fn bind(room: Option<RoomId>) -> Option<Self>;
    }

    impl Bind for InRoom {
        const NEEDS_ROOM: bool = true;
        fn bind(room: Option<RoomId>) -> Option<Self> {
            room.map(Self)
        }
    }

    impl Bind for AnyRoom {
        const NEEDS_ROOM: bool = false;
        fn bind(room: Option<RoomId>) -> Option<Self> {
            Some(Self(room))
        }
    }
}

/// Where the calls of one [`Engine`](crate::Engine) handle get their room.
#[derive(Debug, Clone)]
pub(crate) enum RoomPolicy {
    WhereNeeded,
    EveryTool,
    Pinned(RoomId),
}

impl RoomPolicy {
    /// Whether the client has to name the room for a tool that does, or does not, need one.
    pub(crate) fn asks(&self, needs_room: bool) -> bool {
        match self {
            Self::WhereNeeded => needs_room,
            Self::EveryTool => true,
            Self::Pinned(_) => false,
        }
    }

    /// Takes the room out of `arguments`, leaving what belongs to `schema`.
    pub(crate) fn bind(
        &self,
        needs_room: bool,
        schema: &Schema,
        arguments: &mut JsonObject,
        notes: &mut Vec<String>,
    ) -> Result<Option<RoomId>, ToolError> {
        if let Self::Pinned(pin) = self {
            if take_named(schema, arguments).is_some_and(|id| parse(&id).as_ref() != Ok(pin)) {
                notes.push(format!("Ignored `chat_id`: this server is pinned to the room {pin}."));
            }
            return Ok(Some(pin.clone()));
        }
        if !self.asks(needs_room) {
            return Ok(None);
        }
        parse(&take_named(schema, arguments).ok_or_else(missing)?).map(Some)
    }
}

fn take_named(schema: &Schema, arguments: &mut JsonObject) -> Option<Value> {
    let is_set = |id: &Value| !id.is_null() && id != "";
    let named = arguments.shift_remove(CHAT_ID).filter(is_set);
    // Beside a `chat_id` that it contradicts, the alias stays, to be noted as an unknown argument.
    let alias = arguments.get(ALIAS).filter(|alias| is_set(alias));
    let contradicts = named.as_ref().zip(alias).is_some_and(|(named, alias)| named != alias);
    if contradicts || schema.has_property(ALIAS) {
        return named;
    }
    named.or(arguments.shift_remove(ALIAS).filter(is_set))
}

fn parse(id: &Value) -> Result<RoomId, ToolError> {
    let room = match id {
        Value::String(id) => id.parse().ok(),
        Value::Number(id) => whole(id).and_then(|id| id.to_string().parse().ok()),
        _ => None,
    };
    room.ok_or_else(|| {
        ToolError::new("`chat_id` must be a room's id: 1 to 255 characters of text.")
    })
}

pub(crate) fn missing() -> ToolError {
    ToolError::new("`chat_id` is required: give the id of the room to act in.")
}

/// Adds `chat_id` to an advertised schema, as its first required argument.
pub(crate) fn advertise(schema: &mut JsonObject) {
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        let property = json!({"type": "string", "description": "Room id", "maxLength": MAX_LENGTH});
        properties.insert(CHAT_ID.into(), property);
    }
    if let Value::Array(required) = schema.entry("required").or_insert_with(|| json!([])) {
        required.insert(0, CHAT_ID.into());
    }
}
