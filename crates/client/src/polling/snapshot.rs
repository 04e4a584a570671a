//! The newest messages of a room, as one poll found them.

use crate::{
    position::{Position, Stamp, WINDOW_MS},
    records::Record,
};

/// The most items that Band gives in one page.
pub(crate) const MAX_PAGE: usize = 100;

/// The newest messages of a room at one moment, oldest first.
#[derive(Debug)]
pub(crate) struct Snapshot {
    pub(crate) messages: Vec<Record>,
    /// It holds every message after this time.
    pub(crate) complete_after: i64,
    /// Whether reading stopped at a limit, and not where it was meant to.
    pub(crate) cut_short: bool,
    /// The newest that was read, even if the view leaves it out of `messages`.
    pub(crate) newest: Option<Stamp>,
    /// The position of a reader who wants only what comes later.
    pub(crate) end: Position,
    /// How many rows were read within the window for late commits, before the view left any out.
    pub(crate) window: usize,
    /// Whether its only reader has taken the messages, which were then dropped to free their memory.
    pub(crate) is_emptied: bool,
}

impl Snapshot {
    /// Whether it holds every message after the time `floor`.
    pub(crate) fn reaches(&self, floor: Option<i64>) -> bool {
        floor.is_none_or(|floor| self.complete_after <= floor)
    }

    /// Whether the newest message is so young that another may still commit behind it. This goes by our
    /// own clock: if that is wrong, such a message is only found later.
    pub(crate) fn is_recent(&self) -> bool {
        let now = jiff::Timestamp::now().as_millisecond();
        self.newest.is_some_and(|newest| (now - newest.at()).abs() < WINDOW_MS)
    }
}

pub(crate) fn end_of(messages: &[Record]) -> Position {
    Position::after(messages.iter().map(|message| message.stamp))
}

/// Which messages of a room a snapshot holds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum View {
    /// All that reach the caller.
    #[default]
    Conversation,
    /// Those that the caller has not dealt with. That there were none is remembered between waits.
    Inbox,
}

/// How to take a snapshot.
#[derive(Clone, Copy)]
pub(crate) struct SnapshotRequest {
    /// The floor of the reader who is furthest behind.
    pub(crate) floor: Option<i64>,
    pub(crate) page_size: usize,
    /// Leaves retrying to the caller.
    pub(crate) once: bool,
    pub(crate) view: View,
    /// Makes it a probe: if this is still the newest message, nothing more is read.
    pub(crate) unless_newest: Option<Stamp>,
    /// Whether the socket has announced a message.
    pub(crate) is_pushed: bool,
}

impl SnapshotRequest {
    pub(crate) fn new(view: View) -> Self {
        Self {
            floor: None,
            page_size: MAX_PAGE,
            once: false,
            view,
            unless_newest: None,
            is_pushed: false,
        }
    }
}
