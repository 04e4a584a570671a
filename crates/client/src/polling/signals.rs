//! What Band's socket has said about each room. It only tells when to look: the truth is in REST.

use std::{
    collections::HashMap,
    future::pending,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

/// The state of one topic. If it is joined and equal to an earlier one, nothing was pushed in between.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Signal {
    /// A number for the present join, if there is one. Between two joins, pushes are missed.
    pub(crate) joined: Option<u64>,
    pub(crate) pushes: u64,
}

/// Follows one topic's [`Signal`]. Without a socket, it is never joined and never changes.
#[derive(Default)]
pub(crate) struct Subscription(Option<watch::Receiver<Signal>>);

impl Subscription {
    pub(crate) fn current(&mut self) -> Signal {
        self.0.as_mut().map(|signal| *signal.borrow_and_update()).unwrap_or_default()
    }

    /// Completes once it differs from what [`current`](Self::current) last gave.
    pub(crate) async fn changed(&mut self) {
        if let Some(signal) = &mut self.0
            && signal.changed().await.is_ok()
        {
            return;
        }
        pending::<()>().await;
    }
}

/// A topic on Band's socket.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Topic {
    /// The account's rooms, as it joins and leaves them.
    Rooms,
    /// The messages of the room with this id, in lower case.
    Room(String),
    /// The commands for an agent.
    Control,
}

/// The topics that waiters follow. One stays joined after its last waiter, for the next.
#[derive(Default)]
pub(crate) struct Signals {
    topics: Mutex<HashMap<Topic, Entry>>,
    /// Wakes the socket when there is a topic to join.
    pub(crate) wanted: Notify,
    joins: AtomicU64,
}

#[derive(Default)]
struct Entry {
    signal: watch::Sender<Signal>,
    is_requested: bool,
}

impl Signals {
    pub(crate) fn subscribe(&self, topic: Topic) -> Subscription {
        let mut topics = self.topics.lock();
        let entry = topics.entry(topic).or_default();
        if !entry.is_requested {
            self.wanted.notify_one();
        }
        Subscription(Some(entry.signal.subscribe()))
    }

    /// The topics to join now.
    pub(crate) fn take_wanted(&self) -> Vec<Topic> {
        let mut topics = self.topics.lock();
        let wanted = topics.iter_mut().filter(|(_, entry)| !entry.is_requested);
        let requested = wanted.map(|(topic, entry)| {
            entry.is_requested = true;
            topic.clone()
        });
        requested.collect()
    }

    pub(crate) fn set_joined(&self, topic: &Topic, is_joined: bool) {
        let joined = is_joined.then(|| self.joins.fetch_add(1, Relaxed));
        self.change(topic, |signal| signal.joined = joined);
    }

    pub(crate) fn pushed(&self, topic: &Topic) {
        self.change(topic, |signal| signal.pushes += 1);
    }

    pub(crate) fn pushed_in_every_room(&self) {
        for (topic, entry) in self.topics.lock().iter() {
            if matches!(topic, Topic::Room(_)) {
                entry.signal.send_modify(|signal| signal.pushes += 1);
            }
        }
    }

    /// Has the topics that are not joined asked for again, and forgets those that nobody follows.
    pub(crate) fn retry_unjoined(&self) {
        self.topics.lock().retain(|_, entry| {
            entry.is_requested &= entry.signal.borrow().joined.is_some();
            entry.is_requested || entry.signal.receiver_count() > 0
        });
        self.wanted.notify_one();
    }

    pub(crate) fn disconnected(&self) {
        for entry in self.topics.lock().values() {
            entry.signal.send_if_modified(|signal| signal.joined.take().is_some());
        }
        self.retry_unjoined();
    }

    fn change(&self, topic: &Topic, change: impl FnOnce(&mut Signal)) {
        if let Some(entry) = self.topics.lock().get(topic) {
            entry.signal.send_modify(change);
        }
    }
}
