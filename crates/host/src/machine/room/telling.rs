//! Telling senders why their message has to wait, or will get no turn.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use band_mcp_local_server::tools::{EventKind, Message, Notice};

use super::Room;
use crate::{
    machine::{notices, request::is_from_person, surroundings::Surroundings},
    state::{Post, Told},
};

/// A shorter wait for a slot is not worth a word.
const NOTICEABLE_WAIT: Duration = Duration::from_secs(1);
/// Bounds the state of a room in which very many strangers write.
const MAX_TOLD: usize = 1_000;

impl Room {
    pub(super) fn tell_stranger(&mut self, message: &Message) {
        // The owner's answer to a question counts, whoever may start a turn.
        let may_be_an_answer = message.from_owner && self.question.is_some();
        let sender = message.sender_id.clone().unwrap_or_default();
        if is_from_person(message) && !may_be_an_answer && self.is_news(Told::NotAdmitted(sender)) {
            self.outbox.post_event(EventKind::Error, notices::not_admitted(message));
        }
    }

    pub(in crate::machine) fn wait_for_slot(&mut self, around: &Surroundings) {
        self.passed_over_since.get_or_insert(around.now);
    }

    pub(super) fn time_to_tell_of_wait(&self) -> Option<Instant> {
        self.passed_over_since.map(|since| since + NOTICEABLE_WAIT)
    }

    pub(super) fn tell_of_delays(&mut self, around: &mut Surroundings) {
        if self.waiting.is_empty() || around.pause.holds(around.now) {
            self.passed_over_since = None;
        }
        if self.waiting.is_empty() {
            return;
        }
        self.tell_of_pause(around);
        if self.time_to_tell_of_wait().is_some_and(|time| time <= around.now) {
            self.tell_of_other_room();
        }
        if self.turn.is_none() && !self.outbox.is_settling() && self.next_place(around).is_none() {
            self.tell_of_hold(around);
        }
    }

    fn tell_of_pause(&mut self, around: &mut Surroundings) {
        let Some(outage) = around.pause.outage(around.now) else { return };
        let (mut to, mut are_all_insiders) = (Vec::new(), true);
        for request in &self.waiting {
            if outage.is_news_to(&self.id, request.sender_id()) {
                to.push(request.sender_id().to_owned());
                are_all_insiders &= request.is_from_insider();
            }
        }
        if !to.is_empty() {
            let body = notices::paused(&outage.cause, outage.resets_at, are_all_insiders);
            self.outbox.post_notice(Post::notice(to, Notice::Paused, &body, self.latest));
        }
    }

    fn tell_of_other_room(&mut self) {
        let from_people = self.waiting.iter().filter(|request| request.is_from_person());
        for request in from_people {
            if self.memory.told.insert(Told::Busy(request.sender_id().into())) {
                self.outbox.post_event(EventKind::Thought, notices::busy(request.message()));
            }
        }
    }

    fn tell_of_hold(&mut self, around: &Surroundings) {
        let turns = around.rules.limits.max_agent_turns;
        let owner = around.rules.owner_id.clone();
        if self.memory.told.insert(Told::Hold(owner.clone().unwrap_or_default())) {
            tracing::warn!(
                "Agents have started {turns} turns in a row, so their messages now wait"
            );
            let body = notices::hold_for_owner(turns);
            match owner {
                Some(owner) => self.post_hold(owner, &body),
                None => self.outbox.post_event(EventKind::Error, body),
            }
        }
        let agents: BTreeSet<_> =
            self.waiting.iter().map(|request| request.sender_id().to_owned()).collect();
        for agent in agents {
            if self.memory.told.insert(Told::Hold(agent.clone())) {
                self.post_hold(agent, &notices::hold_for_agent(turns));
            }
        }
    }

    fn post_hold(&mut self, to: String, body: &str) {
        self.outbox.post_notice(Post::notice(vec![to], Notice::OnHold, body, self.latest));
    }

    fn is_news(&mut self, told: Told) -> bool {
        self.memory.told.len() < MAX_TOLD && self.memory.told.insert(told)
    }
}
