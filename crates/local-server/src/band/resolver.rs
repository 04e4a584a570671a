//! A resolver for any room, which caches the ones that were used last.

use std::{
    hash::{BuildHasher, RandomState},
    sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
};

use band_mcp_engine::{Resolver, RoomId, ToolError};
use band_mcp_tools::{Band, Room};
use lru::LruCache;
use parking_lot::Mutex;

const CAPACITY: usize = 128;
const STRIPES: usize = 8;

/// Resolves every room of a [`Band`], and keeps the state of the 128 that were used last.
///
/// Evicting a room only costs its next send a roster read: a room that is still in use lives on in
/// the `Band`, and the order of its writes in the engine.
#[derive(Debug)]
pub struct CachingResolver {
    band: Band,
    no_room: Room,
    /// Each room with the tick of its last use, split by hash so that calls seldom share a lock.
    /// The capacity is shared, so that an uneven hash wastes none.
    stripes: [Mutex<LruCache<RoomId, (u64, Room)>>; STRIPES],
    hasher: RandomState,
    ticks: AtomicU64,
    rooms: AtomicUsize,
}

impl CachingResolver {
    /// A resolver with an empty cache.
    pub fn new(band: Band) -> Self {
        Self {
            no_room: band.no_room(),
            band,
            stripes: std::array::from_fn(|_| Mutex::new(LruCache::unbounded())),
            hasher: RandomState::new(),
            ticks: 0.into(),
            rooms: 0.into(),
        }
    }

    fn room(&self, id: &RoomId) -> Room {
        let [hash, ..] = self.hasher.hash_one(id).to_le_bytes();
        let mut stripe = self.stripes[usize::from(hash) % STRIPES].lock();
        let now = self.ticks.fetch_add(1, Relaxed);
        if let Some((used, room)) = stripe.get_mut(id) {
            *used = now;
            metrics::counter!("band_mcp_room_cache_total", "result" => "hit").increment(1);
            return room.clone();
        }
        metrics::counter!("band_mcp_room_cache_total", "result" => "miss").increment(1);
        let room = self.band.room(id);
        stripe.put(id.clone(), (now, room.clone()));
        drop(stripe);
        if self.rooms.fetch_add(1, Relaxed) >= CAPACITY {
            self.evict();
        }
        room
    }

    /// Locks one stripe at a time, so it cannot deadlock with another eviction.
    fn evict(&self) {
        let oldest = |stripe: &&Mutex<LruCache<_, (u64, _)>>| {
            stripe.lock().peek_lru().map_or(u64::MAX, |(_, (used, _))| *used)
        };
        while self
            .stripes
            .iter()
            .min_by_key(oldest)
            .is_some_and(|stripe| stripe.lock().pop_lru().is_none())
        {}
        self.rooms.fetch_sub(1, Relaxed);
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

    use band_mcp_tools::Band;

    use super::{CAPACITY, CachingResolver};

    fn visit(resolver: &CachingResolver, room: usize) {
        resolver.room(&room.to_string().parse().unwrap());
    }

    fn cached(resolver: &CachingResolver) -> BTreeSet<usize> {
        let ids = resolver.stripes.iter().flat_map(|stripe| {
            stripe.lock().iter().map(|(id, _)| id.as_str().parse().unwrap()).collect::<Vec<_>>()
        });
        ids.collect()
    }

    #[test]
    fn exactly_the_rooms_that_were_used_last_are_kept() {
        let resolver = CachingResolver::new(Band::new([]));
        for room in 1..=1_000 {
            visit(&resolver, room);
            visit(&resolver, 0);
        }
        assert_eq!(cached(&resolver), (1_002 - CAPACITY..=1_000).chain([0]).collect());
    }

    #[test]
    fn many_threads_leave_the_cache_bounded_and_no_state_behind() {
        let band = Band::new([]);
        let resolver = CachingResolver::new(band.clone());
        std::thread::scope(|threads| {
            for stride in [1, 3, 7, 11, 13, 17, 19, 23] {
                let resolver = &resolver;
                threads.spawn(move || (0..2_000).for_each(|n| visit(resolver, n * stride % 1_000)));
            }
        });
        assert_eq!(cached(&resolver).len(), CAPACITY);
        assert_eq!(format!("{band:?}"), format!("Band {{ rooms: {CAPACITY}, .. }}"));
    }
}
