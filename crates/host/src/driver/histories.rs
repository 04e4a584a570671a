//! Reading a turn's history, which goes on from that of the room's last turn.

use std::{num::NonZeroUsize, sync::Arc};

use band_mcp_local_server::{
    engine::RoomId,
    tools::{self, Caller, History, Message, Senders},
};
use lru::LruCache;
use parking_lot::Mutex;

const MESSAGES: usize = 20;
const KEPT_ROOMS: NonZeroUsize = NonZeroUsize::new(256).unwrap();
/// A larger history is read anew each time.
const MAX_KEPT_BYTES: usize = 256 * 1024;

#[derive(Clone)]
pub(crate) struct Histories {
    senders: Senders,
    last: Arc<Mutex<LruCache<RoomId, History>>>,
}

impl Histories {
    pub(crate) fn new(senders: Senders) -> Self {
        Self { senders, last: Arc::new(Mutex::new(LruCache::new(KEPT_ROOMS))) }
    }

    /// `caller` is in `room`.
    pub(super) async fn read(
        &self,
        caller: &Caller,
        room: &RoomId,
        message: &Message,
    ) -> Result<History, tools::Error> {
        let last = self.last.lock().pop(room);
        let history = caller.transcript().history(message, &self.senders, MESSAGES, last).await?;
        let bytes: usize = history.messages().iter().map(|message| message.content.len()).sum();
        if bytes <= MAX_KEPT_BYTES {
            self.last.lock().put(room.clone(), history.clone());
        }
        Ok(history)
    }
}
