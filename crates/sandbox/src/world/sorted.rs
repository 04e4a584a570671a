use std::collections::{VecDeque, vec_deque};

use serde::Deserialize;

use super::Stamp;

/// Values in order of time, at most one for a stamp.
///
/// Entries come near the back and leave near the front, where a deque is cheap. Unlike a tree, it
/// also counts a range and jumps to a page without walking.
pub(crate) struct Sorted<T>(VecDeque<(Stamp, T)>);

impl<T> Sorted<T> {
    /// Does nothing if the stamp is taken.
    pub(crate) fn insert(&mut self, at: Stamp, value: T) {
        if self.0.back().is_none_or(|(last, _)| *last < at) {
            self.0.push_back((at, value));
        } else if let Err(place) = self.search(at) {
            self.0.insert(place, (at, value));
        }
    }

    pub(crate) fn remove(&mut self, at: Stamp) -> Option<T> {
        self.0.remove(self.search(at).ok()?).map(|(_, value)| value)
    }

    pub(crate) fn retain(&mut self, keep: impl Fn(&T) -> bool) {
        self.0.retain(|(_, value)| keep(value));
    }

    pub(crate) fn get(&self, at: Stamp) -> Option<&T> {
        self.0.get(self.search(at).ok()?).map(|(_, value)| value)
    }

    pub(crate) fn get_mut(&mut self, at: Stamp) -> Option<&mut T> {
        let place = self.search(at).ok()?;
        self.0.get_mut(place).map(|(_, value)| value)
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn values(&self) -> impl DoubleEndedIterator<Item = &T> {
        self.0.iter().map(|(_, value)| value)
    }

    pub(crate) fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.iter_mut().map(|(_, value)| value)
    }

    fn search(&self, at: Stamp) -> Result<usize, usize> {
        self.0.binary_search_by_key(&at, |(at, _)| *at)
    }
}

impl<T> Default for Sorted<T> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

#[derive(Clone, Copy, Deserialize, Eq, PartialEq)]
pub(crate) enum Order {
    #[serde(rename = "asc")]
    OldestFirst,
    #[serde(rename = "desc")]
    NewestFirst,
}

/// A stretch of time, without its ends, and the direction to read it in.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub order: Order,
    pub after: Option<Stamp>,
    pub before: Option<Stamp>,
}

impl Span {
    pub(crate) fn all(order: Order) -> Self {
        Self::beyond(None, order)
    }

    /// What a reader going in this direction meets after `seen`.
    pub(crate) fn beyond(seen: Option<Stamp>, order: Order) -> Self {
        match order {
            Order::OldestFirst => Self { order, after: seen, before: None },
            Order::NewestFirst => Self { order, after: None, before: seen },
        }
    }

    /// Reads lists that share no entry as if they were one.
    pub(crate) fn over<'a, T>(
        self,
        lists: impl IntoIterator<Item = &'a Sorted<T>>,
    ) -> Merge<'a, T> {
        let runs = lists.into_iter().map(|Sorted(entries)| {
            let start = entries.partition_point(|(at, _)| self.after.is_some_and(|t| *at <= t));
            let end = entries.partition_point(|(at, _)| self.before.is_none_or(|t| *at < t));
            entries.range(start..end.max(start))
        });
        Merge { runs: runs.filter(|run| run.len() > 0).collect(), order: self.order }
    }
}

pub(crate) struct Merge<'a, T> {
    runs: Vec<vec_deque::Iter<'a, (Stamp, T)>>,
    order: Order,
}

impl<'a, T> Iterator for Merge<'a, T> {
    type Item = (Stamp, &'a T);

    fn next(&mut self) -> Option<Self::Item> {
        let runs = self.runs.iter_mut().filter(|run| run.len() > 0);
        let (at, value) = match self.order {
            Order::OldestFirst => {
                runs.min_by_key(|run| (**run).clone().next().map(|e| e.0))?.next()
            }
            Order::NewestFirst => {
                runs.max_by_key(|run| (**run).clone().next_back().map(|e| e.0))?.next_back()
            }
        }?;
        Some((*at, value))
    }

    fn nth(&mut self, skipped: usize) -> Option<Self::Item> {
        let (at, value) = match (self.runs.as_mut_slice(), self.order) {
            ([only], Order::OldestFirst) => only.nth(skipped),
            ([only], Order::NewestFirst) => only.nth_back(skipped),
            _ => return std::iter::from_fn(|| self.next()).nth(skipped),
        }?;
        Some((*at, value))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let len = self.runs.iter().map(ExactSizeIterator::len).sum();
        (len, Some(len))
    }
}

impl<T> ExactSizeIterator for Merge<'_, T> {}

impl<T> Clone for Merge<'_, T> {
    fn clone(&self) -> Self {
        Self { runs: self.runs.clone(), order: self.order }
    }
}
