//! What all rooms share, and where they put their actions.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use band_mcp_local_server::{
    engine::RoomId,
    tools::{Participant, Senders, SocketState},
};
use jiff::Timestamp;

use super::{
    budget::Budget,
    io::{Action, Call, Now, RoomAction},
    pause::Pause,
};
use crate::{offer::Offer, usage::Dollars, workspace::Workspace};

const REMEMBERED_MESSAGES: usize = 1_024;

#[derive(Debug, Clone)]
pub(crate) struct Limits {
    pub(crate) max_turns: usize,
    /// 0 is no limit.
    pub(crate) max_agent_turns: usize,
    pub(crate) turn_timeout: Duration,
    pub(crate) attempts: usize,
    /// For one day.
    pub(crate) budget: Option<Dollars>,
}

/// What stays the same for as long as a host runs.
#[derive(Debug, Clone)]
pub(crate) struct Rules {
    pub(crate) me: Participant,
    pub(crate) owner_id: Option<String>,
    pub(crate) senders: Senders,
    pub(crate) limits: Limits,
    pub(crate) needs_history: bool,
    /// Whether the agent remembers an earlier run, and can go on from where that was cut off.
    pub(crate) keeps_sessions: bool,
    /// Whether one run can answer several messages.
    pub(crate) merges_messages: bool,
    pub(crate) workspace: Workspace,
    /// All that the host logs is in it.
    pub(crate) span: tracing::Span,
}

/// What other hosts do in this one's folder.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Team {
    /// There are none.
    None,
    Idle,
    /// No turn may start in another room.
    WorksIn(RoomId),
}

pub(super) struct Surroundings {
    pub(super) rules: Rules,
    pub(super) started: Instant,
    pub(super) now: Instant,
    pub(super) wall: Timestamp,
    pub(super) socket: SocketState,
    pub(super) pause: Pause,
    pub(super) budget: Budget,
    /// How many rooms have a turn.
    pub(super) turns: usize,
    pub(super) team: Team,
    /// What the agent last offered in any room.
    pub(super) offer: Option<Arc<Offer>>,
    pub(super) no_turns_until: Instant,
    pub(super) closing_since: Option<Instant>,
    pub(super) actions: Vec<Action>,
    calls: u64,
    /// The latest messages that are dealt with. A read that began earlier may yet bring one as untouched.
    finished: VecDeque<String>,
}

impl Surroundings {
    pub(super) fn new(rules: Rules, Now { instant: now, wall }: Now) -> Self {
        Self {
            rules,
            started: now,
            now,
            wall,
            socket: SocketState::Connecting,
            pause: Pause::default(),
            budget: Budget::default(),
            turns: 0,
            team: Team::None,
            offer: None,
            no_turns_until: now,
            closing_since: None,
            actions: Vec::new(),
            calls: 0,
            finished: VecDeque::new(),
        }
    }

    pub(super) fn act(&mut self, room: &RoomId, action: RoomAction) {
        self.actions.push(Action::Room(room.clone(), action));
    }

    /// Returns the number under which the reply will come.
    pub(super) fn call(&mut self, room: &RoomId, call: Call) -> u64 {
        self.calls += 1;
        self.act(room, RoomAction::Call(self.calls, call));
        self.calls
    }

    pub(super) fn is_standing_by(&self) -> bool {
        self.socket == SocketState::HeldElsewhere
    }

    /// Whether no other runtime is known to hold the agent.
    pub(super) fn may_write(&self) -> bool {
        !matches!(self.socket, SocketState::Connecting | SocketState::HeldElsewhere)
    }

    pub(super) fn may_start_turns(&self) -> bool {
        let must_wait = self.pause.holds(self.now) || self.now < self.no_turns_until;
        self.may_write() && self.closing_since.is_none() && !must_wait
    }

    pub(super) fn note_finished(&mut self, message_id: &str) {
        self.finished.push_front(message_id.into());
        self.finished.truncate(REMEMBERED_MESSAGES);
    }

    pub(super) fn note_reopened(&mut self, message_id: &str) {
        self.finished.retain(|id| id != message_id);
    }

    pub(super) fn has_finished(&self, message_id: &str) -> bool {
        self.finished.iter().any(|id| id == message_id)
    }
}
