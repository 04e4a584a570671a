//! The outcomes of recent writes, so that a client's retry of a running call does not write twice.

use std::{collections::VecDeque, time::Instant};

use parking_lot::Mutex;

/// The outcomes of a room's latest turns. Use it only while holding the turn.
pub(crate) struct Recent<K, V>(Mutex<VecDeque<(Instant, K, V)>>);

impl<K: PartialEq, V: Clone> Recent<K, V> {
    /// The outcome under `wanted` of a call that was still running when this one `arrived`.
    pub(crate) fn overlapping(&self, wanted: &K, arrived: Instant) -> Option<V> {
        let mut recent = self.0.lock();
        // Turns go by arrival, so what ended before this call came is of no use to any later one.
        let stale = recent.partition_point(|(ended, ..)| *ended <= arrived);
        recent.drain(..stale);
        recent.iter().find(|(_, key, _)| key == wanted).map(|(.., value)| value.clone())
    }

    pub(crate) fn remember(&self, key: K, value: V) {
        self.0.lock().push_back((tokio::time::Instant::now().into_std(), key, value));
    }
}

impl<K, V> Default for Recent<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}
