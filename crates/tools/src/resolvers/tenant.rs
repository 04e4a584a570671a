//! A resolver for any Band key, which caches the ones that were used last.

use std::{collections::VecDeque, num::NonZeroUsize};

use band_mcp_client::{Band, Room, Tenants};
use band_mcp_engine::{Resolver, RoomId, Tenant, ToolError};
use lru::LruCache;
use parking_lot::Mutex;

use super::count_lookup;

const NEW_KEYS: NonZeroUsize = NonZeroUsize::new(256).unwrap();
const ACCEPTED_KEYS: NonZeroUsize = NonZeroUsize::new(2_048).unwrap();
const ROOMS_OF_A_KEY: usize = 8;

/// Resolves the rooms of every [`Tenant`], whose credential is its Band key.
///
/// It keeps the state of the 256 newest keys and of 2,048 older ones, each with its last 8 rooms. Only a key
/// that Band has accepted joins the older ones, so made-up keys cannot push those out.
/// An eviction costs a roster read: a key that is still in use lives on in the [`Tenants`].
#[derive(derive_more::Debug)]
#[debug("TenantResolver {{ {tenants:?}, .. }}")]
pub struct TenantResolver {
    tenants: Tenants,
    cache: Mutex<Cache>,
}

struct Cache {
    new: LruCache<Tenant, Held>,
    accepted: LruCache<Tenant, Held>,
}

struct Held {
    band: Band,
    /// The one that was used last is at the back.
    rooms: VecDeque<(RoomId, Room)>,
}

impl TenantResolver {
    /// A resolver with an empty cache.
    pub fn new(tenants: Tenants) -> Self {
        let cache = Cache { new: LruCache::new(NEW_KEYS), accepted: LruCache::new(ACCEPTED_KEYS) };
        Self { tenants, cache: cache.into() }
    }
}

impl Resolver for TenantResolver {
    type State = Room;

    async fn resolve(&self, _: Option<&RoomId>) -> Result<Room, ToolError> {
        Err(ToolError::new("This server has no key of its own, and the call brought none."))
    }

    async fn resolve_for(&self, tenant: &Tenant, room: Option<&RoomId>) -> Result<Room, ToolError> {
        let Cache { new, accepted } = &mut *self.cache.lock();
        if let Some(held) = accepted.get_mut(tenant).or_else(|| new.get_mut(tenant)) {
            return Ok(held.room(room));
        }
        let mut held = Held { band: self.tenants.band(tenant)?, rooms: VecDeque::new() };
        let room = held.room(room);
        if let Some((oldest, held)) = new.push(tenant.clone(), held)
            && held.band.is_accepted()
        {
            accepted.push(oldest, held);
        }
        Ok(room)
    }
}

impl Held {
    fn room(&mut self, id: Option<&RoomId>) -> Room {
        let Some(id) = id else { return self.band.no_room() };
        // The band knows the state of every room that is held here.
        let (room, before) = (self.band.room(id), self.rooms.len());
        self.rooms.retain(|(held, _)| held != id);
        count_lookup(self.rooms.len() < before);
        if self.rooms.len() == ROOMS_OF_A_KEY {
            self.rooms.pop_front();
        }
        self.rooms.push_back((id.clone(), room.clone()));
        room
    }
}
