//! How far a reader has read a conversation, as the `after` token.
//!
//! A message can commit behind one that was already seen, so a single "newest seen" would skip it. A
//! position is therefore a floor, up to which everything counts as seen, and the messages seen above it. The floor
//! trails the newest of them by [`WINDOW_MS`] or [`WINDOW_MESSAGES`], whichever is less. All times are
//! Band's.
//!
//! The token is URL-safe base64 of: a version byte; the floor plus one, in 6 bytes; for each message its
//! distance above the floor in 2 bytes and the hash of its id in 4; and 4 bytes that check all that and
//! the conversation's name. Numbers are big-endian, and times in milliseconds.

use std::collections::BTreeMap;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use sha2::{Digest, Sha256};

pub(crate) const WINDOW_MS: i64 = 60_000;
pub(crate) const WINDOW_MESSAGES: usize = 48;

const VERSION: u8 = 1;
const MAX_TIME: i64 = (1 << 48) - 2;

/// What identifies a message in a position.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Stamp {
    at: i64,
    id: u32,
}

impl Stamp {
    pub(crate) fn new(unix_ms: i64, id: &str) -> Self {
        Self {
            at: unix_ms.clamp(0, MAX_TIME),
            id: u32::from_be_bytes(short_hash(&[id.as_bytes()])),
        }
    }

    pub(crate) fn at(self) -> i64 {
        self.at
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Position {
    floor: i64,
    /// The time of each message seen above the floor, by the hash of its id.
    seen: BTreeMap<u32, i64>,
}

impl Position {
    /// The position of a reader who has seen all of `stamps`.
    pub(crate) fn after(stamps: impl IntoIterator<Item = Stamp>) -> Self {
        let mut position = Self { floor: -1, seen: BTreeMap::new() };
        position.advance(stamps, None);
        position
    }

    /// No message at or before this time is new.
    pub(crate) fn floor(&self) -> i64 {
        self.floor
    }

    /// The time of the newest message that was seen.
    pub(crate) fn newest(&self) -> i64 {
        self.seen.values().copied().max().unwrap_or(self.floor)
    }

    /// Counts one message as seen, and says nothing about those before it.
    pub(crate) fn skip(&mut self, stamp: Stamp) {
        self.seen.insert(stamp.id, stamp.at);
    }

    pub(crate) fn is_new(&self, stamp: Stamp) -> bool {
        stamp.at > self.floor && !self.seen.contains_key(&stamp.id)
    }

    /// Counts `delivered` as seen. Deliver oldest first, and name the oldest new message that was held
    /// back, so that the floor stays below it.
    pub(crate) fn advance(
        &mut self,
        delivered: impl IntoIterator<Item = Stamp>,
        held_back: Option<Stamp>,
    ) {
        self.seen.extend(delivered.into_iter().map(|stamp| (stamp.id, stamp.at)));
        let mut times: Vec<_> = self.seen.values().copied().collect();
        times.sort_unstable_by(|a, b| b.cmp(a));
        let Some(newest) = times.first() else { return };
        // Messages of one instant stay on one side of the floor, since another may still join them.
        let by_count = times.get(WINDOW_MESSAGES - 1).map_or(-1, |time| time - 1);
        let floor = by_count
            .max(newest - WINDOW_MS - 1)
            .min(held_back.map_or(MAX_TIME, |held| held.at - 1));
        self.floor = self.floor.max(floor);
        self.seen.retain(|_, at| *at > self.floor);
    }

    pub(crate) fn encode(&self, conversation: &str) -> String {
        let mut bytes = vec![VERSION];
        bytes.extend(&(self.floor + 1).to_be_bytes()[2..]);
        for (id, at) in &self.seen {
            bytes.extend(u16::try_from(at - self.floor).unwrap_or(u16::MAX).to_be_bytes());
            bytes.extend(id.to_be_bytes());
        }
        bytes.extend(short_hash(&[&bytes, conversation.as_bytes()]));
        URL_SAFE_NO_PAD.encode(bytes)
    }

    /// `None` for a token that is damaged, or from another conversation.
    pub(crate) fn decode(token: &str, conversation: &str) -> Option<Self> {
        let bytes = URL_SAFE_NO_PAD.decode(token.trim()).ok()?;
        let (body, check) = bytes.split_last_chunk::<4>()?;
        let ([VERSION, floor @ ..], entries) = body.split_first_chunk::<7>()? else {
            return None;
        };
        let (entries, []) = entries.as_chunks::<6>() else { return None };
        if *check != short_hash(&[body, conversation.as_bytes()]) {
            return None;
        }
        let floor = floor.iter().fold(0, |number, &byte| number << 8 | i64::from(byte)) - 1;
        let entry = |&[high, low, a, b, c, d]: &[u8; 6]| {
            let at = floor + i64::from(u16::from_be_bytes([high, low]));
            (at <= MAX_TIME).then_some((u32::from_be_bytes([a, b, c, d]), at))
        };
        Some(Self { floor, seen: entries.iter().map(entry).collect::<Option<_>>()? })
    }
}

fn short_hash(parts: &[&[u8]]) -> [u8; 4] {
    let [a, b, c, d, ..]: [u8; 32] =
        parts.iter().fold(Sha256::new(), Sha256::chain_update).finalize().into();
    [a, b, c, d]
}

// Spelled out, since the fuzz target includes this file by its path.
#[cfg(test)]
#[path = "position/tests.rs"]
mod tests;
