//! Band's records as messages, with handles in place of its markers for mentions.

mod book;

use std::{collections::HashSet, sync::Arc, time::Duration};

use futures::future::OptionFuture;
use tokio::time::timeout;

use self::book::NameBook;
use crate::{
    caller::Caller,
    error::Result,
    records::{ListedRoom, Mention, Message, Participant, Record},
};

/// How long messages are held back to look up handles. Without them, ids are shown.
pub(crate) const NAMING_TIME: Duration = Duration::from_secs(2);

/// Turns a room's [`Record`]s into [`Message`]s, and leaves out those that a supervisor hides.
#[derive(Debug, Clone, Copy)]
pub struct Names<'a>(&'a Caller);

impl Caller {
    /// Showing the room's records with handles.
    pub fn names(&self) -> Names<'_> {
        Names(self)
    }
}

impl Names<'_> {
    /// `records` with their markers turned into handles, as far as those can be had soon.
    pub async fn show(self, records: &[Record]) -> Vec<Message> {
        let _ = timeout(NAMING_TIME, self.look_up(records)).await;
        let mut shown = self.show_cached(records);
        shown.retain(|message| !self.leaves_out(message));
        shown
    }

    /// Like [`show`](Self::show), each with the room.
    pub async fn show_in(self, room: &ListedRoom, records: &[Record]) -> Vec<Mention> {
        self.show(records).await.into_iter().map(|message| room.mention(message)).collect()
    }

    /// The text of each record as it would be shown. The roster is read only if a marker needs it.
    pub async fn texts(self, records: &[Record]) -> Vec<String> {
        let known = self.cached_book(records);
        if !records.iter().all(|record| known.knows_markers_in(record)) {
            let _ = timeout(NAMING_TIME, Box::pin(self.0.members().shared())).await;
        }
        let book = self.cached_book(records);
        records.iter().map(|record| book.replace_markers(&record.content)).collect()
    }

    /// Those of `records` that [`show`](Self::show) would show, for a reader that must count them first.
    pub async fn visible(self, mut records: Vec<Record>) -> Vec<Record> {
        if self.0.bounds.supervisor().is_some() {
            let shown = self.show(&records).await;
            let ids: HashSet<_> = shown.iter().map(|message| &message.id).collect();
            records.retain(|record| ids.contains(&record.id));
        }
        records
    }

    /// All of `records`, with no request.
    pub(crate) fn show_cached(self, records: &[Record]) -> Vec<Message> {
        let book = self.cached_book(records);
        records.iter().map(|record| book.show(record)).collect()
    }

    /// Caches what showing `records` takes.
    pub(crate) async fn look_up(self, records: &[Record]) -> Result<()> {
        if records.is_empty() {
            return Ok(());
        }
        let book = self.book(records, self.0.cache().roster.cached());
        let needs_roster = !records.iter().all(|record| book.knows_all_in(record));
        if !needs_roster && self.0.account.identity.get().is_some() {
            return Ok(());
        }
        // Boxed, so that a long wait does not hold the memory for these requests all the while.
        Box::pin(self.read_identity(needs_roster)).await
    }

    /// Caches what showing a message will probably take, as far as that can be had soon.
    pub(crate) async fn prepare(self) {
        let needs_roster = self.0.cache().roster.people.get().is_none();
        let _ = timeout(NAMING_TIME, self.read_identity(needs_roster)).await;
    }

    async fn read_identity(self, with_roster: bool) -> Result<()> {
        let roster = OptionFuture::from(with_roster.then(|| self.0.members().shared()));
        let (identity, roster) = tokio::join!(self.0.profile().own_id(), roster);
        identity.and(roster.transpose()).map(drop)
    }

    fn leaves_out(self, message: &Message) -> bool {
        let Some(supervisor) = self.0.bounds.supervisor() else { return false };
        let own_id = self.0.account.identity.last().map(|identity| identity.me.id);
        let is_own = own_id.is_some() && message.sender_id == own_id;
        let is_left_out = !is_own && !supervisor.shows(message);
        if is_left_out {
            self.0.bounds.note_left_out(&message.id);
        }
        is_left_out
    }

    /// It takes what has expired too: that may have happened since it was found fresh, and a message
    /// would then lose its sender.
    fn cached_book(self, records: &[Record]) -> NameBook {
        self.book(records, self.0.cache().roster.people.last())
    }

    fn book(self, records: &[Record], roster: Option<Arc<[Participant]>>) -> NameBook {
        let former = self.0.cache().roster.former_members();
        NameBook::new(records, roster, former, self.0.account.identity.last())
    }
}
