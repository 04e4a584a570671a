//! One room: the requests that wait in it, its one turn, and what it has yet to tell Band.

mod asking;
mod ending;
mod following;
mod orders;
mod session;
mod telling;
mod turn;
mod withdrawing;

use std::{
    collections::{HashSet, VecDeque},
    path::PathBuf,
    time::{Instant, SystemTime},
};

use band_mcp_local_server::{
    engine::RoomId,
    tools::{Mention, Message, Notice},
};
use tracing::Span;

use self::{turn::Turn, withdrawing::Withdrawal};
use super::{
    approval::Question,
    command::Order,
    io::{Answer, RoomAction, RoomInput},
    notices,
    outbox::{News, Outbox, Pace},
    request::Request,
    review::is_given_up,
    surroundings::Surroundings,
};
use crate::{
    state::{Post, SavedRoom},
    text::{room_span, sender_label},
    usage::Fullness,
};

pub(super) struct Room {
    id: RoomId,
    title: Option<String>,
    span: Span,
    waiting: VecDeque<Request>,
    /// The commands that have not been obeyed yet.
    orders: VecDeque<Order>,
    /// The `/retry` whose message Band is putting back into the inbox.
    retrying: Option<Order>,
    /// The id of the message whose turn was last stopped, and the follow-ups that `/retry` gives it again.
    stopped_followers: Option<(String, Vec<Message>)>,
    withdrawal: Option<Withdrawal>,
    fullness: Option<Fullness>,
    /// When the next request may be tried, after Band has failed one.
    pace: Pace,
    /// Since when its next request has waited for a slot.
    passed_over_since: Option<Instant>,
    turn: Option<Turn>,
    outbox: Outbox,
    question: Option<Question>,
    /// Whether the owner has not answered the last question, even if that is no longer open.
    is_owed_an_answer: bool,
    /// What the owner has allowed for the rest of the session.
    always_allowed: HashSet<String>,
    /// How many of the agent's waits for messages are open.
    waits: usize,
    /// The time of the newest message that is known, by Band's clock. Any new post comes after it.
    latest: Option<SystemTime>,
    /// What must outlast the host. The outbox's part is added when it is saved.
    memory: SavedRoom,
    last_saved: SavedRoom,
}

impl Room {
    pub(super) fn new(id: RoomId, saved: SavedRoom, around: &Surroundings) -> Self {
        // The driver has ended the saved process by now.
        let mut memory = SavedRoom { process: None, ..saved.clone() };
        let late_answers = std::mem::take(&mut memory.late_answers);
        Self {
            span: room_span(&around.rules.span, &id, None),
            title: None,
            waiting: VecDeque::new(),
            orders: VecDeque::new(),
            retrying: None,
            stopped_followers: None,
            withdrawal: None,
            fullness: None,
            pace: Pace::default(),
            passed_over_since: None,
            turn: None,
            outbox: Outbox::restored(memory.verdict.take(), late_answers, around.now),
            question: None,
            is_owed_an_answer: false,
            always_allowed: HashSet::new(),
            waits: 0,
            latest: None,
            memory,
            last_saved: saved,
            id,
        }
    }

    pub(super) fn hear(&mut self, mention: Mention, around: &mut Surroundings) {
        self.title.clone_from(&mention.title);
        self.span = room_span(&around.rules.span, &self.id, mention.title.as_deref());
        let _in_room = self.span.clone().entered();
        let message = &mention.message;
        self.latest = self.latest.max(message.time());
        if around.is_standing_by()
            || self.has_request(&message.id)
            || around.has_finished(&message.id)
        {
            return;
        }
        let is_admitted = around.rules.senders.sent(message);
        if is_admitted && message.notice == Some(Notice::Withdrawn) {
            return self.orders.push_back(Order::withdrawal(mention.message));
        }
        if message.notice.is_some() {
            // Two hosts would otherwise answer each other's notices without end.
            return self.use_up(message.id.clone(), around);
        }
        if let Some(order) = Order::read(message, &around.rules.me).filter(|_| is_admitted) {
            return self.orders.push_back(order);
        }
        if let Some(question) = self.question.as_mut().filter(|_| message.from_owner) {
            question.hear(message);
        }
        if !is_admitted {
            let sender = sender_label(message);
            tracing::info!("Ignoring the message {}: {sender} may not start a turn", message.id);
            return self.tell_stranger(message);
        }
        if is_given_up(message, around.rules.limits.attempts) {
            return;
        }
        if self.has_crossed_withdrawal(message, around.now) {
            return self.discard_answer(message, around);
        }
        let mut request = Request::new(mention, around.now);
        if self.turn.is_some() || self.outbox.is_settling() {
            // That turn may deal with it.
            request.fresh_until = None;
        }
        self.waiting.push_back(request);
    }

    pub(super) fn handle(&mut self, input: RoomInput, around: &mut Surroundings) {
        let _in_room = self.span.clone().entered();
        match input {
            RoomInput::Replied(number, reply) if self.turn_awaits(number) => {
                self.go_on_with_turn(reply, around);
            }
            RoomInput::Replied(number, reply) => match self
                .outbox
                .receive(&self.id, number, reply, around)
            {
                Some(News::QuestionPosted(stored)) => self.note_question_posted(stored),
                Some(News::QuestionRefused) => self.note_question_refused(around),
                Some(News::Reopened(message)) => self.finish_retry(message.map(|it| *it), around),
                None => {}
            },
            RoomInput::RunsIn(process) => self.memory.process = Some(process),
            RoomInput::Session(session) => self.change_session(session),
            RoomInput::WaitBegan => self.waits += 1,
            RoomInput::WaitEnded => self.waits = self.waits.saturating_sub(1),
            RoomInput::Held(text) => self.hold(text),
            RoomInput::Asked(question) => self.note_asked(question),
            RoomInput::AnsweredBy(agent) => self.note_answered(&agent),
            RoomInput::Used(message_id) => self.use_up(message_id, around),
            RoomInput::Seen(message_id) => self.note_seen(message_id),
            RoomInput::TakesCorrections => self.allow_corrections(),
            RoomInput::Step(step) => self.note_step(step),
            RoomInput::Offer(offer) => self.note_offer(offer, around),
            RoomInput::Fullness(fullness) => self.fullness = Some(fullness),
            RoomInput::Spent(usage) => self.note_spent(usage, around),
            RoomInput::ChoiceRefused { name, why } => self.drop_choice(&name, &why, around),
            RoomInput::Tell { to, text } => self.tell(&to, &text),
            RoomInput::Ask(action) => self.ask_owner(action, around),
            RoomInput::Withdraw => self.withdraw_question(),
            RoomInput::LateAnswer { to, answer } => self.post_late_answer(&to, answer),
            RoomInput::Ended(ending, deeds) => self.end_run(ending, &deeds, around),
        }
    }

    pub(super) fn attend_to_run(&mut self, around: &mut Surroundings) {
        if self.question.is_some() || self.turn.is_some() {
            let _in_room = self.span.clone().entered();
            self.check_question(around);
            self.check_clock(around);
            self.pass_corrections(around);
        }
    }

    /// Saves first, so that a crash never leaves Band with something that the next host does not know of.
    pub(super) fn save_and_send(&mut self, around: &mut Surroundings) {
        let _in_room = self.span.clone().entered();
        if around.closing_since.is_some() {
            self.close_unused_attempt();
            self.give_up_unlisted(around);
        } else if around.may_write() {
            self.tell_of_delays(around);
        }
        let saved = SavedRoom {
            verdict: self.outbox.verdict(),
            late_answers: self.outbox.late_answers(),
            ..self.memory.clone()
        };
        if saved != self.last_saved {
            around.act(&self.id, RoomAction::Save(saved.clone().into()));
            self.last_saved = saved;
        }
        if around.may_write() {
            self.outbox.send(&self.id, self.question.is_some(), around);
        }
    }

    pub(super) fn play(&mut self) {
        self.pace.play();
        self.outbox.play();
    }

    /// Leaves all that has not begun to the runtime that now holds the agent.
    pub(super) fn stand_by(&mut self) {
        let starting = self.turn.take_if(|turn| !turn.is_running());
        if let Some(turn) = starting {
            self.waiting.push_front(turn.request);
        }
        // That runtime cannot find what Band does not list.
        self.waiting.retain(|request| request.mention.is_unlisted);
        self.orders.clear();
    }

    pub(super) fn deadlines(&self, around: &Surroundings) -> impl Iterator<Item = Instant> {
        let own = [
            self.pace.deadline(),
            self.question.as_ref().map(|question| question.deadline),
            self.run_deadline(around),
            self.time_to_tell_of_wait(),
        ];
        own.into_iter().flatten().chain(self.outbox.deadlines())
    }

    /// Whether a shutdown that ends at `end` should wait for it.
    pub(super) fn has_work_before(&self, end: Instant, around: &Surroundings) -> bool {
        self.turn.is_some() || (around.may_write() && self.outbox.has_work_before(end))
    }

    /// Whether it holds nothing, and so can be forgotten.
    pub(super) fn is_blank(&self) -> bool {
        let is_idle = self.waiting.is_empty() && self.turn.is_none() && self.outbox.is_empty();
        let is_agent_gone =
            self.question.is_none() && self.waits == 0 && self.always_allowed.is_empty();
        is_idle && is_agent_gone && self.orders.is_empty() && self.memory == SavedRoom::default()
    }

    fn has_request(&self, message_id: &str) -> bool {
        let running = self.turn.as_ref().map(|turn| &turn.request);
        let mut orders = self.orders.iter().chain(&self.retrying);
        self.waiting.iter().chain(running).any(|request| request.id() == message_id)
            || orders.any(|order| order.message.id == message_id)
    }

    /// Marks a message that has served some other purpose, so that it starts no turn.
    fn use_up(&mut self, message_id: String, around: &mut Surroundings) {
        let is_running = self.turn.as_ref().is_some_and(|turn| turn.request.id() == message_id);
        if is_running || around.has_finished(&message_id) {
            return;
        }
        self.waiting.retain(|request| request.id() != message_id);
        around.note_finished(&message_id);
        self.outbox.mark_used(message_id);
    }

    fn post_late_answer(&mut self, to: &str, Answer { text, outgoing }: Answer) {
        self.tell_of_unsent(to, &outgoing.refused);
        if text.is_empty() && outgoing.files.is_empty() {
            return;
        }
        let text = if text.is_empty() { notices::caption(&outgoing.files) } else { text };
        self.outbox.post_late_answer(Post::answer(to, &text, outgoing.files, self.latest));
    }

    fn tell_of_unsent(&mut self, to: &str, files: &[(PathBuf, String)]) {
        if !files.is_empty() {
            self.tell(to, &notices::files_not_sent(files));
        }
    }

    fn tell(&mut self, to: &str, text: &str) {
        self.outbox.post_notice(Post::notice(vec![to.into()], Notice::Other, text, self.latest));
    }
}
