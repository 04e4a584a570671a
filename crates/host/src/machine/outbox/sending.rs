//! Getting one post into a room exactly once. Band has no idempotency key, so after a send that it has not
//! confirmed, only a look in the room tells whether to send again.

use std::time::{Duration, Instant, SystemTime};

use band_mcp_local_server::tools::{Message, Notice};

use super::pace::Pace;
use crate::{
    machine::{
        io::{Call, Fault, Reply},
        notices,
    },
    state::{MessageRef, Post},
};

/// How long Band may take to store a post that it has not confirmed.
const STORING_TIME: Duration = Duration::from_secs(30);
const PAUSE_BETWEEN_LOOKS: Duration = Duration::from_secs(2);
/// After this many faults, a long text is cut and no longer uploaded.
const MAX_FAULTS_AS_FILE: u32 = 2;
/// After this many, the post goes without the file that Band fails on.
const MAX_UPLOAD_FAULTS: u32 = 6;

pub(super) struct Sending {
    pub(super) post: Post,
    /// If set, it is looked for before it is sent, until a look that began at this time or later.
    look_until: Option<Instant>,
    step: Step,
}

/// What its latest call was for.
#[derive(Clone, Copy)]
enum Step {
    Look,
    Upload(usize),
    Send,
}

pub(super) enum Progress {
    GoesOn,
    /// It goes on without one of its files.
    FileNotSent {
        notice: Post,
    },
    /// With the time at which Band stored it, if a look has shown that.
    Done(Option<SystemTime>),
    /// With the message, if Band has it in the inbox again.
    Reopened(Option<Box<Message>>),
    Refused(String),
}

impl Sending {
    pub(super) fn new(post: Post) -> Self {
        Self { post, look_until: None, step: Step::Send }
    }

    pub(super) fn look_first(&mut self, now: Instant) {
        self.look_until = self.look_until.max(Some(now));
    }

    pub(super) fn look_for_a_while(&mut self, now: Instant) {
        self.look_until = Some(now + STORING_TIME);
    }

    pub(super) fn call(&mut self, answers: Option<&MessageRef>, faults: u32) -> Call {
        let post = self.post.clone();
        if self.look_until.is_some() {
            self.step = Step::Look;
            return Call::Look { post, answers: answers.cloned() };
        }
        if let Some(index) = post.files.iter().position(|file| file.id.is_none()) {
            self.step = Step::Upload(index);
            return Call::Upload(post.files[index].path.clone());
        }
        self.step = Step::Send;
        Call::Send { post, may_upload: faults < MAX_FAULTS_AS_FILE }
    }

    pub(super) fn receive(
        &mut self,
        reply: Result<Reply, Fault>,
        needs_time: bool,
        pace: &mut Pace,
        now: Instant,
    ) -> Progress {
        let times = pace.called_at().zip(self.look_until);
        let was_last_look = times.is_some_and(|(called, until)| called >= until);
        pace.go_on();
        match (self.step, reply) {
            (Step::Send, Ok(_)) if needs_time => self.look_for_a_while(now),
            (Step::Send, Ok(_)) | (Step::Look, Ok(Reply::Gone)) => return Progress::Done(None),
            (Step::Look, Ok(Reply::Found(stored))) => return Progress::Done(stored),
            (Step::Look, Ok(_)) if was_last_look => self.look_until = None,
            (Step::Look, Ok(_)) => {
                let next_look = now + PAUSE_BETWEEN_LOOKS;
                pace.wait_until(self.look_until.map_or(next_look, |last| last.min(next_look)));
            }
            (Step::Upload(index), Ok(Reply::Uploaded(id))) => self.post.files[index].id = Some(id),
            (Step::Upload(index), Err(Fault::Refused(reason))) => {
                return self.leave_file(index, &reason);
            }
            (Step::Upload(index), Err(Fault::Passing { reason, .. }))
                if pace.faults() >= MAX_UPLOAD_FAULTS =>
            {
                return self.leave_file(index, &reason);
            }
            (Step::Upload(index), Ok(_)) => return self.leave_file(index, "Band gave it no id"),
            // A room that cannot be read at all tells nothing, and a double is better than a loss.
            (Step::Look, Err(Fault::Refused(_))) if !needs_time => self.look_until = None,
            (_, Err(Fault::Refused(reason))) => return Progress::Refused(reason),
            (step, Err(fault)) => {
                if matches!((step, &fault), (Step::Send, Fault::Unconfirmed(_))) {
                    self.look_for_a_while(now);
                }
                pace.back_off(&fault, now);
            }
        }
        Progress::GoesOn
    }

    fn leave_file(&mut self, index: usize, reason: &str) -> Progress {
        let file = self.post.files.remove(index);
        tracing::warn!("The file {:?} was not sent. {reason}", file.path);
        let body = notices::files_not_sent(&[(file.path, reason.into())]);
        let notice = Post::notice(self.post.to.clone(), Notice::Other, &body, self.post.since);
        Progress::FileNotSent { notice }
    }
}
