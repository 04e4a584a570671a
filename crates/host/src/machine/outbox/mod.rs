//! What one room still has to tell Band, kept until Band has it.

mod pace;
mod sending;

use std::time::{Instant, SystemTime};

use band_mcp_local_server::{
    engine::RoomId,
    tools::{EventKind, Notice},
};

pub(super) use self::pace::Pace;
use self::sending::{Progress, Sending};
use super::{
    io::{Call, Fault, Reply, RoomAction},
    marks::{Failure, is_final},
    notices,
    surroundings::Surroundings,
};
use crate::state::{MessageRef, Post, Verdict};

/// A notice or an event that Band fails on this often is dropped. An answer or a mark never is.
const MAX_FAULTS: u32 = 8;

#[derive(Default)]
pub(super) struct Outbox(Vec<Errand>);

struct Errand {
    task: Task,
    pace: Pace,
}

enum Task {
    /// The post of a verdict. Its mark follows.
    Verdict {
        sending: Sending,
        message: MessageRef,
        failure: Option<String>,
    },
    /// The mark of a verdict.
    Close {
        message: MessageRef,
        failure: Option<String>,
    },
    LateAnswer(Sending),
    Notice(Sending),
    /// It is looked for even if Band confirms it, since only the room's record has its time.
    Question(Sending),
    Use(String),
    Event(EventKind, String),
}

/// The errands of one lane go in order, and one that is stuck holds up no other lane.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lane {
    Answers,
    Notices,
    Marks,
    Events,
}

/// What became of a question.
pub(super) enum QuestionNews {
    Posted(Option<SystemTime>),
    Refused,
}

impl Outbox {
    /// What an earlier host had saved. Any of it may have been on its way when that host ended.
    pub(super) fn restored(
        verdict: Option<Verdict>,
        late_answers: Vec<Post>,
        now: Instant,
    ) -> Self {
        let mut outbox = Self::default();
        for post in late_answers {
            outbox.post_late_answer(post);
        }
        if let Some(verdict) = verdict {
            outbox.settle(verdict);
        }
        outbox.sendings().for_each(|sending| sending.look_for_a_while(now));
        outbox
    }

    pub(super) fn settle(&mut self, Verdict { message, post, failure }: Verdict) {
        self.push(match post {
            Some(post) => Task::Verdict { sending: Sending::new(post), message, failure },
            None => Task::Close { message, failure },
        });
    }

    pub(super) fn post_late_answer(&mut self, post: Post) {
        self.push(Task::LateAnswer(Sending::new(post)));
    }

    pub(super) fn post_notice(&mut self, post: Post) {
        self.push(Task::Notice(Sending::new(post)));
    }

    pub(super) fn post_question(&mut self, post: Post) {
        self.push(Task::Question(Sending::new(post)));
    }

    pub(super) fn withdraw_question(&mut self) {
        self.0.retain(|errand| !errand.task.is_question());
    }

    pub(super) fn mark_used(&mut self, message_id: String) {
        self.push(Task::Use(message_id));
    }

    pub(super) fn post_event(&mut self, kind: EventKind, text: String) {
        self.push(Task::Event(kind, text));
    }

    /// Has the verdict's post looked for before it is sent: once, or for as long as a post can be late.
    pub(super) fn doubt_verdict(&mut self, now: Instant, may_be_on_its_way: bool) {
        for errand in &mut self.0 {
            match &mut errand.task {
                Task::Verdict { sending, .. } if may_be_on_its_way => sending.look_for_a_while(now),
                Task::Verdict { sending, .. } => sending.look_first(now),
                _ => {}
            }
        }
    }

    /// The verdict that Band does not have whole yet.
    pub(super) fn verdict(&self) -> Option<Verdict> {
        self.0.iter().find_map(|errand| {
            let (post, message, failure) = match &errand.task {
                Task::Verdict { sending, message, failure } => {
                    (Some(&sending.post), message, failure)
                }
                Task::Close { message, failure } => (None, message, failure),
                _ => return None,
            };
            Some(Verdict {
                message: message.clone(),
                post: post.cloned(),
                failure: failure.clone(),
            })
        })
    }

    pub(super) fn late_answers(&self) -> Vec<Post> {
        let posts = self.0.iter().filter_map(|errand| match &errand.task {
            Task::LateAnswer(sending) => Some(sending.post.clone()),
            _ => None,
        });
        posts.collect()
    }

    pub(super) fn is_settling(&self) -> bool {
        self.0.iter().any(|errand| matches!(errand.task, Task::Verdict { .. } | Task::Close { .. }))
    }

    /// Whether the verdict may take a while, so that other rooms should not wait for this one.
    pub(super) fn is_stuck(&self) -> bool {
        let mut answers = self.0.iter().filter(|errand| errand.task.lane() == Lane::Answers);
        self.is_settling() && answers.any(|errand| errand.pace.is_delayed())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn has_work_before(&self, end: Instant) -> bool {
        self.fronts().into_iter().any(|index| self.0[index].pace.goes_on_before(end))
    }

    pub(super) fn deadlines(&self) -> impl Iterator<Item = Instant> {
        self.0.iter().filter_map(|errand| errand.pace.deadline())
    }

    pub(super) fn play(&mut self) {
        self.0.iter_mut().for_each(|errand| errand.pace.play());
    }

    /// Makes the next call of each lane that is due.
    ///
    /// Nothing that the agent wrote may follow an open question, or the owner could take it for that.
    pub(super) fn send(
        &mut self,
        room: &RoomId,
        is_question_open: bool,
        around: &mut Surroundings,
    ) {
        for index in self.fronts() {
            let is_answer_on_its_way =
                self.0.iter().any(|it| it.task.is_agents_text() && it.pace.is_awaiting());
            let errand = &mut self.0[index];
            let must_wait = match errand.task {
                Task::Question(_) => is_answer_on_its_way,
                _ => is_question_open && errand.task.is_agents_text(),
            };
            if errand.pace.is_due(around.now) && !must_wait {
                let call = errand.task.call(errand.pace.faults());
                errand.pace.await_reply(around.call(room, call), around.now);
            }
        }
    }

    /// Takes the reply to one of its calls. A reply to anything else changes nothing.
    pub(super) fn receive(
        &mut self,
        room: &RoomId,
        number: u64,
        reply: Result<Reply, Fault>,
        around: &mut Surroundings,
    ) -> Option<QuestionNews> {
        let index = self.0.iter().position(|errand| errand.pace.awaits(number))?;
        let Errand { task, pace } = &mut self.0[index];
        let reply = reply.map_err(|fault| pace.weigh(fault));
        let needs_time = task.is_question();
        let progress = match task.sending() {
            Some(sending) => sending.receive(reply, needs_time, pace, around.now),
            None => task.receive_plain(reply, pace, around.now),
        };
        let may_be_dropped = matches!(task, Task::Notice(_) | Task::Event(..));
        match progress {
            Progress::GoesOn if may_be_dropped && pace.faults() >= MAX_FAULTS => {
                self.0.remove(index);
                None
            }
            Progress::GoesOn => None,
            Progress::FileNotSent { notice } => {
                self.post_notice(notice);
                None
            }
            Progress::Done(stored) => {
                let task = self.0.remove(index).task;
                let news = task.is_question().then_some(QuestionNews::Posted(stored));
                self.finish(room, task, index, around);
                news
            }
            Progress::Refused(reason) => {
                let task = self.0.remove(index).task;
                tracing::warn!("{reason}");
                if task.is_question() {
                    return Some(QuestionNews::Refused);
                }
                self.fall_back(task, index, &reason);
                None
            }
        }
    }

    /// Goes on after a task that stood at `index`.
    fn finish(&mut self, room: &RoomId, mut task: Task, index: usize, around: &mut Surroundings) {
        for file in task.sending().map(|sending| &sending.post.files).into_iter().flatten() {
            around.act(room, RoomAction::Discard(file.path.clone()));
        }
        match task {
            Task::Verdict { message, failure, .. } => {
                self.insert(index, Task::Close { message, failure });
            }
            Task::Close { message, failure: Some(text) } => {
                tracing::info!("Marked the message {} as failed. {text}", message.id);
            }
            _ => {}
        }
    }

    /// Shows people in an event what Band has refused as a message.
    fn fall_back(&mut self, mut task: Task, index: usize, reason: &str) {
        if let Some(sending) = task.sending() {
            self.post_event(EventKind::Error, notices::post_refused(&sending.post.text, reason));
        }
        match task {
            Task::Verdict { sending, message, failure } if sending.post.is_notice => {
                self.insert(index, Task::Close { message, failure });
            }
            Task::Verdict { sending, message, .. } => {
                let post = sending.post;
                let body = notices::answer_refused(reason);
                let sending =
                    Sending::new(Post::notice(post.to, Notice::NoAnswer, &body, post.since));
                let failure = Some(
                    Failure::GivenUp.text(&format!("the answer could not be posted. {reason}")),
                );
                self.insert(index, Task::Verdict { sending, message, failure });
            }
            _ => {}
        }
    }

    fn push(&mut self, task: Task) {
        self.insert(self.0.len(), task);
    }

    fn insert(&mut self, index: usize, task: Task) {
        self.0.insert(index, Errand { task, pace: Pace::default() });
    }

    fn sendings(&mut self) -> impl Iterator<Item = &mut Sending> {
        self.0.iter_mut().filter_map(|errand| errand.task.sending())
    }

    /// The place of each lane's first errand.
    fn fronts(&self) -> Vec<usize> {
        let front = |lane| self.0.iter().position(|errand| errand.task.lane() == lane);
        [Lane::Answers, Lane::Notices, Lane::Marks, Lane::Events]
            .into_iter()
            .filter_map(front)
            .collect()
    }
}

impl Task {
    fn lane(&self) -> Lane {
        match self {
            Self::Verdict { .. } | Self::Close { .. } | Self::LateAnswer(_) => Lane::Answers,
            Self::Notice(_) | Self::Question(_) => Lane::Notices,
            Self::Use(_) => Lane::Marks,
            Self::Event(..) => Lane::Events,
        }
    }

    fn is_question(&self) -> bool {
        matches!(self, Self::Question(_))
    }

    fn is_agents_text(&self) -> bool {
        matches!(self, Self::Verdict { .. } | Self::LateAnswer(_))
    }

    fn sending(&mut self) -> Option<&mut Sending> {
        match self {
            Self::Verdict { sending, .. }
            | Self::LateAnswer(sending)
            | Self::Notice(sending)
            | Self::Question(sending) => Some(sending),
            Self::Close { .. } | Self::Use(_) | Self::Event(..) => None,
        }
    }

    fn call(&mut self, faults: u32) -> Call {
        match self {
            Self::Verdict { sending, message, .. } => {
                sending.call(Some(&*message).filter(|message| !message.is_unlisted), faults)
            }
            Self::LateAnswer(sending) | Self::Notice(sending) | Self::Question(sending) => {
                sending.call(None, faults)
            }
            Self::Close { message, failure } => Call::Close {
                message: message.id.clone(),
                failure: failure.clone(),
                is_final: is_final(failure.as_deref()),
            },
            Self::Use(id) => Call::Use(id.clone()),
            Self::Event(kind, text) => Call::Event(*kind, text.clone()),
        }
    }

    /// For a mark, which can be repeated, and an event, which only informs.
    fn receive_plain(
        &self,
        reply: Result<Reply, Fault>,
        pace: &mut Pace,
        now: Instant,
    ) -> Progress {
        match reply {
            Ok(_) => Progress::Done(None),
            Err(Fault::Unconfirmed(_)) if matches!(self, Self::Event(..)) => Progress::Done(None),
            Err(Fault::Refused(reason)) => Progress::Refused(reason),
            Err(fault) => {
                pace.back_off(&fault, now);
                Progress::GoesOn
            }
        }
    }
}
