//! Asking the owner for permission, in the room.

use std::time::SystemTime;

use band_mcp_local_server::tools::{EventKind, Message, Notice};

use super::Room;
use crate::{
    machine::{
        approval::{Question, Response},
        io::{Decision, RoomAction},
        notices,
        surroundings::Surroundings,
    },
    state::Post,
    text::one_line,
};

impl Room {
    pub(super) fn ask_owner(&mut self, action: String, around: &mut Surroundings) {
        let start = one_line(&action, 200);
        if self.always_allowed.contains(&action) {
            tracing::info!("Allowed, as the owner said earlier: {start}");
            return around.act(
                &self.id,
                RoomAction::Decide(Decision { is_allowed: true, used: Vec::new() }),
            );
        }
        let Some(owner) = around.rules.owner_id.clone() else {
            return self.refuse_unanswered("Band names no owner for it", around);
        };
        tracing::info!("Asking the owner to allow: {start}");
        let post =
            Post::notice(vec![owner], Notice::Other, &notices::question(&action), self.latest);
        self.outbox.post_question(post);
        self.question = Some(Question::new(action, self.is_owed_an_answer, around.now));
        self.is_owed_an_answer = true;
    }

    pub(super) fn withdraw_question(&mut self) {
        self.question = None;
        self.outbox.withdraw_question();
    }

    /// `stored` is the time at which Band stored it.
    pub(super) fn note_question_posted(&mut self, stored: Option<SystemTime>) {
        if let Some(question) = &mut self.question {
            question.note_posted(stored);
            self.latest = self.latest.max(stored);
        }
    }

    pub(super) fn note_question_refused(&mut self, around: &mut Surroundings) {
        if self.question.is_some() {
            self.refuse_unanswered(
                "its owner is not in this room, or cannot be asked here",
                around,
            );
        }
    }

    pub(super) fn check_question(&mut self, around: &mut Surroundings) {
        while let Some(question) = &mut self.question {
            let Some((message, response)) = question.next_response(&around.rules.me) else {
                if around.now >= question.deadline {
                    self.refuse_unanswered("its owner did not answer within five minutes", around);
                }
                return;
            };
            if matches!(response, Response::Other | Response::Hasty) {
                self.ask_again(message, response, around);
                continue;
            }
            self.is_owed_an_answer = false;
            if response == Response::Always {
                self.always_allowed.insert(question.action.clone());
            }
            if response != Response::NoAndMore {
                self.use_as_response(message.id, around);
            }
            let is_allowed = matches!(response, Response::Yes | Response::Always);
            tracing::info!("The owner has {} it", if is_allowed { "allowed" } else { "refused" });
            self.decide(is_allowed, around);
        }
    }

    fn ask_again(&mut self, message: Message, response: Response, around: &mut Surroundings) {
        let is_hasty = response == Response::Hasty;
        let body = if is_hasty { notices::CHANGED } else { notices::STILL_OPEN };
        let owner = message.sender_id.clone().into_iter().collect();
        self.outbox.post_notice(Post::notice(owner, Notice::Other, body, message.time()));
        if is_hasty {
            self.use_as_response(message.id, around);
        }
    }

    fn use_as_response(&mut self, message_id: String, around: &mut Surroundings) {
        if let Some(question) = &mut self.question {
            question.used.push(message_id.clone());
        }
        self.use_up(message_id, around);
    }

    fn refuse_unanswered(&mut self, why: &str, around: &mut Surroundings) {
        tracing::warn!("The agent is refused, because {why}");
        self.outbox.post_event(EventKind::Error, notices::permission_refused(why));
        self.decide(false, around);
    }

    fn decide(&mut self, is_allowed: bool, around: &mut Surroundings) {
        let used = self.question.take().map(|question| question.used).unwrap_or_default();
        self.withdraw_question();
        around.act(&self.id, RoomAction::Decide(Decision { is_allowed, used }));
    }
}
