//! Taking back the questions of a turn that has ended without its answer.
//!
//! Nobody awaits their answers any more. Left alone, a teammate would work on, and its answer would start a turn
//! here, or pass for the answer to the next question. So a notice tells that teammate's host to stop.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use band_mcp_local_server::tools::{EventKind, Message, Notice};

use super::Room;
use crate::{
    machine::{command::Order, notices, request::Request, surroundings::Surroundings},
    state::Post,
};

/// An answer can cross the notice on its way.
const CROSSING_TIME: Duration = Duration::from_secs(5);

/// The agents whose questions were last withdrawn.
pub(super) struct Withdrawal {
    agents: BTreeSet<String>,
    made: Instant,
}

impl Room {
    pub(super) fn withdraw_questions(&mut self, around: &mut Surroundings) {
        let mut agents = std::mem::take(&mut self.memory.awaited);
        let has_answered = |request: &&Request| agents.remove(request.sender_id());
        let answers: Vec<_> =
            self.waiting.iter().filter(has_answered).map(|it| it.message().clone()).collect();
        for answer in answers {
            self.discard_answer(&answer, around);
        }
        if !agents.is_empty() {
            let to = agents.iter().cloned().collect();
            self.outbox.post_reply(Post::notice(
                to,
                Notice::Withdrawn,
                notices::WITHDRAWN,
                self.latest,
            ));
            self.withdrawal = Some(Withdrawal { agents, made: around.now });
        }
    }

    /// Whether `message` is the answer to a question that was withdrawn a moment ago.
    pub(super) fn has_crossed_withdrawal(&mut self, message: &Message, now: Instant) -> bool {
        let sender = message.sender_id.as_deref().unwrap_or_default();
        let recent = self.withdrawal.as_mut().filter(|it| now < it.made + CROSSING_TIME);
        let was_withdrawn = recent.is_some_and(|withdrawal| withdrawal.agents.remove(sender));
        was_withdrawn && !self.memory.awaited.contains(sender)
    }

    /// It could also be a request of that agent's own, so the agent is told.
    pub(super) fn discard_answer(&mut self, answer: &Message, around: &mut Surroundings) {
        let (to, text) =
            (answer.sender_id.iter().cloned().collect(), notices::unread(answer, &around.rules));
        self.outbox.post_reply(Post::notice(to, Notice::NoAnswer, &text, answer.time()));
        self.use_up(answer.id.clone(), around);
    }

    /// Another host has withdrawn its agent's last message to this one.
    pub(super) fn obey_withdrawal(&mut self, order: &Order, around: &mut Surroundings) {
        let is_meant = |request: &Request| {
            request.sender_id() == order.sender_id() && request.sent() <= order.message.time()
        };
        let waiting =
            self.waiting.iter().rposition(is_meant).and_then(|place| self.waiting.remove(place));
        let running =
            self.stoppable_request().filter(|request| waiting.is_none() && is_meant(request));
        let is_running = running.is_some();
        let Some(message) = waiting.as_ref().or(running).map(|request| request.message().clone())
        else {
            return self.use_up(order.message.id.clone(), around);
        };
        if is_running {
            self.cancel_for_good(around);
        }
        // A message would be taken as the answer to that agent's next question.
        self.outbox.post_event(EventKind::Thought, notices::dropped(&message, &around.rules));
        self.give_up_on(vec![message.id], "its sender has withdrawn it", order, around);
    }
}
