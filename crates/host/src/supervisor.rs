//! What the host sees of the calls at one room's endpoint, and what it decides about them.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::SystemTime,
};

use band_mcp_local_server::tools::{
    Caller, Deed, ErrorKind, Message, Notice, Participant, Permit, Senders, Supervisor,
};
use futures::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;
use tokio::sync::{RwLock, oneshot};

use crate::{
    files::Outgoing,
    machine::{Deeds, OwnPost, RoomInput, is_order, is_response},
    reports::{Report, Reporter},
    state::OpenQuestion,
    text::{addressed, cleaned},
};

/// Held text must leave room for the final text in one message.
const MAX_HELD_BYTES: usize = 256 * 1024;
/// A turn's record of its posts and steps is bounded, so that a looping agent cannot fill the memory.
const MAX_DEEDS: usize = 100;

pub(crate) struct RoomSupervisor {
    pub(crate) reporter: Reporter,
    me: Participant,
    senders: Senders,
    /// The host's own, which nobody supervises.
    caller: Caller,
    /// Each write of the agent's shares it, and a question for the owner has it alone.
    floor: Arc<RwLock<()>>,
    /// Each write of the agent's shares it, so that the end of a run can wait for them.
    writes: Arc<RwLock<()>>,
    is_closed: AtomicBool,
    /// Whether a question is open, so that a yes or a no is for that.
    is_asking: AtomicBool,
    run: Mutex<RunRecord>,
}

/// What the present run has done. Between two runs it has no message.
#[derive(Default)]
struct RunRecord {
    message: Option<Message>,
    /// Those whom it has written to, each with the time after which their messages may be answers.
    asked: HashMap<String, Option<SystemTime>>,
    last_write_began: Option<SystemTime>,
    held: Option<String>,
    are_waits_refused: bool,
    deeds: Deeds,
    /// The ids of the messages that have answered its questions for the owner.
    responses: Vec<String>,
    outgoing: Outgoing,
}

impl RoomSupervisor {
    pub(crate) fn new(
        reporter: Reporter,
        me: Participant,
        senders: Senders,
        caller: Caller,
    ) -> Self {
        Self {
            reporter,
            me,
            senders,
            caller,
            floor: Arc::default(),
            writes: Arc::default(),
            is_closed: AtomicBool::new(false),
            is_asking: AtomicBool::new(false),
            run: Mutex::default(),
        }
    }

    pub(crate) fn begin_run(&self, message: &Message, held: Option<String>) {
        *self.run.lock() =
            RunRecord { message: Some(message.clone()), held, ..RunRecord::default() };
    }

    /// Waits for the writes that are on their way. Returns what the run did, and the files of its answer.
    pub(crate) async fn end_run(&self) -> (Deeds, Outgoing) {
        let _no_writes = self.writes.write().await;
        let run = std::mem::take(&mut *self.run.lock());
        (run.deeds, run.outgoing)
    }

    /// What is left of a program can then write nothing more.
    pub(crate) fn close(&self) {
        self.is_closed.store(true, Ordering::Release);
    }

    pub(crate) fn refuse_waits(&self) {
        self.run.lock().are_waits_refused = true;
    }

    pub(crate) fn note_step(&self, step: String) {
        self.reporter.input(RoomInput::Step(step.clone()));
        push_bounded(&mut self.run.lock().deeds.steps, step);
    }

    /// The agent has read the corrections with these ids.
    #[cfg(feature = "acp")]
    pub(crate) fn note_corrections(&self, ids: Vec<String>) {
        self.run.lock().deeds.corrections = ids;
    }

    pub(crate) fn attach(&self, outgoing: Outgoing) {
        self.run.lock().outgoing = outgoing;
    }

    /// Asks one thing at a time, or a yes could answer two. Dropping the future withdraws the question.
    pub(crate) async fn ask_owner(&self, action: &str) -> bool {
        let _floor = self.floor.write().await;
        let _withdrawal = self.reporter.on_drop(RoomInput::Withdraw);
        let (decision, decided) = oneshot::channel();
        let room = self.reporter.room.clone();
        let _asking = Raised::new(&self.is_asking);
        self.reporter.send(Report::Question { room, action: action.into(), decision });
        let decision = decided.await.unwrap_or_default();
        for id in decision.used {
            push_bounded(&mut self.run.lock().responses, id);
        }
        decision.is_allowed
    }

    async fn write_permit(&self) -> Result<Permit, String> {
        let floor = Arc::clone(&self.floor).read_owned().await;
        let write = Arc::clone(&self.writes).read_owned().await;
        if self.is_closed.load(Ordering::Acquire) {
            return Err("The agent's run has ended. Nothing was sent.".into());
        }
        self.run.lock().last_write_began = Some(SystemTime::now());
        Ok(Box::new((floor, write)))
    }

    async fn wait_permit(&self) -> Result<Permit, String> {
        if self.run.lock().are_waits_refused {
            return Err("This turn has waited for an hour in all, so it may wait no longer: whoever you await \
                        may be waiting for you. Answer with what you have."
                .into());
        }
        self.release_held().await?;
        self.reporter.input(RoomInput::WaitBegan);
        Ok(Box::new(self.reporter.on_drop(RoomInput::WaitEnded)))
    }

    /// A wait may be for the reply to the held text, so that must go out first.
    async fn release_held(&self) -> Result<(), String> {
        let Some(asker) = self.run.lock().asker_with_held_text() else { return Ok(()) };
        let _permit = self.write_permit().await?;
        let Some(text) = self.run.lock().held.take() else { return Ok(()) };
        let to = vec![asker];
        let is_confirmed = match self.caller.send(&addressed(&text, &to)).await {
            Ok(_) => true,
            Err(error) if error.kind() == ErrorKind::MayBeStored => false,
            Err(error) => {
                self.run.lock().held = Some(text);
                return Err(format!("Your held message could not be posted first. {error}"));
            }
        };
        self.reporter.input(RoomInput::Held(None));
        push_bounded(&mut self.run.lock().deeds.posts, OwnPost { text, to, is_confirmed });
        Ok(())
    }

    fn record_question(&self, id: &str, to: &[Participant], after: SystemTime) {
        let Some(asked_for) = self.run.lock().message.as_ref().map(|it| it.id.clone()) else {
            return;
        };
        // Only an agent's handle has a slash.
        let is_agent =
            |person: &&Participant| person.handle.as_ref().is_some_and(|it| it.contains('/'));
        for agent in to.iter().filter(is_agent) {
            let question = OpenQuestion {
                id: id.into(),
                to: agent.id.clone(),
                after,
                asked_for: asked_for.clone(),
            };
            self.reporter.input(RoomInput::Asked(question));
        }
    }

    fn record_post(&self, text: &str, to: &[Participant], is_confirmed: bool) {
        let mut run = self.run.lock();
        if run.is_for_asker_alone(to) && run.held.take().is_some() {
            self.reporter.input(RoomInput::Held(None));
        }
        // A receipt has no time, so our own clock stands in for Band's.
        let posted = run.message.as_ref().and_then(Message::time).max(run.last_write_began);
        for person in to {
            run.asked.entry(person.id.clone()).or_insert(posted);
        }
        let to = to.iter().map(|person| person.id.clone()).collect();
        push_bounded(&mut run.deeds.posts, OwnPost { text: cleaned(text), to, is_confirmed });
    }
}

impl Supervisor for RoomSupervisor {
    fn begin_write(&self) -> BoxFuture<'_, Result<Permit, String>> {
        self.write_permit().boxed()
    }

    fn begin_wait(&self) -> BoxFuture<'_, Result<Permit, String>> {
        self.wait_permit().boxed()
    }

    /// An agent that asked takes our next message as its answer, and a progress note is not that.
    fn hold(&self, text: &str, to: &[Participant]) -> bool {
        let mut run = self.run.lock();
        // Cleaning could put a notice's prefix together.
        let text = Notice::defuse(&cleaned(text)).into_owned();
        let parts: Vec<_> = run.held.iter().cloned().chain([text]).collect();
        let held = parts.join("\n\n");
        let is_held =
            run.is_for_asker_alone(to) && !run.deeds.has_replied && held.len() <= MAX_HELD_BYTES;
        if is_held {
            run.held = Some(held.clone());
            self.reporter.input(RoomInput::Held(Some(held)));
        }
        is_held
    }

    fn held_for(&self, to: &[Participant]) -> Option<String> {
        let run = self.run.lock();
        run.held.clone().filter(|_| run.is_for_asker_alone(to))
    }

    fn shows(&self, message: &Message) -> bool {
        let run = self.run.lock();
        let is_admitted = self.senders.sent(message);
        let may_be_a_response =
            self.is_asking.load(Ordering::Acquire) && is_response(message, &self.me);
        let is_for_the_host = may_be_a_response
            || run.responses.contains(&message.id)
            || (is_admitted && is_order(message, &self.me));
        let asked = message.sender_id.as_ref().and_then(|sender| run.asked.get(sender));
        let is_an_answer = asked.is_some_and(|since| message.time() > *since);
        !is_for_the_host && (is_admitted || is_an_answer)
    }

    fn marks(&self, message_id: &str) -> bool {
        self.run.lock().is_about(message_id)
    }

    fn record(&self, deed: Deed<'_>) {
        match deed {
            Deed::Posted { text, to, is_confirmed } => self.record_post(text, to, is_confirmed),
            Deed::Asked { to, after } => {
                let mut run = self.run.lock();
                for person in to {
                    run.asked.entry(person.id.clone()).or_insert(Some(after));
                }
            }
            Deed::QuestionStored { id, to, after } => self.record_question(id, to, after),
            Deed::Replied(message_id) => {
                let mut run = self.run.lock();
                run.deeds.has_replied |= run.is_about(message_id);
            }
            Deed::Declined => self.run.lock().deeds.has_declined = true,
            Deed::GotAnswer(message) => {
                self.reporter
                    .input(RoomInput::AnsweredBy(message.sender_id.clone().unwrap_or_default()));
                self.reporter.input(RoomInput::Used(message.id.clone()));
            }
            Deed::Heard(message) if self.senders.sent(message) => {
                self.reporter.input(RoomInput::Seen(message.id.clone()));
            }
            Deed::Heard(_) => {}
        }
    }
}

impl RunRecord {
    fn is_about(&self, message_id: &str) -> bool {
        self.message.as_ref().is_some_and(|message| message.id.eq_ignore_ascii_case(message_id))
    }

    /// The id of the message's sender, if that is an agent.
    fn asker(&self) -> Option<&str> {
        let message =
            self.message.as_ref().filter(|it| it.sender_type.as_deref() != Some("User"))?;
        message.sender_id.as_deref()
    }

    fn asker_with_held_text(&self) -> Option<String> {
        self.held.as_ref().and(self.asker()).map(str::to_owned)
    }

    fn is_for_asker_alone(&self, to: &[Participant]) -> bool {
        matches!(to, [only] if self.asker() == Some(&only.id))
    }
}

/// Keeps a flag up until it is dropped.
struct Raised<'a>(&'a AtomicBool);

impl<'a> Raised<'a> {
    fn new(flag: &'a AtomicBool) -> Self {
        flag.store(true, Ordering::Release);
        Self(flag)
    }
}

impl Drop for Raised<'_> {
    fn drop(&mut self) {
        self.0.store(false, Ordering::Release);
    }
}

fn push_bounded<T>(deeds: &mut Vec<T>, deed: T) {
    if deeds.len() == MAX_DEEDS {
        deeds.remove(0);
    }
    deeds.push(deed);
}
