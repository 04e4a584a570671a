//! A room's turn, from the choice of its request to the end of its run.

use std::time::Instant;

use band_mcp_local_server::tools::SocketState;

use super::Room;
use crate::{
    machine::{
        command::is_order,
        io::{Brief, Call, Fault, Need, Past, Record, Reply, RoomAction},
        outbox::Pace,
        request::Request,
        review::{self, Finding},
        run::{Activity, Cancel, Run},
        surroundings::Surroundings,
        verdict,
    },
    setback::Cause,
    state::{Held, Told},
    text::{one_line, sender_label, without_leading_mention},
};

/// After this many faults in a row, a turn may run without its history.
const MAX_HISTORY_FAULTS: u32 = 3;
pub(super) const SHUT_DOWN: &str = "the host was shut down";

/// It holds one of the host's slots.
pub(super) struct Turn {
    pub(super) request: Request,
    stage: Stage,
}

enum Stage {
    /// It awaits Band's record, under this call's number.
    Reviewing(u64),
    /// It awaits the opening of an attempt, under this call's number.
    Opening(u64),
    Running(Box<Run>),
}

impl Turn {
    pub(super) fn is_running(&self) -> bool {
        matches!(self.stage, Stage::Running(_))
    }
}

impl Room {
    pub(in crate::machine) fn has_turn(&self) -> bool {
        self.turn.is_some()
    }

    /// Its next request, if it wants a slot for that.
    ///
    /// It wants one already while its last verdict is on its way, so that requests keep their order.
    pub(in crate::machine) fn next_request(&self, around: &Surroundings) -> Option<&Request> {
        let is_held_up = self.turn.is_some()
            || self.question.is_some()
            || self.has_orders()
            || self.outbox.is_stuck()
            || !self.pace.is_due(around.now);
        let place = self.next_place(around).filter(|_| !is_held_up)?;
        self.waiting.get(place)
    }

    /// The oldest request or, once agents have talked for long enough, the oldest that is not held.
    pub(super) fn next_place(&self, around: &Surroundings) -> Option<usize> {
        let limit = around.rules.limits.max_agent_turns;
        let admits_agents = limit == 0 || self.memory.agent_turns < limit;
        let may_go =
            |request: &Request| admits_agents || request.is_from_person() || request.has_begun();
        self.waiting.iter().position(may_go)
    }

    pub(in crate::machine) fn start_turn(&mut self, around: &mut Surroundings) {
        self.passed_over_since = None;
        let place = self.next_place(around).filter(|_| !self.outbox.is_settling());
        let Some(mut request) = place.and_then(|place| self.waiting.remove(place)) else { return };
        for behind in &mut self.waiting {
            behind.fresh_until = None;
        }
        let is_fresh = request.fresh_until.take().is_some_and(|until| around.now <= until);
        let is_ours_alone = around.socket != SocketState::Contested;
        if request.mention.is_unlisted || (is_fresh && is_ours_alone) {
            self.open(request, around);
        } else {
            let review =
                Call::Review { message: request.reference(), with_posts: !request.is_opened };
            let number = around.call(&self.id, review);
            self.turn = Some(Turn { request, stage: Stage::Reviewing(number) });
        }
    }

    pub(super) fn turn_awaits(&self, number: u64) -> bool {
        let stage = self.turn.as_ref().map(|turn| &turn.stage);
        matches!(stage, Some(Stage::Reviewing(awaited) | Stage::Opening(awaited)) if *awaited == number)
    }

    pub(super) fn go_on_with_turn(
        &mut self,
        reply: Result<Reply, Fault>,
        around: &mut Surroundings,
    ) {
        let Some(Turn { request, .. }) = self.turn.take() else { return };
        match reply.map_err(|fault| self.pace.weigh(fault)) {
            Ok(Reply::Record(Some(record))) => self.follow_record(request, &record, around),
            Ok(Reply::Opened { history, processed }) => {
                self.waiting.retain(|waiting| !processed.iter().any(|id| id == waiting.id()));
                if self.may_go_on(around) {
                    self.run(request, history, around);
                } else {
                    self.waiting.push_front(request);
                }
            }
            Ok(_) => around.note_finished(request.id()),
            Err(Fault::Refused(reason)) => {
                tracing::warn!("The message {} is left as it is. {reason}", request.id());
                self.pace = Pace::default();
                self.outbox.post_notice(verdict::not_started(&request, &reason, &around.rules));
            }
            Err(fault) => {
                // The slot goes to another room meanwhile.
                self.pace.back_off(&fault, around.now);
                self.waiting.push_front(request);
            }
        }
    }

    fn may_go_on(&self, around: &Surroundings) -> bool {
        around.may_start_turns() && !self.has_orders()
    }

    fn follow_record(&mut self, mut request: Request, record: &Record, around: &mut Surroundings) {
        match review::decide(&mut request, record, around) {
            Finding::Run if self.may_go_on(around) => self.open(request, around),
            Finding::Run => self.waiting.push_front(request),
            Finding::Drop => around.note_finished(request.id()),
            Finding::LookAgainAt(time) => {
                self.pace.wait_until(time);
                self.waiting.push_front(request);
            }
            Finding::AwaitLatePosts(time) => {
                around.no_turns_until = time;
                self.waiting.push_front(request);
            }
            Finding::Settle(outcome) => self.settle(request, *outcome, around),
        }
    }

    fn open(&mut self, mut request: Request, around: &mut Surroundings) {
        request.is_opened = true;
        let history = match self.pace.faults() {
            _ if !around.rules.needs_history => Need::Unwanted,
            0..MAX_HISTORY_FAULTS => Need::Required,
            _ => Need::Optional,
        };
        let call = Call::Open {
            message: request.message().clone().into(),
            is_unlisted: request.mention.is_unlisted,
            history,
            followers: self.to_merge(&request, around).into_iter().map(|it| it.id).collect(),
        };
        let stage = Stage::Opening(around.call(&self.id, call));
        self.turn = Some(Turn { request, stage });
    }

    fn run(&mut self, mut request: Request, mut history: Past, around: &mut Surroundings) {
        self.pace = Pace::default();
        request.is_opened = false;
        if request.is_from_person() {
            self.memory.agent_turns = 0;
            self.memory.told.retain(|told| !matches!(told, Told::Hold(_)));
        } else if !request.has_begun() {
            self.memory.agent_turns += 1;
        }
        // A program without a memory writes it again.
        self.memory
            .held
            .take_if(|held| held.message != request.id() || !around.rules.keeps_sessions);

        let start = self.memory.history_start;
        history.messages.retain(|earlier| start.is_none() || earlier.time() > start);
        history.messages.retain(|earlier| !is_order(earlier, &around.rules.me));
        let mut run = Run::new(around.now, around.socket == SocketState::Contested);
        let followers = self.to_merge(&request, around);
        let command = self.command_in(request.message(), around);
        run.followers.seen = followers.iter().map(|message| message.id.clone()).collect();
        run.followers.are_in_prompt =
            !followers.is_empty() || !request.stopped_followers.is_empty();
        run.is_command = command.is_some();
        let brief = Brief {
            mention: request.mention.clone(),
            followers: [request.stopped_followers.clone(), followers].concat(),
            command,
            history,
            attempt: request.counts.runs + 1,
            earlier: request.earlier.clone(),
            session: self.session_for_next_run(around),
            held: self.memory.held.as_ref().map(|held| held.text.clone()),
        };
        let message = request.message();
        let start = one_line(without_leading_mention(&message.content, &around.rules.me), 80);
        let (sender, id, attempt) = (sender_label(message), &message.id, brief.attempt);
        tracing::info!("Turn for {sender}: {start:?} (message {id}, attempt {attempt})");
        around.act(&self.id, RoomAction::Run(brief.into()));
        self.turn = Some(Turn { request, stage: Stage::Running(run.into()) });
        // A crash may have come between the end of an earlier turn and this.
        self.withdraw_questions(around);
    }

    pub(super) fn hold(&mut self, text: Option<String>) {
        let message = self.turn.as_ref().map(|turn| turn.request.id().to_owned());
        self.memory.held = message.zip(text).map(|(message, text)| Held { message, text });
    }

    pub(in crate::machine) fn cancel(&mut self, why: Cancel, around: &mut Surroundings) {
        if let Some(run) = self.running().filter(|run| run.cancelled.is_none()) {
            run.cancelled = Some(why);
            around.act(&self.id, RoomAction::Cancel);
        }
    }

    /// Whatever else has cancelled the run, it now gets no verdict.
    pub(super) fn cancel_for_good(&mut self, around: &mut Surroundings) {
        self.cancel(Cancel::Order, around);
        if let Some(run) = self.running() {
            run.cancelled = Some(Cancel::Order);
        }
    }

    pub(super) fn note_step(&mut self, step: String) {
        if let Some(run) = self.running() {
            run.step = Some(step);
        }
    }

    /// The socket has changed hands, or may have.
    pub(in crate::machine) fn suspect_another_runtime(&mut self, now: Instant) {
        if let Some(run) = self.running() {
            run.may_be_answered = true;
        }
        self.outbox.doubt_verdict(now, false);
    }

    pub(in crate::machine) fn count_time(&mut self, now: Instant) {
        let activity = self.activity();
        if let Some(run) = self.running() {
            run.count_time(now, activity);
        }
    }

    pub(super) fn check_clock(&mut self, around: &mut Surroundings) {
        let Some(run) = self.running() else { return };
        if run.has_worked_for(around.rules.limits.turn_timeout) {
            self.cancel(Cancel::Timeout, around);
        } else if run.has_waited_enough() && !run.are_waits_refused {
            run.are_waits_refused = true;
            around.act(&self.id, RoomAction::RefuseWaits);
        }
    }

    pub(super) fn run_deadline(&self, around: &Surroundings) -> Option<Instant> {
        let (_, run) = self.current_run()?;
        run.deadline(self.activity(), around.rules.limits.turn_timeout)
    }

    pub(super) fn give_up_unlisted(&mut self, around: &Surroundings) {
        for request in self.waiting.iter().filter(|request| request.mention.is_unlisted) {
            self.outbox.post_notice(verdict::left_behind(request, &around.rules));
        }
        self.waiting.retain(|request| !request.mention.is_unlisted);
    }

    /// Left open at a shutdown, an attempt that has had no run would count as a crash.
    pub(super) fn close_unused_attempt(&mut self) {
        let Some(request) = self.waiting.iter_mut().find(|request| request.is_opened) else {
            return;
        };
        if !self.outbox.is_settling() {
            request.is_opened = false;
            self.outbox.settle(verdict::unused(request, &Cause::new(SHUT_DOWN)).verdict);
        }
    }

    pub(super) fn activity(&self) -> Activity {
        match (&self.question, self.waits) {
            (Some(_), _) => Activity::AwaitingOwner,
            (None, 0) => Activity::Working,
            (None, _) => Activity::AwaitingPeer,
        }
    }

    pub(super) fn current_run(&self) -> Option<(&Request, &Run)> {
        match self.turn.as_ref()? {
            Turn { request, stage: Stage::Running(run) } => Some((request, run)),
            _ => None,
        }
    }

    pub(super) fn take_run(&mut self) -> Option<(Request, Box<Run>)> {
        match self.turn.take_if(|turn| turn.is_running())? {
            Turn { request, stage: Stage::Running(run) } => Some((request, run)),
            _ => None,
        }
    }

    pub(super) fn running(&mut self) -> Option<&mut Run> {
        match &mut self.turn.as_mut()?.stage {
            Stage::Running(run) => Some(run),
            Stage::Reviewing(_) | Stage::Opening(_) => None,
        }
    }
}
