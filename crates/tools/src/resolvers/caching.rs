//! A resolver for any room, which caches the ones that were used last.

use std::num::NonZeroUsize;

use band_mcp_client::{Band, Room};
use band_mcp_engine::{Resolver, RoomId, ToolError};
use lru::LruCache;
use parking_lot::Mutex;

use super::count_lookup;

const CAPACITY: NonZeroUsize = NonZeroUsize::new(128).unwrap();

/// Resolves every room of a [`Band`], and keeps the state of the 128 that were used last.
///
/// Evicting a room only costs its next send a roster read: a room that is still in use lives on in
/// the `Band`, and the order of its writes in the engine.
#[derive(Debug)]
pub struct CachingResolver {
    band: Band,
    no_room: Room,
    rooms: Mutex<LruCache<RoomId, Room>>,
}

impl CachingResolver {
    /// A resolver with an empty cache.
    pub fn new(band: Band) -> Self {
        Self { no_room: band.no_room(), band, rooms: Mutex::new(LruCache::new(CAPACITY)) }
    }

    fn room(&self, id: &RoomId) -> Room {
        let mut rooms = self.rooms.lock();
        count_lookup(rooms.contains(id));
        rooms.get_or_insert_ref(id, || self.band.room(id)).clone()
    }
}

impl Resolver for CachingResolver {
    type State = Room;

    async fn resolve(&self, room: Option<&RoomId>) -> Result<Room, ToolError> {
        Ok(room.map_or_else(|| self.no_room.clone(), |id| self.room(id)))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use band_mcp_client::Band;

    use super::CachingResolver;

    #[test]
    fn exactly_the_rooms_that_were_used_last_are_kept_and_the_others_leave_no_state() {
        let band = Band::new([]);
        let resolver = CachingResolver::new(band.clone());
        for room in (1..=1_000).flat_map(|room| [room, 0]) {
            resolver.room(&room.to_string().parse().unwrap());
        }
        let rooms = resolver.rooms.lock();
        let cached: BTreeSet<u32> =
            rooms.iter().map(|(id, _)| id.as_str().parse().unwrap()).collect();
        assert_eq!(cached, (874..=1_000).chain([0]).collect());
        assert_eq!(format!("{band:?}"), "Band { rooms: 128, .. }");
    }
}
