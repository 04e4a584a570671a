//! The messages that an account has yet to deal with.

mod lookup;
mod marking;
mod mentions;
mod scan;
mod survey;
mod unlisted;

pub use self::{
    marking::Mark,
    mentions::Mentions,
    survey::{Survey, Unhandled},
};
use crate::{caller::Caller, error::Result, list::MessageList};

/// The messages that an account has yet to deal with. For an agent, those are the ones that mention it and are
/// not marked `processed`. For a person, they are those that mention them and follow their last in that room.
#[derive(Debug, Clone, Copy)]
pub struct Inbox<'a>(&'a Caller);

impl Caller {
    /// What the account has yet to deal with.
    pub fn inbox(&self) -> Inbox<'_> {
        Inbox(self)
    }
}

impl<'a> Inbox<'a> {
    /// An agent's inbox in one room, oldest first.
    fn unprocessed(self) -> Result<MessageList<'a>> {
        let caller = self.0;
        Ok(MessageList { caller, request: caller.get(caller.chat()? / "messages") })
    }

    /// What has left it, oldest first.
    fn processed(self) -> Result<MessageList<'a>> {
        let request = self.unprocessed()?.request.query(&[("status", "processed")]);
        Ok(MessageList { caller: self.0, request })
    }

    pub(crate) fn processed_newest_first(self) -> Result<MessageList<'a>> {
        let request = self.processed()?.request.query(&[("sort_order", "desc")]);
        Ok(MessageList { caller: self.0, request })
    }
}
