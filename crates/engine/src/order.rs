//! The queue in which the writes to one room wait. Each tenant has its own.
//!
//! A queue exists exactly as long as it holds a call, so no cache eviction can reorder the writes.

use std::{collections::BTreeMap, sync::Arc};

use dashmap::{DashMap, Entry};
use tokio::sync::Notify;

use crate::{RoomId, Tenant};

/// A call's turn in its room. The next call in the queue goes on when this is dropped.
#[derive(Debug)]
#[must_use = "the turn ends when it is dropped"]
pub struct WriteTurn {
    pub(crate) _entry: Option<QueueEntry>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct RoomQueues(Arc<DashMap<QueueId, Queue>>);

type QueueId = (Option<Tenant>, RoomId);
type Queue = BTreeMap<u64, Arc<Notify>>;

impl RoomQueues {
    pub(crate) fn join(&self, tenant: Option<&Tenant>, room: &RoomId) -> QueueEntry {
        let (id, at_front) = ((tenant.cloned(), room.clone()), Arc::new(Notify::new()));
        let mut queue = self.0.entry(id.clone()).or_default();
        let number = queue.last_key_value().map_or(0, |(last, _)| last + 1);
        if queue.is_empty() {
            at_front.notify_one();
        }
        queue.insert(number, Arc::clone(&at_front));
        QueueEntry { queues: self.clone(), id, number, at_front }
    }
}

#[derive(Debug)]
pub(crate) struct QueueEntry {
    queues: RoomQueues,
    id: QueueId,
    number: u64,
    at_front: Arc<Notify>,
}

impl QueueEntry {
    pub(crate) async fn reach_front(self) -> Self {
        self.at_front.notified().await;
        self
    }
}

impl Drop for QueueEntry {
    fn drop(&mut self) {
        let Entry::Occupied(mut queue) = self.queues.0.entry(self.id.clone()) else { return };
        queue.get_mut().remove(&self.number);
        match queue.get().first_key_value() {
            Some((next, at_front)) if *next > self.number => at_front.notify_one(),
            Some(_) => {}
            None => drop(queue.remove()),
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::RoomQueues;

    #[test]
    fn leaving_from_the_middle_lets_nobody_pass_and_an_empty_queue_is_forgotten() {
        let (queues, room) = (RoomQueues::default(), "deck".parse().unwrap());
        let [first, second, third] = [(); 3].map(|()| queues.join(None, &room));
        let mut third = Box::pin(third.reach_front());

        drop(second);
        assert!((&mut third).now_or_never().is_none());
        drop(first);
        assert!(third.now_or_never().is_some());
        assert!(queues.0.is_empty());
    }
}
