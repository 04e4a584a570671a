//! What follows each way in which a run can end.

use band_mcp_local_server::tools::Notice;

use super::{
    io::{Answer, Deeds},
    marks::{Failure, is_final},
    notices,
    request::Request,
    run::Followers,
    surroundings::Rules,
};
use crate::{
    setback::Cause,
    state::{Post, Verdict},
};

/// After this many runs that were cut off, the message itself is the likely cause.
const MAX_CUT_OFFS: usize = 3;

pub(super) struct Outcome {
    pub(super) verdict: Verdict,
    /// Whether the agent has itself sent the verdict's text, without Band confirming that.
    pub(super) may_be_posted: bool,
}

impl Outcome {
    fn new(request: &Request, post: Option<Post>, failure: Option<String>) -> Self {
        Self {
            verdict: Verdict { message: request.reference(), post, failure, followers: Vec::new() },
            may_be_posted: false,
        }
    }

    pub(super) fn is_notice(&self) -> bool {
        self.verdict.post.as_ref().is_some_and(|post| post.is_notice)
    }

    pub(super) fn runs_again(&self) -> bool {
        !is_final(self.verdict.failure.as_deref())
    }
}

/// The run ended well. `held` is what it wrote earlier to the agent that asked.
pub(super) fn answered(
    request: &Request,
    answer: Answer,
    held: Option<String>,
    followers: &Followers,
    deeds: &Deeds,
    rules: &Rules,
) -> Outcome {
    // A person sees every message in the room, and an agent only those that mention it.
    let reaches_sender =
        |to: &[String]| request.is_from_person() || to.iter().any(|id| id == request.sender_id());
    let sender = request.message().from.as_deref();
    let same_text = (deeds.posts.iter())
        .filter(|post| {
            Answer::text_of(&post.text, sender) == answer.text && reaches_sender(&post.to)
        })
        .max_by_key(|post| post.is_confirmed);
    let is_said = same_text.is_some_and(|post| post.is_confirmed)
        || held.as_deref().is_some_and(|held| ends_with_message(held, &answer.text));
    // A reply is for one message, and a refusal to reply may have come before a correction.
    let is_corrected = !deeds.corrections.is_empty();
    let has_replied_to_all = deeds.has_replied && !is_corrected && !followers.are_in_prompt;
    let is_left_out = is_said || (deeds.has_declined && !is_corrected) || has_replied_to_all;

    let files = answer.outgoing.files;
    let mut parts: Vec<_> = held.into_iter().collect();
    if !is_left_out && !answer.text.is_empty() {
        parts.push(answer.text);
    }
    if parts.is_empty() && !files.is_empty() {
        parts.push(notices::caption(&files));
    }
    if !parts.is_empty() {
        let post = Post::answer(request.sender_id(), &parts.join("\n\n"), files, request.sent());
        let may_be_posted = same_text.is_some() && !is_left_out;
        return Outcome { may_be_posted, ..Outcome::new(request, Some(post), None) };
    }
    let is_silence_unexplained =
        rules.keeps_sessions && deeds.posts.is_empty() && !deeds.has_declined;
    let notice =
        is_silence_unexplained.then(|| no_answer(request, &notices::empty(request, rules)));
    Outcome::new(request, notice, None)
}

/// The agent has carried out one of its own commands, and has had nothing to say.
pub(super) fn carried_out(request: &Request, rules: &Rules) -> Outcome {
    let (to, body) = (vec![request.sender_id().into()], notices::carried_out(request, rules));
    Outcome::new(request, Some(Post::notice(to, Notice::Other, &body, request.sent())), None)
}

/// The request is done, and there is nothing to add.
pub(super) fn processed(request: &Request) -> Outcome {
    Outcome::new(request, None, None)
}

/// The program failed by itself.
pub(super) fn failed(
    request: &mut Request,
    cause: &Cause,
    has_posted: bool,
    rules: &Rules,
) -> Outcome {
    request.counts.failures += 1;
    let would_post_twice = has_posted && !rules.keeps_sessions;
    if request.counts.failures >= rules.limits.attempts || would_post_twice {
        return give_up(request, cause, &notices::failed(request, cause, rules));
    }
    run_again(request, Failure::ToBeRetried, cause)
}

/// A crash, or an error of no known kind, ended the run.
pub(super) fn cut_off(
    request: &mut Request,
    cause: &Cause,
    has_posted: bool,
    rules: &Rules,
) -> Outcome {
    request.counts.cut_offs += 1;
    if has_posted && !rules.keeps_sessions {
        return incomplete(request, cause, rules);
    }
    if request.counts.cut_offs >= MAX_CUT_OFFS {
        return give_up(request, cause, &notices::cut_off_too_often(request, cause, rules));
    }
    run_again(request, Failure::CutOff, cause)
}

/// A shutdown, or a person's stop, ended the run.
pub(super) fn cut_short(
    request: &Request,
    cause: &Cause,
    has_posted: bool,
    rules: &Rules,
) -> Outcome {
    if has_posted && !rules.keeps_sessions {
        return incomplete(request, cause, rules);
    }
    run_again(request, Failure::NotCounted, cause)
}

/// An attempt was opened, and no run began.
pub(super) fn unused(request: &Request, cause: &Cause) -> Outcome {
    run_again(request, Failure::NotCounted, cause)
}

pub(super) fn paused(request: &Request, cause: &Cause) -> Outcome {
    run_again(request, Failure::Paused, cause)
}

pub(super) fn interrupted(request: &Request, rules: &Rules) -> Outcome {
    Outcome::new(request, Some(no_answer(request, &notices::interrupted(request, rules))), None)
}

/// A program without a memory would post again what it has posted.
pub(super) fn incomplete(request: &Request, cause: &Cause, rules: &Rules) -> Outcome {
    give_up(request, cause, &notices::incomplete(request, cause, rules))
}

/// Band refuses what a turn needs, such as its mark.
pub(super) fn not_started(request: &Request, reason: &str, rules: &Rules) -> Post {
    no_answer(request, &notices::not_started(request, reason, rules))
}

/// No later host would find a reply in a thread, since Band lists none.
pub(super) fn left_behind(request: &Request, rules: &Rules) -> Post {
    no_answer(request, &notices::left_behind(request, rules))
}

/// The sender has had their notice already.
pub(super) fn give_up_silently(request: &Request, cause: &Cause) -> Outcome {
    Outcome::new(request, None, Some(Failure::GivenUp.text(&cause.summary)))
}

fn give_up(request: &Request, cause: &Cause, notice: &str) -> Outcome {
    let failure = Failure::GivenUp.text(&cause.summary);
    Outcome::new(request, Some(no_answer(request, notice)), Some(failure))
}

fn run_again(request: &Request, kind: Failure, cause: &Cause) -> Outcome {
    Outcome::new(request, None, Some(kind.text(&cause.summary)))
}

fn no_answer(request: &Request, body: &str) -> Post {
    Post::notice(vec![request.sender_id().into()], Notice::NoAnswer, body, request.sent())
}

/// Whether `text` is the last of the messages that were joined into `held`.
fn ends_with_message(held: &str, text: &str) -> bool {
    let before = held.trim().strip_suffix(text);
    before.is_some_and(|before| before.is_empty() || before.ends_with("\n\n"))
}
