//! Posting to a room: to the right people, in its turn, and once.

mod event;
mod file;
mod mentioning;
mod post;
mod recipients;

use band_mcp_api::Id;

pub use self::event::EventKind;
use crate::{
    caller::Caller,
    error::{Cause, Error, ErrorKind, Result},
    inbox::Mark,
    records::{Draft, Receipt},
    supervisor::Deed,
};

/// The ways to post beside [`Caller::send`] and [`Caller::post_event`].
#[derive(Debug, Clone, Copy)]
pub struct Outbox<'a>(&'a Caller);

/// What came of [`Outbox::reply`], once the answer is posted.
#[derive(Debug)]
#[non_exhaustive]
pub struct Replied {
    /// Band's receipt for the answer.
    pub receipt: Receipt,
    /// Whether the message had been processed before, so that it may have had an answer.
    pub was_processed: bool,
    /// Whether it is marked as processed now.
    pub marked: Result<()>,
}

impl Caller {
    /// Posts a message. With a cached roster and handles or ids as mentions, that is one request.
    ///
    /// # Errors
    /// [`ErrorKind::MayBeStored`] if Band did not confirm it; after any other kind, nothing was posted.
    pub async fn send(&self, draft: &Draft) -> Result<Receipt> {
        let _guard = self.write_guard().await?;
        let to = self.outbox().recipients(draft).await?;
        self.outbox().post_to(draft, to).await
    }

    /// The other ways to post.
    pub fn outbox(&self) -> Outbox<'_> {
        Outbox(self)
    }
}

impl Outbox<'_> {
    /// Like [`Caller::send`], unless a supervisor holds the message to post it later.
    pub async fn send_unless_held(self, draft: &Draft) -> Result<Option<Receipt>> {
        let _guard = self.0.write_guard().await?;
        let to = self.recipients(draft).await?;
        let supervisor = self.0.bounds.supervisor();
        if supervisor.is_some_and(|it| it.hold(&draft.content, &to)) {
            return Ok(None);
        }
        self.post_to(draft, to).await.map(Some)
    }

    /// Posts `draft` to the sender of a message too, and marks that message as processed.
    ///
    /// # Errors
    /// As [`Caller::send`], and [`ErrorKind::NotFound`] if no such message mentions the agent here.
    pub async fn reply(self, message_id: &Id, mut draft: Draft) -> Result<Replied> {
        let (_guard, inbox) = (self.0.write_guard().await?, self.0.inbox());
        let found = inbox.look_up(std::slice::from_ref(message_id)).await?.take(message_id);
        let found = found.map_err(|error| error.suffixed("Nothing was posted."))?;
        let was_processed = found.as_ref().is_some_and(|found| found.is_processed);
        let Some(sender) = found.and_then(|found| found.record.sender_id) else {
            let text =
                "No message with this `message_id` mentions you in this room. Nothing was posted.";
            return Err(Error::new(ErrorKind::NotFound, text).because(Cause::UnknownMessage));
        };
        draft.mentions.insert(0, sender);
        let to = self.recipients(&draft).await?;
        let receipt = self.post_to(&draft, to).await?;
        self.0.bounds.record(Deed::Replied(message_id.as_str()));

        let marked =
            if was_processed { Ok(()) } else { inbox.set_mark(message_id, &Mark::Processed).await };
        Ok(Replied { receipt, was_processed, marked })
    }
}
