//! Waiting for messages, and asking, for either scope.

mod asking;
mod wait_state;

use std::time::Duration;

use band_mcp_sanitize::{SizeBudget, sent_size};

pub use self::asking::Question;
use self::wait_state::WaitState;
use crate::{
    caller::Caller,
    error::{Cause, Error, ErrorKind, Result},
    position::Position,
    records::{Message, Participant, Record},
    supervisor::Deed,
    text::notice::Notice,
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
    start_delay: Duration,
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
        let mut conversation = self.conversation();
        let Some(position) = Position::decode(token, &conversation.name()) else {
            let text = "`after` is damaged, or from another room.";
            return Err(Error::new(ErrorKind::InvalidInput, text).because(Cause::InvalidToken));
        };
        conversation.position = Some(position);
        Ok(conversation)
    }
}

impl Conversation {
    /// Reads where the room ends, and goes on from there.
    pub async fn start_now(&mut self) -> Result<()> {
        self.position = Some(self.caller.timeline().end().await?);
        Ok(())
    }

    /// Counts messages that were read in another way as seen, once it has a position.
    pub fn skip(&mut self, records: &[Record]) {
        let Some(position) = &mut self.position else { return };
        // A wait never returns the caller's own messages, whose times must not move it past others'.
        let me = self.caller.account.identity.get().map(|identity| identity.me.id);
        let received = records.iter().filter(|record| me.is_none() || record.sender_id != me);
        position.advance(received.map(|record| record.stamp), None);
    }

    /// Has the next [`wait`](Self::wait) go on until each of `people` has spoken, as after a question.
    /// They are named by handle, id or name.
    ///
    /// # Errors
    /// [`ErrorKind::Misaddressed`], if one of them is not in the room.
    pub async fn wait_for(&mut self, people: impl IntoIterator<Item: Into<String>>) -> Result<()> {
        let people: Vec<_> = people.into_iter().map(Into::into).collect();
        self.awaited = self.caller.members().find_all(&people).await?;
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
        let _permit = caller.bounds.wait_permit().await?;
        let mut state = WaitState {
            own_id: caller.profile().own_id_if_human().await?,
            position: self.position.clone(),
            awaited: self.awaited.clone(),
            conversation: self,
            messages: Vec::new(),
            delays: Vec::new(),
            budget: SizeBudget::default(),
            has_more: false,
        };
        let listened = caller.bounds.waiting(state.listen(&caller, timeout)).await;
        if let Some(failure) = listened.as_ref().err().and_then(Error::request_error) {
            // The poll that failed was no request of this caller's own.
            caller.bounds.record_failure(failure);
        }
        listened?;
        state.messages.sort_by_key(|message| message.stamp.at());
        let mut messages = caller.names().show(&state.messages).await;

        // Only now, with handles for markers, are the sizes exact. A result also names who is awaited.
        let awaited = state.conversation.awaited.iter().map(Participant::label).collect::<Vec<_>>();
        let mut budget = SizeBudget::less(sent_size(&awaited));
        let fitting = messages.iter().take_while(|message| budget.take(sent_size(message))).count();
        messages.truncate(fitting);
        state.keep_first(fitting);

        state.conversation.record_receipt(&state.messages[..fitting], &messages);
        let delays = caller.names().show(&state.delays).await;

        let (timed_out, has_more) = (!state.is_done(), state.has_more);
        let waiting_for = state.awaited;
        (self.position, self.awaited) = (state.position, Vec::new());
        Ok(Batch { messages, timed_out, has_more, waiting_for, delays })
    }

    /// A token for the position, to [go on from](Caller::conversation_after) in another process.
    /// There is none before the first wait or question.
    pub fn after(&self) -> Option<String> {
        Some(self.position.as_ref()?.encode(&self.name()))
    }

    /// How long its first poll took, if it began without a position. Messages from that time count as old.
    pub fn start_delay(&self) -> Duration {
        self.start_delay
    }

    /// What a token is bound to: the two scopes see different messages of one room.
    fn name(&self) -> String {
        let room = self.caller.room.id().map(|room| room.as_str().to_ascii_lowercase());
        format!("{} {}", self.caller.scope.name(), room.unwrap_or_default())
    }

    fn record_receipt(&self, records: &[Record], messages: &[Message]) {
        for (record, message) in records.iter().zip(messages) {
            if self.awaited.is_empty() {
                self.caller.bounds.record(Deed::Heard(message));
            } else if self.awaited.iter().any(|person| self.answers(record, person)) {
                self.caller.bounds.record(Deed::GotAnswer(message));
            }
        }
    }

    /// Whether `message` only says that the answer of someone who is awaited will be late.
    fn is_delay(&self, message: &Record) -> bool {
        message.notice().is_some_and(Notice::is_delay)
            && self.awaited.iter().any(|person| message.is_from(&person.id))
    }

    fn answers(&self, message: &Record, person: &Participant) -> bool {
        let is_later = self.before_question.as_ref().is_none_or(|at| at.is_new(message.stamp));
        is_later && message.is_from(&person.id)
    }
}
