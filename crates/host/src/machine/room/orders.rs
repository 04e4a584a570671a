//! Obeying a person's commands.
//!
//! A command is marked last. So after a crash the next host hears it again, and finishes what was left.

use band_mcp_local_server::tools::{Mention, Message, Notice};

use super::Room;
use crate::{
    machine::{
        command::{Order, Verb},
        replies::{self, Status},
        request::Request,
        run::Cancel,
        surroundings::{Surroundings, Team},
    },
    state::Post,
    text::sender_label,
};

impl Room {
    pub(in crate::machine) fn obey_orders(&mut self, around: &mut Surroundings) {
        if self.orders.is_empty() || !around.may_write() {
            return;
        }
        let _in_room = self.span.clone().entered();
        for order in std::mem::take(&mut self.orders) {
            // Only a command that changes nothing may overtake one that has to wait.
            let may_overtake = matches!(order.verb, Verb::Status | Verb::Help);
            if may_overtake || (self.orders.is_empty() && self.is_ready_for(order.verb)) {
                self.obey(order, around);
            } else {
                self.orders.push_back(order);
            }
        }
    }

    /// No turn may start in front of a command.
    pub(super) fn has_orders(&self) -> bool {
        !self.orders.is_empty() || self.retrying.is_some()
    }

    /// Marks for one message must not cross, and a message cannot run twice at once. Both waits are short.
    fn is_ready_for(&self, verb: Verb) -> bool {
        let is_starting = self.turn.as_ref().is_some_and(|turn| !turn.is_running());
        let is_ending = self.current_run().is_some_and(|(_, run)| run.cancelled.is_some());
        match verb {
            Verb::Stop | Verb::Withdraw => !is_starting && self.retrying.is_none(),
            Verb::Retry => !is_ending && self.retrying.is_none(),
            Verb::Status | Verb::New | Verb::Set | Verb::Help => true,
        }
    }

    fn obey(&mut self, order: Order, around: &mut Surroundings) {
        tracing::info!("Command from {}: {:?}", sender_label(&order.message), order.verb);
        let text = match order.verb {
            Verb::Stop => return self.stop(&order, around),
            Verb::Withdraw => return self.obey_withdrawal(&order, around),
            Verb::Retry => return self.retry(order, around),
            Verb::Status => self.status(around),
            Verb::New => self.start_afresh(&order),
            Verb::Set => self.set(&order, around),
            Verb::Help => replies::help(self.offer(around).map(AsRef::as_ref)),
        };
        self.reply(&order, &text, around);
    }

    fn reply(&mut self, order: &Order, text: &str, around: &mut Surroundings) {
        let (to, text) = (vec![order.sender_id().into()], replies::with_unused_rest(text, order));
        self.outbox.post_reply(Post::notice(to, Notice::Other, &text, order.message.time()));
        self.use_up(order.message.id.clone(), around);
    }

    fn status(&self, around: &mut Surroundings) -> String {
        let pause =
            around.pause.outage(around.now).map(|it| (it.cause.summary.clone(), it.resets_at));
        let is_on_hold = !self.waiting.is_empty() && self.next_place(around).is_none();
        let status = Status {
            run: self.current_run().filter(|(_, run)| run.cancelled != Some(Cancel::Order)),
            starting: self
                .turn
                .as_ref()
                .filter(|turn| !turn.is_running())
                .map(|turn| &turn.request),
            activity: self.activity(),
            waiting: self.waiting.iter().collect(),
            pause,
            is_on_hold,
            is_busy_elsewhere: around.turns > usize::from(self.has_turn())
                || matches!(&around.team, Team::WorksIn(room) if *room != self.id),
            folder: around.rules.workspace.folder_of(&self.id),
            offer: self.offer(around).map(AsRef::as_ref),
            choices: &self.memory.choices,
            fullness: self.fullness.filter(|_| !self.memory.wants_new_session),
        };
        status.text(around)
    }

    /// A command that is heard again after a crash must spare what was sent after it.
    fn stop(&mut self, order: &Order, around: &mut Surroundings) {
        let is_meant = |request: &Request| request.sent() <= order.message.time();
        let (dropped, spared): (Vec<_>, Vec<_>) = self.waiting.drain(..).partition(is_meant);
        self.waiting = spared.into();
        let running = self.stoppable_request().filter(|request| is_meant(request));
        let text =
            replies::with_unused_rest(&replies::stopped(running, &dropped, &around.rules), order);

        let ended: Vec<_> = running.into_iter().chain(&dropped).collect();
        let mut to: Vec<_> = ended.iter().map(|request| request.sender_id().to_owned()).collect();
        to.push(order.sender_id().into());
        to.sort();
        to.dedup();
        let ids: Vec<_> = ended.iter().map(|request| request.id().to_owned()).collect();
        let under_way = running.or_else(|| dropped.iter().find(|request| request.has_begun()));
        let to_retry = under_way.or(dropped.last()).map(Request::reference);
        let followers =
            under_way.map(|it| (it.id().to_owned(), self.followers_among(it, &dropped, around)));
        if running.is_some() {
            self.cancel_for_good(around);
        }
        self.stopped_followers = followers.or(self.stopped_followers.take());

        // An agent that waits for one of those answers learns from this kind that none will come.
        let kind = if ids.is_empty() { Notice::Other } else { Notice::NoAnswer };
        self.outbox.post_reply(Post::notice(to, kind, &text, order.message.time()));
        self.memory.to_retry = to_retry.or(self.memory.to_retry.take());
        self.give_up_on(ids, "a person has stopped it", order, around);
    }

    /// The request that is running, unless it has been stopped already.
    pub(super) fn stoppable_request(&self) -> Option<&Request> {
        let run = self.current_run().filter(|(_, run)| run.cancelled != Some(Cancel::Order));
        run.map(|(request, _)| request)
    }

    /// Marks the messages with these ids, and then the order that has ended them.
    pub(super) fn give_up_on(
        &mut self,
        ids: Vec<String>,
        why: &'static str,
        order: &Order,
        around: &mut Surroundings,
    ) {
        self.memory.held.take_if(|held| ids.contains(&held.message));
        for id in ids.iter().chain([&order.message.id]) {
            around.note_finished(id);
        }
        self.outbox.mark_stopped(ids, why, order.message.id.clone());
        self.withdraw_questions(around);
    }

    fn retry(&mut self, order: Order, around: &mut Surroundings) {
        if around.budget.is_used_up {
            return self.reply(&order, replies::OVER_BUDGET, around);
        }
        let is_paused = around.pause.holds(around.now);
        around.pause.end_wait(around.now);
        if is_paused && !self.waiting.is_empty() {
            return self.reply(&order, replies::TRYING_NOW, around);
        }
        match self.memory.to_retry.clone().filter(|message| !self.has_request(&message.id)) {
            Some(message) => {
                self.outbox.reopen(message);
                self.retrying = Some(order);
            }
            None if is_paused => self.reply(&order, replies::TRYING_NOW, around),
            None => self.reply(&order, replies::NOTHING_TO_RETRY, around),
        }
    }

    /// Band's marks now say that `message` is due a run, so no crash can lose that.
    pub(super) fn finish_retry(&mut self, message: Option<Message>, around: &mut Surroundings) {
        let Some(order) = self.retrying.take() else { return };
        let Some(message) = message else {
            self.memory.to_retry = None;
            return self.reply(&order, replies::CANNOT_RETRY, around);
        };
        self.memory.to_retry.take_if(|latest| latest.id == message.id);
        self.reply(&order, &replies::retrying(&message, &around.rules), around);
        around.note_reopened(&message.id);
        if !self.has_request(&message.id) && !around.is_standing_by() {
            let mention = Mention::new(self.id.clone(), self.title.clone(), message);
            let mut request = Request::new(mention, around.now);
            let stopped = self.stopped_followers.clone().filter(|(id, _)| id == request.id());
            request.stopped_followers = stopped.map(|(_, messages)| messages).unwrap_or_default();
            self.waiting.push_front(request);
        }
    }

    fn start_afresh(&mut self, order: &Order) -> String {
        self.memory.wants_new_session = true;
        self.memory.history_start = order.message.time();
        replies::afresh(self.current_run().is_some_and(|(_, run)| run.cancelled.is_none()))
    }

    fn set(&mut self, order: &Order, around: &Surroundings) -> String {
        if !around.rules.keeps_sessions {
            return replies::NO_OPTIONS.into();
        }
        let options = self.offer(around).map(|offer| &offer.options);
        let is_separator = |c: char| c.is_whitespace() || c == '=';
        let Some((name, wanted)) = order.rest.split_once(is_separator) else {
            return replies::options(options, &self.memory.choices);
        };
        if !order.message.from_owner {
            return replies::FOR_THE_OWNER.into();
        }
        let wanted = wanted.trim_matches(|c: char| is_separator(c) || "\"'`".contains(c));
        let (name, value) = match options.map(|options| options.choose(name, wanted)) {
            Some(Ok((option, value))) => (option.id.clone(), value),
            Some(Err(why)) => return replies::not_set(&why, options, &self.memory.choices),
            // The session checks it when it opens.
            None => (name.to_lowercase(), wanted.to_owned()),
        };
        let text = replies::set(&name, &value, options.is_some());
        self.memory.choices.insert(name, value);
        text
    }
}
