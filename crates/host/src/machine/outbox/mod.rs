//! What one room still has to tell Band, kept until Band has it.

mod pace;
mod sending;
mod task;

use std::time::{Instant, SystemTime};

use band_mcp_local_server::{
    engine::RoomId,
    tools::{EventKind, Message, Notice},
};

pub(super) use self::pace::Pace;
use self::{
    sending::{Progress, Sending},
    task::{Closing, Lane, Task},
};
use super::{
    io::{Fault, Reply, RoomAction},
    marks::Failure,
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

/// What the room must know of an errand's end.
pub(super) enum News {
    QuestionPosted(Option<SystemTime>),
    QuestionRefused,
    /// With the message, if Band has it in the inbox again.
    Reopened(Option<Box<Message>>),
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
        // A post is sent only once all its files are uploaded, and that is saved.
        let uploaded =
            outbox.sendings().filter(|it| it.post.files.iter().all(|file| file.id.is_some()));
        uploaded.for_each(|sending| sending.look_for_a_while(now));
        outbox
    }

    pub(super) fn settle(&mut self, Verdict { message, post, failure, followers }: Verdict) {
        let closing = Closing { message, failure, followers };
        self.push(match post {
            Some(post) => Task::Verdict(Sending::new(post), closing),
            None => Task::Close(closing),
        });
    }

    /// No message is marked as used or dropped until this is posted, so that a crash cannot swallow it.
    pub(super) fn post_reply(&mut self, post: Post) {
        self.push(Task::Reply(Sending::new(post)));
    }

    pub(super) fn mark_stopped(
        &mut self,
        message_ids: Vec<String>,
        why: &'static str,
        command_id: String,
    ) {
        for id in message_ids {
            self.push(Task::Drop(id, why));
        }
        self.push(Task::UseStop(command_id));
    }

    pub(super) fn reopen(&mut self, message: MessageRef) {
        self.push(Task::Reopen(message));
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
                Task::Verdict(sending, _) if may_be_on_its_way => sending.look_for_a_while(now),
                Task::Verdict(sending, _) => sending.look_first(now),
                _ => {}
            }
        }
    }

    /// The verdict that Band does not have whole yet.
    pub(super) fn verdict(&self) -> Option<Verdict> {
        self.0.iter().find_map(|errand| {
            let (post, closing) = match &errand.task {
                Task::Verdict(sending, closing) => (Some(sending.post.clone()), closing),
                Task::Close(closing) => (None, closing),
                _ => return None,
            };
            let Closing { message, failure, followers } = closing.clone();
            Some(Verdict { message, post, failure, followers })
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
        self.0.iter().any(|errand| matches!(errand.task, Task::Verdict(..) | Task::Close(_)))
    }

    fn owes_a_reply(&self) -> bool {
        self.0.iter().any(|errand| matches!(errand.task, Task::Reply(_)))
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
            let owes_a_reply = self.owes_a_reply();
            let errand = &mut self.0[index];
            let must_wait = match errand.task {
                Task::Question(_) => is_answer_on_its_way,
                Task::Use(_) | Task::Drop(..) | Task::UseStop(_) => owes_a_reply,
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
    ) -> Option<News> {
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
                let news = task.is_question().then_some(News::QuestionPosted(stored));
                self.finish(room, task, index, around);
                news
            }
            Progress::Reopened(message) => {
                self.0.remove(index);
                Some(News::Reopened(message))
            }
            Progress::Refused(reason) => {
                let task = self.0.remove(index).task;
                tracing::warn!("{reason}");
                if task.is_question() {
                    return Some(News::QuestionRefused);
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
            Task::Verdict(_, closing) => self.insert(index, Task::Close(closing)),
            Task::Close(Closing { message, failure: Some(text), .. }) => {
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
            Task::Verdict(sending, closing) if sending.post.is_notice => {
                self.insert(index, Task::Close(closing));
            }
            Task::Verdict(Sending { post, .. }, closing) => {
                let mut body = notices::answer_refused(reason);
                if !post.files.is_empty() {
                    let unsent = post
                        .files
                        .into_iter()
                        .map(|file| (file.path, "It was part of that answer".into()));
                    body =
                        format!("{body}\n{}", notices::files_not_sent(&unsent.collect::<Vec<_>>()));
                }
                let sending =
                    Sending::new(Post::notice(post.to, Notice::NoAnswer, &body, post.since));
                let failure = Some(
                    Failure::GivenUp.text(&format!("the answer could not be posted. {reason}")),
                );
                self.insert(index, Task::Verdict(sending, Closing { failure, ..closing }));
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
