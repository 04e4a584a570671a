//! What Band's record of a message calls for.

use std::time::{Duration, Instant};

use band_mcp_local_server::tools::{Attempt, Delivery, Message, Notice, SocketState};

use super::{
    io::Record,
    marks::{Failure, is_anothers_failure},
    notices,
    request::{Counts, Request},
    surroundings::Surroundings,
    verdict::{self, Outcome},
};
use crate::setback::Cause;

/// How long a post that was on its way when an earlier host crashed gets to reach the room.
const SETTLE_TIME: Duration = Duration::from_secs(2);
const PAUSE_WHILE_CONTESTED: Duration = Duration::from_secs(5);
const HOST_CRASHED: &str = "the host ended during the turn";

pub(super) enum Finding {
    Run,
    /// It has been dealt with.
    Drop,
    LookAgainAt(Instant),
    /// Like that, and no other turn starts meanwhile, since this one may have left work half done.
    AwaitLatePosts(Instant),
    /// An earlier run must be settled first.
    Settle(Box<Outcome>),
}

/// Whether the marks alone show that `message` will get no other run.
pub(super) fn is_given_up(message: &Message, max_attempts: usize) -> bool {
    let Some(last) = message.attempt_details.last() else { return false };
    let has_failed_elsewhere =
        is_anothers_failure(last) && count(&message.attempt_details).failures >= max_attempts;
    message.status == Some(Delivery::Failed)
        && (Failure::of(last) == Some(Failure::GivenUp) || has_failed_elsewhere)
}

pub(super) fn decide(request: &mut Request, record: &Record, around: &Surroundings) -> Finding {
    let message = &record.message;
    if is_given_up(message, around.rules.limits.attempts) {
        return Finding::Drop;
    }
    if message.status.is_none() || request.is_opened {
        return Finding::Run;
    }
    learn(request, record);

    let last = message.attempt_details.last();
    let last_posts =
        || record.posts.iter().filter(|post| last.is_none_or(|it| is_within(post, it)));
    // A notice about the message before may have been stored late.
    let quote = notices::quote(request, &around.rules);
    let was_told = last_posts()
        .any(|post| post.notice == Some(Notice::NoAnswer) && post.content.contains(&quote));
    let has_posted = last_posts().any(|post| post.notice.is_none());
    if message.status != Some(Delivery::Processing) {
        let cause = Cause::new(&request.earlier.get_or_insert_default().cause);
        let was_cut_short = last.and_then(Failure::of) == Some(Failure::NotCounted);
        if was_told {
            return Finding::Settle(verdict::give_up_silently(request, &cause).into());
        }
        if was_cut_short && has_posted && !around.rules.keeps_sessions {
            return Finding::Settle(verdict::incomplete(request, &cause, &around.rules).into());
        }
        return Finding::Run;
    }

    if around.socket == SocketState::Contested {
        // Another runtime may be at work on it.
        return Finding::LookAgainAt(around.now + PAUSE_WHILE_CONTESTED);
    }
    if around.now < around.started + SETTLE_TIME {
        return Finding::AwaitLatePosts(around.started + SETTLE_TIME);
    }
    tracing::warn!("An earlier host has left the message {} open", message.id);
    let cause = Cause::new(HOST_CRASHED);
    if was_told {
        return Finding::Settle(verdict::give_up_silently(request, &cause).into());
    }
    request.counts.runs += 1;
    request.earlier.get_or_insert_default().cause = HOST_CRASHED.into();
    Finding::Settle(verdict::cut_off(request, &cause, has_posted, &around.rules).into())
}

/// Adds to the request what the record knows and this host may not.
fn learn(request: &mut Request, record: &Record) {
    let attempts = &record.message.attempt_details;
    let (known, recorded) = (request.counts, count(attempts));
    request.counts = Counts {
        runs: known.runs.max(recorded.runs),
        failures: known.failures.max(recorded.failures),
        cut_offs: known.cut_offs.max(recorded.cut_offs),
    };

    // Where Band lists no attempts, all that was posted since the message counts.
    let is_of_an_attempt =
        |post: &Message| attempts.is_empty() || attempts.iter().any(|it| is_within(post, it));
    let posts = record.posts.iter().filter(|post| post.notice.is_none() && is_of_an_attempt(post));
    request.remember_posts(&posts.collect::<Vec<_>>());

    let earlier = request.earlier.get_or_insert_default();
    if earlier.cause.is_empty() {
        let text = attempts.last().and_then(|last| last.error.as_deref());
        let cause = text.and_then(Failure::read).map(|(_, cause)| cause);
        earlier.cause = cause.unwrap_or("it failed").into();
    }
}

fn count(attempts: &[Attempt]) -> Counts {
    // A message that was run again on request has all its attempts anew.
    let is_over = |attempt: &Attempt| {
        Failure::of(attempt) == Some(Failure::GivenUp)
            || (attempt.ended.is_some() && !attempt.has_failed)
    };
    let since_retry = attempts.rsplit(is_over).next().unwrap_or_default();
    let mut counts = Counts::default();
    for attempt in since_retry.iter().filter(|attempt| attempt.has_failed) {
        let kind = Failure::of(attempt);
        let is_failure = kind == Some(Failure::ToBeRetried) || is_anothers_failure(attempt);
        counts.runs += usize::from(kind != Some(Failure::Paused));
        counts.failures += usize::from(is_failure);
        counts.cut_offs += usize::from(kind == Some(Failure::CutOff));
    }
    counts
}

fn is_within(post: &Message, attempt: &Attempt) -> bool {
    let posted = post.time();
    posted >= attempt.started && (attempt.ended.is_none() || posted <= attempt.ended)
}
