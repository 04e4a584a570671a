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
    state::{OpenQuestion, Post},
};

/// An answer can cross the notice on its way.
const CROSSING_TIME: Duration = Duration::from_secs(5);
/// Bounds the state of a turn that asks without end.
const MAX_OPEN_QUESTIONS: usize = 100;

/// The agents whose questions were last withdrawn.
pub(super) struct Withdrawal {
    agents: BTreeSet<String>,
    made: Instant,
}

impl Room {
    pub(super) fn note_asked(&mut self, question: OpenQuestion) {
        let questions = &mut self.memory.open_questions;
        // A client's retry shares the first call's message.
        if questions.len() < MAX_OPEN_QUESTIONS
            && !questions.iter().any(|it| (&it.id, &it.to) == (&question.id, &question.to))
        {
            questions.push(question);
        }
    }

    /// An agent answers in order.
    pub(super) fn note_answered(&mut self, agent: &str) {
        if let Some(place) = self.memory.open_questions.iter().position(|it| it.to == agent) {
            self.memory.open_questions.remove(place);
        }
    }

    /// Withdraws each question whose turn is over.
    pub(super) fn withdraw_questions(&mut self, around: &mut Surroundings) {
        let (mut agents, mut ids) = (BTreeSet::new(), BTreeSet::new());
        for question in std::mem::take(&mut self.memory.open_questions) {
            let is_answer =
                |it: &&Request| it.sender_id() == question.to && it.sent() > Some(question.after);
            if self.has_request(&question.asked_for) {
                self.memory.open_questions.push(question);
            } else if let Some(answer) = self.waiting.iter().find(is_answer) {
                self.discard_answer(&answer.message().clone(), around);
            } else {
                agents.insert(question.to);
                ids.insert(question.id);
            }
        }
        if !agents.is_empty() {
            let (to, text) = (agents.iter().cloned().collect(), notices::withdrawn(&ids));
            // A late answer is saved, so no crash can lose it.
            self.outbox.post_late_answer(Post::notice(to, Notice::Withdrawn, &text, self.latest));
            self.withdrawal = Some(Withdrawal { agents, made: around.now });
        }
    }

    /// Whether `message` is the answer to a question that was withdrawn a moment ago.
    pub(super) fn has_crossed_withdrawal(&mut self, message: &Message, now: Instant) -> bool {
        let sender = message.sender_id.as_deref().unwrap_or_default();
        let recent = self.withdrawal.as_mut().filter(|it| now < it.made + CROSSING_TIME);
        let was_withdrawn = recent.is_some_and(|withdrawal| withdrawal.agents.remove(sender));
        was_withdrawn && self.memory.open_questions.iter().all(|question| question.to != sender)
    }

    /// It could also be a request of that agent's own, so the agent is told.
    pub(super) fn discard_answer(&mut self, answer: &Message, around: &mut Surroundings) {
        let (to, text) =
            (answer.sender_id.iter().cloned().collect(), notices::unread(answer, &around.rules));
        self.outbox.post_reply(Post::notice(to, Notice::NoAnswer, &text, answer.time()));
        self.use_up(answer.id.clone(), around);
    }

    /// Another host has withdrawn the messages whose ids its notice gives.
    pub(super) fn obey_withdrawal(&mut self, order: &Order, around: &mut Surroundings) {
        let is_meant = |request: &Request| {
            let mut words = order.message.content.split_whitespace();
            request.sender_id() == order.sender_id() && words.any(|word| word == request.id())
        };
        let (dropped, spared): (Vec<_>, Vec<_>) = self.waiting.drain(..).partition(is_meant);
        self.waiting = spared.into();
        let running = self.stoppable_request().filter(|request| is_meant(request));
        let is_running = running.is_some();
        let ended: Vec<_> =
            running.into_iter().chain(&dropped).map(|it| it.message().clone()).collect();
        if is_running {
            self.cancel_for_good(around);
        }
        for message in &ended {
            // A message would be taken as the answer to that agent's next question.
            self.outbox.post_event(EventKind::Thought, notices::dropped(message, &around.rules));
        }
        let ids = ended.into_iter().map(|message| message.id).collect();
        self.give_up_on(ids, "its sender has withdrawn it", order, around);
    }
}
