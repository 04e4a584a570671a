//! The rooms that a caller is in.

use band_mcp_engine::RoomId;
use serde_json::json;

use crate::{
    caller::Caller,
    error::{Error, ErrorKind, Result},
    list::MAX_PAGE,
    records::{ListedRoom, RoomList},
    scope::Scope,
};

/// The rooms that an account is in.
#[derive(Debug, Clone, Copy)]
pub struct Rooms<'a>(&'a Caller);

impl Caller {
    /// The account's rooms.
    pub fn rooms(&self) -> Rooms<'_> {
        Rooms(self)
    }
}

impl Rooms<'_> {
    /// All of them or, if the caller is in one, that.
    pub async fn list(self) -> Result<RoomList> {
        let caller = self.0;
        if caller.room.id().is_some() {
            return Ok(ListedRoom::only(caller.room_id()?));
        }
        let size = if caller.scope == Scope::Agent { "page_size" } else { "limit" };
        let rooms = caller.gather(caller.get("chats").query(&[(size, MAX_PAGE)])).await?;
        Ok(ListedRoom::all(&rooms))
    }

    /// Opens a room that holds the account alone.
    ///
    /// # Errors
    /// After [`MayBeStored`](crate::ErrorKind::MayBeStored), look for it in the [list](Self::list).
    pub async fn create(self, title: &str) -> Result<RoomId> {
        let request = self.0.post("chats").json(&json!({"chat": {"title": title}}));
        let room = ListedRoom::of(&self.0.write(request).await?.data());
        let unnamed = || Error::new(ErrorKind::MayBeStored, "Band has given the new room no id.");
        room.map(|room| room.id).ok_or_else(unnamed)
    }

    /// The title of the caller's room, if it has one.
    ///
    /// # Errors
    /// [`NotFound`](crate::ErrorKind::NotFound) if there is no such room, or the caller is not in it.
    pub async fn title(self) -> Result<Option<String>> {
        let room = self.0.read(self.0.get(self.0.chat()?)).await?.data();
        Ok(ListedRoom::of(&room).and_then(|room| room.title))
    }
}
