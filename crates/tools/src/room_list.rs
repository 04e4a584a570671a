//! An account's rooms, in an order in which a cursor can go on.

use std::{cmp::Reverse, sync::Arc};

use band_mcp_engine::RoomId;
use serde_json::Value;

use crate::{
    error::{Error, Result},
    message::{Mention, Message},
    time,
};

/// Newest first. Rooms that come or go between two calls move no other past a cursor.
pub(crate) type RoomList = Arc<[ListedRoom]>;

#[derive(Debug, Clone)]
pub(crate) struct ListedRoom {
    pub(crate) id: RoomId,
    pub(crate) title: Option<String>,
    /// In microseconds.
    created: i64,
}

impl ListedRoom {
    pub(crate) fn all(records: &[Value]) -> RoomList {
        let listed = records.iter().filter_map(|room| {
            let created = room["inserted_at"].as_str().and_then(time::parse);
            Some(Self {
                id: room["id"].as_str()?.parse().ok()?,
                title: room["title"].as_str().map(Into::into),
                created: created.map_or(0, jiff::Timestamp::as_microsecond),
            })
        });
        let mut rooms: Vec<_> = listed.collect();
        rooms.sort_by(|one, other| one.order().cmp(&other.order()));
        rooms.dedup_by(|one, other| one.id == other.id);
        rooms.into()
    }

    /// The one room of a caller that has one.
    pub(crate) fn only(id: &RoomId) -> RoomList {
        [Self { id: id.clone(), title: None, created: 0 }].into()
    }

    pub(crate) fn mention(&self, message: Message) -> Mention {
        Mention::new(self.id.clone(), self.title.clone(), message)
    }

    /// A cursor that goes on with this room.
    pub(crate) fn cursor(&self) -> String {
        format!("{}.{}", self.created, self.id)
    }

    /// The rooms from `cursor` on.
    pub(crate) fn starting_at<'a>(rooms: &'a [Self], cursor: Option<&str>) -> Result<&'a [Self]> {
        let Some(cursor) = cursor else { return Ok(rooms) };
        let parts = cursor.trim().split_once('.');
        let start = parts.and_then(|(created, id)| Some((Reverse(created.parse().ok()?), id)));
        let start = start.ok_or_else(invalid_cursor)?;
        Ok(&rooms[rooms.partition_point(|room| room.order() < start)..])
    }

    fn order(&self) -> (Reverse<i64>, &str) {
        (Reverse(self.created), self.id.as_str())
    }
}

pub(crate) fn invalid_cursor() -> Error {
    Error::invalid(
        "cursor",
        &"is not the `next_cursor` of such a call; copy it exactly, or leave it out",
    )
}
