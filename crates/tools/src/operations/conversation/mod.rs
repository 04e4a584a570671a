//! Waiting for messages, and asking, for either scope.

mod asking;
mod wait_state;

use std::time::Duration;

use self::wait_state::WaitState;
use crate::{
    caller::Caller,
    error::{Error, ErrorKind, Result},
    message::Message,
    notice::Notice,
    people::Participant,
    polling::{position::Position, snapshot::Record},
    scope::Scope,
    size::{SizeBudget, sent_size},
    supervisor::Deed,
};

/// Follows a room from one position on, missing and repeating no message.
///
/// An agent receives the messages that mention it, and a person all but their own. A wait that fails or
/// is dropped loses nothing: the next one starts where it did.
#[derive(Debug, Clone)]
pub struct Conversation {
    caller: Caller,
    /// `None` until the first poll has shown where the conversation ends.
    position: Option<Position>,
    /// Those whom the next wait awaits, since they were asked.
    awaited: Vec<Participant>,
    /// The end of the conversation before the question: nothing up to there answers it.
    before_question: Option<Position>,
    /// How long the first poll took. Messages from that time count as old, and are not returned.
    pub(crate) start_delay: Duration,
}

/// What one wait brought.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Batch {
    /// The new messages, oldest first.
    pub messages: Vec<Message>,
    /// Whether the time ran out before a message came or, after a question, before all had answered.
    pub timed_out: bool,
    /// Whether more messages are there than fit one batch. The next wait returns them at once.
    pub has_more: bool,
    /// Those who were asked or awaited, and have not spoken yet.
    pub waiting_for: Vec<Participant>,
    /// The notices in which their hosts say that an answer will be late. None of them counts as an answer.
    pub delays: Vec<Message>,
}

impl Caller {
    /// Follows the room from the first [`wait`](Conversation::wait) or [`ask`](Conversation::ask) on.
    pub fn conversation(&self) -> Conversation {
        Conversation {
            caller: self.clone(),
            position: None,
            awaited: Vec::new(),
            before_question: None,
            start_delay: Duration::ZERO,
        }
    }

    /// Follows the room from a [token](Conversation::after), which may be another process's.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidInput`], if the token is damaged, or from another room or scope.
    pub fn conversation_after(&self, token: &str) -> Result<Conversation> {
        let damaged = "`after` is damaged, or from another room. Copy it exactly from your last result \
                       here, or leave it out to hear only what comes from now on.";
        let position = Position::decode(token, &self.conversation_name())
            .ok_or_else(|| Error::new(ErrorKind::InvalidInput, damaged))?;
        Ok(self.conversation_at(position))
    }

    pub(crate) fn conversation_at(&self, position: Position) -> Conversation {
        Conversation { position: Some(position), ..self.conversation() }
    }

    /// What a token is bound to: the two scopes see different messages of one room.
    pub(crate) fn conversation_name(&self) -> String {
        let room = self.room.id().map(|room| room.as_str().to_ascii_lowercase());
        format!("{} {}", self.scope.name(), room.unwrap_or_default())
    }

    /// A person's history holds their own messages too, which a wait leaves out.
    pub(crate) async fn own_id_if_human(&self) -> Result<Option<String>> {
        if self.scope == Scope::Human { self.own_id().await } else { Ok(None) }
    }
}

impl Conversation {
    /// Has the next [`wait`](Self::wait) go on until each of `people` has spoken, as after a question.
    /// They are named by handle, id or name.
    ///
    /// # Errors
    /// [`ErrorKind::Misaddressed`], if one of them is not in the room.
    pub async fn wait_for(&mut self, people: impl IntoIterator<Item: Into<String>>) -> Result<()> {
        let people: Vec<_> = people.into_iter().map(Into::into).collect();
        self.awaited = self.caller.find_participants(&people).await?;
        self.before_question = None;
        Ok(())
    }

    /// Waits up to `timeout` for new messages, or less if the caller's deadline comes first.
    /// It returns only after one look at the room, even with a timeout of zero.
    ///
    /// # Errors
    /// If Band cannot be read. After [`ErrorKind::TooLarge`], the position was too far behind to catch
    /// up, and the next wait starts from now.
    pub async fn wait(&mut self, timeout: Duration) -> Result<Batch> {
        let caller = self.caller.clone();
        let _permit = caller.context.wait_permit().await?;
        let mut state = WaitState {
            own_id: caller.own_id_if_human().await?,
            position: self.position.clone(),
            awaited: self.awaited.clone(),
            conversation: self,
            messages: Vec::new(),
            delays: Vec::new(),
            budget: SizeBudget::default(),
            has_more: false,
        };
        caller.context.waiting(state.listen(&caller, timeout)).await?;
        state.messages.sort_by_key(|message| message.stamp.at());
        let mut messages = caller.show(&state.messages).await;

        // Only now, with handles for markers, are the sizes exact. A result also names who is awaited.
        let awaited = state.conversation.awaited.iter().map(Participant::label).collect::<Vec<_>>();
        let mut budget = SizeBudget::less(sent_size(&awaited));
        let fitting = messages.iter().take_while(|message| budget.take(sent_size(message))).count();
        messages.truncate(fitting);
        state.keep_first(fitting);

        state.conversation.record_receipt(&state.messages[..fitting], &messages);
        let delays = caller.show(&state.delays).await;

        let (timed_out, has_more) = (!state.is_done(), state.has_more);
        let waiting_for = state.awaited;
        (self.position, self.awaited) = (state.position, Vec::new());
        Ok(Batch { messages, timed_out, has_more, waiting_for, delays })
    }

    /// A token for the position, to [go on from](Caller::conversation_after) in another process.
    /// There is none before the first wait or question.
    pub fn after(&self) -> Option<String> {
        Some(self.position.as_ref()?.encode(&self.caller.conversation_name()))
    }

    fn record_receipt(&self, records: &[Record], messages: &[Message]) {
        for (record, message) in records.iter().zip(messages) {
            if self.awaited.is_empty() {
                self.caller.context.record(Deed::Heard(message));
            } else if self.awaited.iter().any(|person| self.answers(record, person)) {
                self.caller.context.record(Deed::GotAnswer(message));
            }
        }
    }

    /// Whether `message` only says that the answer of someone who is awaited will be late.
    fn is_delay(&self, message: &Record) -> bool {
        message.notice().is_some_and(Notice::is_delay)
            && self.awaited.iter().any(|person| message.sender_id() == Some(&person.id))
    }

    fn answers(&self, message: &Record, person: &Participant) -> bool {
        let is_later = self.before_question.as_ref().is_none_or(|at| at.is_new(message.stamp));
        is_later && message.sender_id() == Some(&person.id)
    }
}
