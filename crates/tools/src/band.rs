//! What the tools run against.

use std::{
    fmt,
    sync::{Arc, Weak},
    time::Duration,
};

use band_mcp_api::{Client, Id, Path};
use band_mcp_engine::{RoomId, ToolError};
use dashmap::DashMap;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::{
    Outcome, Scope,
    inbox::feed::{Backlogs, Feed},
    message::RecentSends,
    people::Person,
    roster::Roster,
};

/// How long what Band said about people is believed without asking again.
const FRESH_FOR: Duration = Duration::from_mins(5);

/// A Band platform, with a client for each scope in use. Cheap to clone.
#[derive(Clone)]
pub struct Band(Arc<Platform>);

struct Platform {
    accounts: PerScope<Option<Account>>,
    /// Every room that someone holds, so that no room ever has two states, whatever a cache evicts.
    live: DashMap<RoomId, Weak<RoomState>>,
    backlogs: Backlogs,
}

pub(crate) struct Account {
    pub(crate) client: Client,
    pub(crate) identity: Cached<Person>,
}

impl Band {
    /// The platform that these clients talk to. A tool whose scope has no client fails, and says so.
    pub fn new(clients: impl IntoIterator<Item = (Scope, Client)>) -> Self {
        let mut accounts = PerScope::<Option<Account>>::default();
        for (scope, client) in clients {
            accounts.0[scope as usize] = Some(Account { client, identity: Cached::default() });
        }
        Self(Arc::new(Platform { accounts, live: DashMap::new(), backlogs: Backlogs::default() }))
    }

    /// The state of a room. It makes no request, and lasts as long as a clone of it is kept.
    pub fn room(&self, id: &RoomId) -> Room {
        let mut live = self.0.live.entry(id.clone()).or_default();
        Room(live.upgrade().unwrap_or_else(|| {
            let state = self.state(Some(id.clone()));
            *live = Arc::downgrade(&state);
            state
        }))
    }

    /// The state for calls without a room.
    pub fn no_room(&self) -> Room {
        Room(self.state(None))
    }

    pub(crate) fn backlogs(&self) -> &Backlogs {
        &self.0.backlogs
    }

    fn state(&self, id: Option<RoomId>) -> Arc<RoomState> {
        Arc::new(RoomState { band: self.clone(), id, seats: PerScope::default() })
    }
}

impl fmt::Debug for Band {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Band").field("rooms", &self.0.live.len()).finish_non_exhaustive()
    }
}

/// What is known about one room: its roster, and the poll that its waiters share. Cheap to clone.
#[derive(Clone)]
pub struct Room(Arc<RoomState>);

struct RoomState {
    band: Band,
    id: Option<RoomId>,
    seats: PerScope<Seat>,
}

/// A room as one scope sees it.
#[derive(Default)]
pub(crate) struct Seat {
    pub(crate) roster: Roster,
    pub(crate) sends: RecentSends,
    pub(crate) feed: Feed,
}

impl Room {
    pub(crate) fn band(&self) -> &Band {
        &self.0.band
    }

    pub(crate) fn id(&self) -> Option<&RoomId> {
        self.0.id.as_ref()
    }

    pub(crate) fn seat(&self, scope: Scope) -> &Seat {
        self.0.seats.of(scope)
    }

    pub(crate) fn account(&self, scope: Scope) -> Outcome<&Account> {
        let account = self.0.band.0.accounts.of(scope).as_ref();
        account.ok_or_else(|| ToolError::new(format!("This server has no {} key.", scope.name())))
    }

    /// The room's id, checked for use in a URL.
    pub(crate) fn checked_id(&self) -> Outcome<Id> {
        let id = self.id().map_or("", RoomId::as_str);
        id.parse().map_err(|rule| ToolError::new(format!("`chat_id` is not valid: {rule}.")))
    }

    pub(crate) fn path(&self) -> Outcome<Path> {
        Ok(Path::from("chats") / &self.checked_id()?)
    }
}

impl Drop for RoomState {
    fn drop(&mut self) {
        if let Some(id) = &self.id {
            self.band.0.live.remove_if(id, |_, state| state.strong_count() == 0);
        }
    }
}

impl fmt::Debug for Room {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Room").field("id", &self.0.id).finish_non_exhaustive()
    }
}

#[derive(Default)]
struct PerScope<T>([T; 2]);

impl<T> PerScope<T> {
    fn of(&self, scope: Scope) -> &T {
        &self.0[scope as usize]
    }
}

/// A value that is believed for five minutes.
pub(crate) struct Cached<T>(Mutex<Option<(Instant, T)>>);

impl<T: Clone> Cached<T> {
    pub(crate) fn get(&self) -> Option<T> {
        let cached = self.0.lock();
        cached.as_ref().filter(|(at, _)| at.elapsed() < FRESH_FOR).map(|(_, value)| value.clone())
    }

    /// The value, if it was set at `start` or later.
    pub(crate) fn since(&self, start: Instant) -> Option<T> {
        self.0.lock().as_ref().filter(|(at, _)| *at >= start).map(|(_, value)| value.clone())
    }

    pub(crate) fn set(&self, value: Option<T>) {
        *self.0.lock() = value.map(|value| (Instant::now(), value));
    }
}

impl<T> Default for Cached<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}
