//! The line in which the writes to one room wait.
//!
//! A line exists only while someone stands in it, so no cache eviction can reorder it.

use std::{collections::BTreeMap, sync::Arc};

use dashmap::{DashMap, Entry};
use tokio::sync::Notify;

use crate::RoomId;

/// A call's turn in its room. The next call in line goes on when this is dropped.
#[derive(Debug)]
#[must_use = "the turn ends when it is dropped"]
pub struct Turn {
    pub(crate) _place: Option<Place>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Lines(Arc<DashMap<RoomId, Line>>);

type Line = BTreeMap<u64, Arc<Notify>>;

impl Lines {
    pub(crate) fn join(&self, room: &RoomId) -> Place {
        let called = Arc::new(Notify::new());
        let mut line = self.0.entry(room.clone()).or_default();
        let number = line.last_key_value().map_or(0, |(last, _)| last + 1);
        if line.is_empty() {
            called.notify_one();
        }
        line.insert(number, Arc::clone(&called));
        Place { lines: self.clone(), room: room.clone(), number, called }
    }
}

#[derive(Debug)]
pub(crate) struct Place {
    lines: Lines,
    room: RoomId,
    number: u64,
    called: Arc<Notify>,
}

impl Place {
    pub(crate) async fn reach_front(self) -> Self {
        self.called.notified().await;
        self
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let Entry::Occupied(mut line) = self.lines.0.entry(self.room.clone()) else { return };
        line.get_mut().remove(&self.number);
        match line.get().first_key_value() {
            Some((next, called)) if *next > self.number => called.notify_one(),
            Some(_) => {}
            None => drop(line.remove()),
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::Lines;

    #[test]
    fn leaving_from_the_middle_lets_nobody_pass_and_an_empty_line_is_forgotten() {
        let (lines, room) = (Lines::default(), "deck".parse().unwrap());
        let [first, second, third] = [(); 3].map(|()| lines.join(&room));
        let mut third = Box::pin(third.reach_front());

        drop(second);
        assert!((&mut third).now_or_never().is_none());
        drop(first);
        assert!(third.now_or_never().is_some());
        assert!(lines.0.is_empty());
    }
}
