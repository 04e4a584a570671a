//! What follows the end of a room's run.

use std::time::Duration;

use super::{Room, turn::SHUT_DOWN};
use crate::{
    machine::{
        io::{Answer, Deeds, Ending},
        notices,
        request::Request,
        run::{Cancel, Run},
        surroundings::Surroundings,
        verdict::{self, Outcome},
    },
    setback::Cause,
    text::one_line,
    usage::Usage,
};

const PAUSE_BEFORE_RERUN: Duration = Duration::from_secs(2);

impl Room {
    pub(super) fn end_run(&mut self, ending: Ending, deeds: &Deeds, around: &mut Surroundings) {
        let Some((mut request, run)) = self.take_run() else { return };
        self.memory.process = None;
        if run.usage != Usage::default() {
            tracing::info!("The turn has used {}", run.usage);
        }
        let seconds = (around.now - run.began).as_secs_f64();
        if run.cancelled == Some(Cancel::Order) {
            tracing::info!("Ended after {seconds:.1} s: it was stopped");
            // A person gets the result of work that was finished already. An agent no longer awaits it.
            if let (Ending::Answered(answer), true) = (ending, request.is_from_person()) {
                self.post_late_answer(request.sender_id(), answer);
            }
            self.withdraw_questions(around);
            return;
        }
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
                let outcome = self.accept(request, run, answer, deeds, around);
                return (describe_answer(&outcome), Some(outcome));
            }
            (_, Some(Cancel::Supersede)) => return ("another runtime has taken over".into(), None),
            (_, Some(Cancel::Interrupt)) => {
                self.memory.to_retry = Some(request.reference());
                (
                    Cause::new("a person interrupted it"),
                    verdict::interrupted(request, &around.rules),
                )
            }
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

    fn accept(
        &mut self,
        request: &Request,
        run: &Run,
        answer: Answer,
        deeds: &Deeds,
        around: &mut Surroundings,
    ) -> Outcome {
        around.pause.note_success(around.now);
        self.tell_of_unsent(request.sender_id(), &answer.outgoing.refused);
        if !run.is_command {
            self.check_that_cost_is_known(around);
        }
        let held = self.memory.held.take().map(|held| held.text);
        let mut outcome =
            verdict::answered(request, answer, held, &run.followers, deeds, &around.rules);
        if run.is_command && outcome.is_notice() {
            outcome = verdict::carried_out(request, &around.rules);
        } else if outcome.is_notice() {
            self.memory.to_retry = Some(request.reference());
        }
        outcome.verdict.followers = self.finish_followers(request, &run.followers, deeds, around);
        outcome
    }

    pub(super) fn settle(
        &mut self,
        request: Request,
        mut outcome: Outcome,
        around: &mut Surroundings,
    ) {
        if outcome.runs_again() {
            self.waiting.push_front(request);
        } else {
            around.note_finished(request.id());
            if outcome.verdict.failure.is_some() {
                self.memory.to_retry = Some(request.reference());
            }
            if outcome.verdict.failure.is_none() && !outcome.is_notice() {
                // The agent has chosen not to wait, so a late answer gets a turn.
                self.memory.open_questions.retain(|question| question.asked_for != request.id());
            }
            self.withdraw_questions(around);
            let held = self.memory.held.take_if(|held| held.message == request.id());
            if let (Some(held), Some(notice)) = (held, &mut outcome.verdict.post) {
                notice.text = notices::with_held(&notice.text, &held.text).into();
            }
        }
        self.outbox.settle(outcome.verdict);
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
