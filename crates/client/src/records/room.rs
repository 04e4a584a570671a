//! An account's rooms, in an order in which a cursor can go on.

use std::{cmp::Reverse, fmt, sync::Arc};

use band_mcp_engine::RoomId;
use serde::Deserialize;
use serde_json::Value;

use super::{
    Lenient,
    message::{Mention, Message},
};
use crate::text::time;

/// Newest first. Rooms that come or go between two calls move no other past a cursor.
pub type RoomList = Arc<[ListedRoom]>;

/// A room that an account is in.
#[derive(Debug, Clone)]
pub struct ListedRoom {
    /// Its id.
    pub id: RoomId,
    /// Its title, if Band listed one.
    pub title: Option<String>,
    /// In microseconds.
    created: i64,
}

#[derive(Deserialize)]
struct StoredRoom {
    id: String,
    #[serde(default, with = "Lenient")]
    title: Option<String>,
    #[serde(default, with = "Lenient")]
    inserted_at: Option<String>,
}

impl ListedRoom {
    /// `message` in this room.
    pub fn mention(&self, message: Message) -> Mention {
        Mention::new(self.id.clone(), self.title.clone(), message)
    }

    /// A cursor that goes on with this room.
    pub fn cursor(&self) -> RoomCursor {
        RoomCursor { created: Reverse(self.created), id: self.id.as_str().into() }
    }

    pub(crate) fn all(items: &[Value]) -> RoomList {
        let mut rooms: Vec<_> = items.iter().filter_map(Self::of).collect();
        rooms.sort_by_cached_key(Self::cursor);
        rooms.dedup_by(|one, other| one.id == other.id);
        rooms.into()
    }

    /// The one room of a caller that has one.
    pub(crate) fn only(id: &RoomId) -> RoomList {
        [Self { id: id.clone(), title: None, created: 0 }].into()
    }

    pub(crate) fn of(item: &Value) -> Option<Self> {
        let StoredRoom { id, title, inserted_at } = StoredRoom::deserialize(item).ok()?;
        let created = inserted_at.as_deref().and_then(time::parse);
        let created = created.map_or(0, jiff::Timestamp::as_microsecond);
        Some(Self { id: id.parse().ok()?, title, created })
    }
}

/// A place in a [`RoomList`], which holds even if its room is gone.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct RoomCursor {
    created: Reverse<i64>,
    id: String,
}

impl RoomCursor {
    /// Reads what its `Display` has written.
    pub fn parse(text: &str) -> Option<Self> {
        let (created, id) = text.trim().split_once('.')?;
        Some(Self { created: Reverse(created.parse().ok()?), id: id.into() })
    }

    /// How many of `rooms` lie before it.
    pub fn index_in(&self, rooms: &[ListedRoom]) -> usize {
        rooms.partition_point(|room| room.cursor() < *self)
    }
}

impl fmt::Display for RoomCursor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.created.0, self.id)
    }
}
