//! A room's turn, from the choice of its request to the verdict on its run.

use std::time::{Duration, Instant};

use band_mcp_local_server::tools::SocketState;

use super::Room;
use crate::{
    machine::{
        io::{Brief, Call, Deeds, Ending, Fault, Need, Past, Record, Reply, RoomAction},
        notices,
        outbox::Pace,
        request::Request,
        review::{self, Decision},
        run::{Activity, Cancel, Run},
        surroundings::Surroundings,
        verdict::{self, Outcome},
    },
    setback::Cause,
    state::{Held, Told},
    text::{one_line, sender_label, without_leading_mention},
};

/// After this many faults in a row, a turn may run without its history.
const MAX_HISTORY_FAULTS: u32 = 3;
const PAUSE_BEFORE_RERUN: Duration = Duration::from_secs(2);
const SHUT_DOWN: &str = "the host was shut down";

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
    Running(Run),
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
            Ok(Reply::Opened(history)) if around.may_start_turns() => {
                self.run(request, history, around);
            }
            Ok(Reply::Opened(_)) => self.waiting.push_front(request),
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

    fn follow_record(&mut self, mut request: Request, record: &Record, around: &mut Surroundings) {
        match review::decide(&mut request, record, around) {
            Decision::Run if around.may_start_turns() => self.open(request, around),
            Decision::Run => self.waiting.push_front(request),
            Decision::Drop => around.note_finished(request.id()),
            Decision::LookAgainAt(time) => {
                self.pace.wait_until(time);
                self.waiting.push_front(request);
            }
            Decision::AwaitLatePosts(time) => {
                around.no_turns_until = time;
                self.waiting.push_front(request);
            }
            Decision::Settle(outcome) => self.settle(request, *outcome, around),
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
        };
        let stage = Stage::Opening(around.call(&self.id, call));
        self.turn = Some(Turn { request, stage });
    }

    fn run(&mut self, mut request: Request, history: Past, around: &mut Surroundings) {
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

        let brief = Brief {
            mention: request.mention.clone(),
            history,
            attempt: request.counts.runs + 1,
            earlier: request.earlier.clone(),
            session: self.memory.session.clone(),
            held: self.memory.held.as_ref().map(|held| held.text.clone()),
        };
        let message = request.message();
        let start = one_line(without_leading_mention(&message.content, &around.rules.me), 80);
        let (sender, id, attempt) = (sender_label(message), &message.id, brief.attempt);
        tracing::info!("Turn for {sender}: {start:?} (message {id}, attempt {attempt})");
        around.act(&self.id, RoomAction::Run(brief.into()));
        let run = Run::new(around.now, around.socket == SocketState::Contested);
        self.turn = Some(Turn { request, stage: Stage::Running(run) });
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
        let Stage::Running(run) = &self.turn.as_ref()?.stage else { return None };
        run.deadline(self.activity(), around.rules.limits.turn_timeout)
    }

    pub(super) fn end_run(&mut self, ending: Ending, deeds: &Deeds, around: &mut Surroundings) {
        let Some(Turn { mut request, stage: Stage::Running(run) }) =
            self.turn.take_if(|it| it.is_running())
        else {
            return;
        };
        self.memory.process = None;
        let seconds = (around.now - run.began).as_secs_f64();
        let (summary, outcome) = self.judge(&mut request, &run, ending, deeds, around);
        if outcome.as_ref().is_some_and(|outcome| outcome.verdict.failure.is_some()) {
            tracing::warn!("Ended after {seconds:.1} s without an answer: {summary}");
        } else {
            tracing::info!("Ended after {seconds:.1} s: {summary}");
        }
        let Some(mut outcome) = outcome else {
            if !around.is_standing_by() || request.mention.is_unlisted {
                // This message will not be heard anew.
                self.waiting.push_front(request);
            }
            return;
        };
        if deeds.has_replied && outcome.verdict.failure.is_some() {
            // The sender has their answer, whatever happened afterwards.
            outcome = verdict::processed(&request);
        }
        // Band's lists leave out a message that the run has marked, which must not pass for another's answer.
        outcome.verdict.message.is_unlisted |= deeds.has_replied;
        request.remember(&summary, deeds);
        let may_be_posted = outcome.may_be_posted;
        self.settle(request, outcome, around);
        if may_be_posted || run.may_be_answered {
            self.outbox.doubt_verdict(around.now, may_be_posted);
        }
    }

    /// How the run has ended, in words, and what follows. Nothing does if another runtime has taken over.
    fn judge(
        &mut self,
        request: &mut Request,
        run: &Run,
        ending: Ending,
        deeds: &Deeds,
        around: &mut Surroundings,
    ) -> (String, Option<Outcome>) {
        // A service manager signals the program along with the host.
        let cancelled = run.cancelled.or(around.closing_since.map(|_| Cancel::Shutdown));
        let has_posted = !deeds.posts.is_empty();
        let ending = blame(request, ending, around);
        let is_paused = matches!(ending, Ending::Unavailable(..));
        request.counts.runs += usize::from(!is_paused || has_posted);

        let (cause, outcome) = match (ending, cancelled) {
            (Ending::Answered(answer), _) => {
                around.pause.note_success(around.now);
                deeds.heard.iter().for_each(|id| self.use_up_heard(id, request, around));
                let held = self.memory.held.take().map(|held| held.text);
                let outcome = verdict::answered(request, answer, held, deeds, &around.rules);
                return (describe_answer(&outcome), Some(outcome));
            }
            (_, Some(Cancel::Supersede)) => return ("another runtime has taken over".into(), None),
            (_, Some(Cancel::Interrupt)) => (
                Cause::new("a person interrupted it"),
                verdict::interrupted(request, &around.rules),
            ),
            (Ending::Unavailable(cause, reset), _) => {
                let seconds = around.pause.extend(cause.clone(), reset, around.now).as_secs();
                if around.closing_since.is_none() {
                    tracing::warn!(
                        "The agent is paused in all rooms, and is tried again in {seconds} s"
                    );
                }
                let outcome = verdict::paused(request, &cause);
                (cause, outcome)
            }
            (_, Some(why @ (Cancel::Stop | Cancel::Shutdown))) => {
                let cause = Cause::new(if why == Cancel::Stop {
                    "a person stopped the agent"
                } else {
                    SHUT_DOWN
                });
                let outcome = verdict::cut_short(request, &cause, has_posted, &around.rules);
                (cause, outcome)
            }
            (Ending::Cancelled(output), _) => {
                let seconds = around.rules.limits.turn_timeout.as_secs_f64();
                let cause =
                    Cause { summary: format!("the turn took longer than {seconds} s"), output };
                let outcome = verdict::failed(request, &cause, has_posted, &around.rules);
                (cause, outcome)
            }
            (Ending::Failed(cause), _) => {
                around.pause.note_success(around.now);
                let outcome = verdict::failed(request, &cause, has_posted, &around.rules);
                (cause, outcome)
            }
            (Ending::CutOff(cause), _) => {
                let outcome = verdict::cut_off(request, &cause, has_posted, &around.rules);
                (cause, outcome)
            }
        };
        if outcome.runs_again() && !is_paused && cancelled.is_none() {
            // A brief fault must not use up all the runs.
            let setbacks = u32::try_from(request.counts.cut_offs.max(1)).unwrap_or(1);
            self.pace.wait_until(around.now + PAUSE_BEFORE_RERUN * setbacks * setbacks);
        }
        (cause.summary, Some(outcome))
    }

    fn use_up_heard(&mut self, message_id: &str, running: &Request, around: &mut Surroundings) {
        if message_id != running.id() {
            self.use_up(message_id.into(), around);
        }
    }

    fn settle(&mut self, request: Request, mut outcome: Outcome, around: &mut Surroundings) {
        if outcome.runs_again() {
            self.waiting.push_front(request);
        } else {
            around.note_finished(request.id());
            let held = self.memory.held.take_if(|held| held.message == request.id());
            if let (Some(held), Some(notice)) = (held, &mut outcome.verdict.post) {
                notice.text = notices::with_held(&notice.text, &held.text).into();
            }
        }
        self.outbox.settle(outcome.verdict);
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

    fn activity(&self) -> Activity {
        match (&self.question, self.waits) {
            (Some(_), _) => Activity::AwaitingOwner,
            (None, 0) => Activity::Working,
            (None, _) => Activity::AwaitingPeer,
        }
    }

    fn running(&mut self) -> Option<&mut Run> {
        match &mut self.turn.as_mut()?.stage {
            Stage::Running(run) => Some(run),
            Stage::Reviewing(_) | Stage::Opening(_) => None,
        }
    }
}

/// An outage that has long met this request, and has spared another since, is the request's own fault.
fn blame(request: &mut Request, ending: Ending, around: &Surroundings) -> Ending {
    let Ending::Unavailable(cause, None) = ending else { return ending };
    if request.suspicion() > 0 && around.pause.recoveries > request.recoveries_at_pause {
        return Ending::CutOff(cause);
    }
    request.pauses += 1;
    request.recoveries_at_pause = around.pause.recoveries;
    Ending::Unavailable(cause, None)
}

fn describe_answer(outcome: &Outcome) -> String {
    match &outcome.verdict.post {
        Some(post) if !post.is_notice => format!("the answer is {:?}", one_line(&post.text, 80)),
        Some(_) => "the agent wrote nothing".into(),
        None => "there is nothing more to post".into(),
    }
}
