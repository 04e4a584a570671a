//! Posting a question, so that the next wait knows its answers from what came before.

use tokio::time::timeout;

use super::Conversation;
use crate::{
    cache::Place,
    caller::Caller,
    directory::labels,
    error::{Cause, Error, ErrorKind, Result},
    polling::snapshot::{Snapshot, SnapshotRequest, View},
    position::Position,
    records::{Draft, Participant, Receipt},
    supervisor::Deed,
    text::time,
};

const NOT_POSTED: &str = "The question was not posted.";

/// A question that was asked in line. The next one to the same people waits until this is dropped.
#[derive(derive_more::Debug)]
#[debug("Question {{ receipt: {receipt:?}, .. }}")]
pub struct Question {
    /// Band's receipt for it.
    pub receipt: Receipt,
    /// Those who have yet to answer an earlier question, so that their next message may be for that.
    pub owing: Vec<Participant>,
    _place: Place,
}

impl Conversation {
    /// Posts a question. The next [`wait`](Self::wait) goes on until everyone mentioned has spoken.
    ///
    /// # Errors
    /// As [`Caller::send`]. After [`ErrorKind::MayBeStored`], a wait still brings any answer.
    pub async fn ask(&mut self, draft: &Draft) -> Result<Receipt> {
        let _guard = self.caller.write_guard().await?;
        let to = self.caller.outbox().recipients(draft).await?;
        let room = read_before_asking(&self.caller).await?;
        self.post_question(draft, to, &room.end).await
    }

    /// Like [`ask`](Self::ask), once every earlier question to the same people has ended.
    pub async fn ask_in_line(&mut self, draft: &Draft) -> Result<Question> {
        let caller = self.caller.clone();
        let questions = &caller.cache().questions;
        let mut guard = caller.write_guard().await?;
        let to = caller.outbox().recipients(draft).await?;
        let is_retry = caller.outbox().is_retry(draft, &to);
        let mut place = questions.line_up(&to);
        if !place.is_first() && !is_retry {
            // Other writes to the room go on meanwhile.
            drop(guard);
            wait_in_line(&caller, &mut place, &to).await?;
            guard = caller.write_guard().await?;
        }

        let room = read_before_asking(&caller).await?;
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
        caller.bounds.record(Deed::Asked { to: &to, after });

        let receipt = caller.outbox().post_to(draft, to).await?;
        if let Some(id) = receipt.id() {
            caller.bounds.record(Deed::QuestionStored { id, to: &receipt.recipients, after });
        }
        let before_question = start_of_question(caller, &receipt, end);
        self.position = earlier.or_else(|| Some(before_question.clone()));
        self.before_question = Some(before_question);
        self.awaited.clone_from(&receipt.recipients);
        Ok(receipt)
    }
}

/// The room is read before the question is posted, so that no answer can be missed.
async fn read_before_asking(caller: &Caller) -> Result<Snapshot> {
    // Cached now, so that it cannot fail the wait once the question is posted.
    caller.profile().own_id_if_human().await?;
    let room = caller.timeline().snapshot(SnapshotRequest::new(View::Conversation)).await;
    room.map_err(|error| error.prefixed(NOT_POSTED))
}

/// It gives up while there is still time to say so.
async fn wait_in_line(caller: &Caller, place: &mut Place, to: &[Participant]) -> Result<()> {
    let patience = caller.time_left().mul_f32(0.9);
    let too_long = |_| {
        let text = format!("{NOT_POSTED} Your earlier question to {} is still open.", labels(to));
        Error::new(ErrorKind::TimedOut, text).because(Cause::QuestionOpen)
    };
    let closing = || {
        let text = format!("{NOT_POSTED} The server is shutting down.");
        Error::new(ErrorKind::Cancelled, text).because(Cause::Busy)
    };
    let waiting = async {
        tokio::select! {
            biased;
            () = caller.bounds.call.closing() => Err(closing()),
            first = timeout(patience, place.until_first()) => first.map_err(too_long),
        }
    };
    caller.bounds.waiting(waiting).await
}

/// A client's retry gets the original's receipt. It needs the original's position too, since the answer
/// may have come before the retry read its own.
fn start_of_question(caller: &Caller, receipt: &Receipt, end: &Position) -> Position {
    let Some((id, arrived)) = receipt.id().zip(caller.bounds.arrived) else {
        return end.clone();
    };
    let (starts, id) = (&caller.cache().question_starts, id.to_owned());
    starts.overlapping(&id, arrived).unwrap_or_else(|| {
        starts.remember(id, end.clone());
        end.clone()
    })
}
