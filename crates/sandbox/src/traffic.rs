//! Counts requests by method and path, in bounded memory.

use std::collections::HashMap;

use http::Method;
use uuid::Uuid;

/// Distinct paths that are counted exactly.
const EXACT_PATHS: usize = 100_000;
/// Further paths that are counted without their UUIDs. Past these, only the method is kept.
const FOLDED_PATHS: usize = 1_000;
const PATH_BYTES: usize = 512;

#[derive(Default)]
pub(crate) struct Traffic(HashMap<(Method, String), usize>);

impl Traffic {
    pub(crate) fn record(&mut self, method: &Method, path: &str) {
        let mut key = (method.clone(), path[..path.floor_char_boundary(PATH_BYTES)].to_owned());
        if self.lacks_room(&key, EXACT_PATHS) {
            let segments = key.1.split('/').filter(|segment| Uuid::try_parse(segment).is_err());
            key.1 = segments.collect::<Vec<_>>().join("/");
        }
        if self.lacks_room(&key, EXACT_PATHS + FOLDED_PATHS) {
            key.1.clear();
        }
        *self.0.entry(key).or_default() += 1;
    }

    pub(crate) fn count(&self, method: &str, path_contains: &str) -> usize {
        let filter = Filter::new(method, path_contains);
        let matching =
            self.0.iter().filter(|((method, path), _)| filter.matches(method.as_str(), path));
        matching.map(|(_, count)| count).sum()
    }

    fn lacks_room(&self, key: &(Method, String), cap: usize) -> bool {
        self.0.len() >= cap && !self.0.contains_key(key)
    }
}

/// Picks requests by their method and a part of their path.
#[derive(Clone, Debug)]
pub(crate) struct Filter {
    method: String,
    path_contains: String,
}

impl Filter {
    pub(crate) fn new(method: &str, path_contains: &str) -> Self {
        Self { method: method.to_owned(), path_contains: path_contains.to_owned() }
    }

    pub(crate) fn matches(&self, method: &str, path: &str) -> bool {
        (self.method == "*" || self.method.eq_ignore_ascii_case(method))
            && path.contains(&self.path_contains)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn past_the_cap_memory_stays_bounded_and_totals_stay_right() {
        let mut traffic = Traffic::default();
        for room in 0..EXACT_PATHS + 500 {
            let room = Uuid::from_u128(room as u128);
            traffic.record(&Method::POST, &format!("/chats/{room}/messages"));
        }
        for junk in 0..2 * FOLDED_PATHS {
            traffic.record(&Method::GET, &format!("/junk/{junk}"));
        }

        assert_eq!(traffic.0.len(), EXACT_PATHS + FOLDED_PATHS + 1);
        assert_eq!(traffic.count("POST", "/messages"), EXACT_PATHS + 500);
        assert_eq!(traffic.count("GET", ""), 2 * FOLDED_PATHS);
    }
}
