//! Posting a question, so that the next wait knows its answers from what came before.

use tokio::time::timeout;

use super::Conversation;
use crate::{
    caller::Caller,
    error::{Error, ErrorKind, Result},
    message::{Draft, Receipt},
    people::{Participant, labels},
    polling::{
        position::Position,
        snapshot::{Snapshot, SnapshotRequest, View},
    },
    questions::Place,
    supervisor::Deed,
    time,
};

const NOT_POSTED: &str = "The question was not posted.";

/// A tool call's question. The next one to the same people waits until this is dropped.
pub(crate) struct Question {
    pub(crate) receipt: Receipt,
    /// Those who have yet to answer an earlier question, so that their next message may be for that.
    pub(crate) owing: Vec<Participant>,
    _place: Place,
}

impl Conversation {
    /// Posts a question. The next [`wait`](Self::wait) goes on until everyone mentioned has spoken.
    ///
    /// # Errors
    /// As [`Caller::send`]. After [`ErrorKind::MayBeStored`], a wait still brings any answer.
    pub async fn ask(&mut self, draft: &Draft) -> Result<Receipt> {
        let _guard = self.caller.context.write_guard().await?;
        let to = self.caller.recipients(draft).await?;
        let room = self.caller.read_before_asking().await?;
        self.post_question(draft, to, &room.end).await
    }

    /// Like [`ask`](Self::ask), once every earlier question to the same people has ended.
    pub(crate) async fn ask_in_line(&mut self, draft: &Draft) -> Result<Question> {
        let caller = self.caller.clone();
        let (context, questions) = (&caller.context, &caller.cache().questions);
        let mut guard = context.write_guard().await?;
        let to = caller.recipients(draft).await?;
        let is_retry = caller.is_retry(draft, &to);
        let mut place = questions.line_up(&to);
        if !place.is_first() && !is_retry {
            // Other writes to the room go on meanwhile.
            drop(guard);
            caller.wait_in_line(&mut place, &to).await?;
            guard = context.write_guard().await?;
        }

        let room = caller.read_before_asking().await?;
        let posted = self.post_question(draft, to.clone(), &room.end).await;
        drop(guard);
        let is_lost = posted.as_ref().is_err_and(|error| error.kind() != ErrorKind::MayBeStored);
        let mut owing = if is_retry || is_lost { Vec::new() } else { to };
        owing.retain(|person| questions.note_asked(person, &room));
        Ok(Question { receipt: posted?, owing, _place: place })
    }

    /// `end` is that of the conversation, read since the write guard was taken.
    async fn post_question(
        &mut self,
        draft: &Draft,
        to: Vec<Participant>,
        end: &Position,
    ) -> Result<Receipt> {
        let caller = &self.caller;
        let earlier = self.position.clone();
        self.position.get_or_insert_with(|| end.clone());
        let after = time::end_of_millisecond(end.newest());
        caller.context.record(Deed::Asked { to: &to, after });

        let receipt = caller.post_to(draft, to).await?;
        let before_question = caller.start_of_question(&receipt, end);
        self.position = earlier.or_else(|| Some(before_question.clone()));
        self.before_question = Some(before_question);
        self.awaited.clone_from(&receipt.recipients);
        Ok(receipt)
    }
}

impl Caller {
    /// The room is read before the question is posted, so that no answer can be missed.
    async fn read_before_asking(&self) -> Result<Snapshot> {
        // Cached now, so that it cannot fail the wait once the question is posted.
        self.own_id_if_human().await?;
        let room = self.snapshot(SnapshotRequest::new(View::Conversation)).await;
        room.map_err(|error| error.prefixed(NOT_POSTED))
    }

    /// It gives up while there is still time to say so.
    async fn wait_in_line(&self, place: &mut Place, to: &[Participant]) -> Result<()> {
        let patience = self.context.time_left().mul_f32(0.9);
        let too_long = |_| {
            let people = labels(to);
            let text = format!(
                "{NOT_POSTED} Your earlier question to {people} is still open. Ask again once that has ended."
            );
            Error::new(ErrorKind::TimedOut, text)
        };
        let closing =
            || Error::new(ErrorKind::Cancelled, format!("{NOT_POSTED} The server is closing."));
        let waiting = async {
            tokio::select! {
                biased;
                () = self.context.closing() => Err(closing()),
                first = timeout(patience, place.until_first()) => first.map_err(too_long),
            }
        };
        self.context.waiting(waiting).await
    }

    /// A client's retry gets the original's receipt. It needs the original's position too, since the answer
    /// may have come before the retry read its own.
    fn start_of_question(&self, receipt: &Receipt, end: &Position) -> Position {
        let Some((id, arrived)) = receipt.id().zip(self.context.arrived()) else {
            return end.clone();
        };
        let (starts, id) = (&self.cache().question_starts, id.to_owned());
        starts.overlapping(&id, arrived).unwrap_or_else(|| {
            starts.remember(id, end.clone());
            end.clone()
        })
    }
}
