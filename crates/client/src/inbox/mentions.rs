//! One stream of an account's unhandled mentions, over all its rooms.

use std::collections::{HashMap, VecDeque};

use band_mcp_engine::RoomId;
use tokio::time::sleep;

use super::{
    scan::{PAUSE_AFTER_FAILURE, Scan, Update},
    unlisted::Pushes,
};
use crate::{
    caller::Caller,
    error::{Error, ErrorKind, Result},
    list::MAX_PAGE,
    polling::snapshot::Snapshot,
    position::{Position, Stamp},
    records::{ListedRoom, Mention, Record},
    scope::Scope,
};

/// Each is a read with retries of its own.
const NAMING_ATTEMPTS: usize = 5;

/// Each unhandled mention, once: first those that are waiting, then new ones, also from rooms that the
/// account joins later. Within a room they come oldest first. It marks nothing.
///
/// For an agent, unhandled means not `processed`. For a person, it means that they have not spoken in
/// that room since. With the socket, an agent also gets what Band pushes and never lists, such as a reply
/// in a thread.
#[derive(derive_more::Debug)]
#[debug("Mentions {{ caller: {caller:?}, .. }}")]
pub struct Mentions {
    caller: Caller,
    /// Started by the first `next`, which is sure to run inside a Tokio runtime.
    scan: Option<(Scan, Pushes)>,
    /// What has been returned from each room. It is kept after leaving, in case the account comes back.
    positions: HashMap<RoomId, Position>,
    /// One room's new messages that are yet to be returned. The first of them are also in `shown`.
    unread: Option<(Caller, VecDeque<Record>)>,
    shown: VecDeque<Mention>,
    /// Set while that room has more new messages than its snapshot could hold.
    backlog: Option<Backlog>,
}

/// An inbox that is read from its front, a page at a time.
struct Backlog {
    /// `None` before the first page.
    cursor: Option<String>,
    /// The time of the newest message that the snapshot has held. The next snapshot goes on from there.
    end: i64,
}

impl Caller {
    /// Follows all its rooms or, if the caller is in one, that. [`Band::no_room`](crate::Band::no_room)
    /// gives a caller that is in none.
    pub fn mentions(&self) -> Mentions {
        Mentions {
            caller: self.clone(),
            scan: None,
            positions: HashMap::new(),
            unread: None,
            shown: VecDeque::new(),
            backlog: None,
        }
    }
}

impl Mentions {
    /// The next mention. Dropping its future loses nothing.
    ///
    /// # Errors
    /// For what waiting will not mend, such as a revoked key, and at the caller's deadline or cancellation.
    /// A passing fault is logged and retried. After an error it can be called again.
    pub async fn next(&mut self) -> Result<Mention> {
        let bounds = self.caller.bounds.clone();
        bounds.waiting(bounds.until_deadline(self.receive())).await
    }

    async fn receive(&mut self) -> Result<Mention> {
        loop {
            if let Some(mention) = self.take_unread().await {
                return Ok(mention);
            }
            if self.backlog.is_some() {
                self.read_backlog().await?;
                continue;
            }
            // An agent's inbox is read to its start. A person has none, only the room's latest messages.
            let floor = (self.caller.scope == Scope::Agent).then_some(-1);
            let (scan, pushes) = self.scan.get_or_insert_with(|| {
                let is_agent = self.caller.scope == Scope::Agent;
                let socket = is_agent.then(|| self.caller.account.pushed_messages()).flatten();
                (Scan::start(&self.caller, floor), Pushes::new(socket))
            });
            let update = tokio::select! {
                biased;
                update = scan.updates.recv() => update,
                () = pushes.until_due() => match self.take_unlisted().await {
                    Some(mention) => return Ok(mention),
                    None => continue,
                },
            };
            match update {
                Some(Update::Listed) => {}
                Some(Update::Room(room, Ok(snapshot))) => self.take_in(&room, &snapshot),
                Some(Update::Room(room, Err(error))) => self.handle(Some(&room), error)?,
                Some(Update::RoomListFailed(error)) => self.handle(None, error)?,
                None => {
                    return Err(Error::new(ErrorKind::Cancelled, "The program is shutting down."));
                }
            }
        }
    }

    fn take_in(&mut self, room: &RoomId, snapshot: &Snapshot) {
        let has_backlog = snapshot.cut_short && self.caller.scope == Scope::Agent;
        let end = snapshot.newest.filter(|_| has_backlog).map(Stamp::at);
        self.backlog = end.map(|end| Backlog { cursor: None, end });
        self.set_unread(room, if has_backlog { &[] } else { &snapshot.messages });
    }

    fn set_unread(&mut self, room: &RoomId, records: &[Record]) {
        let position = self.positions.get(room);
        let new = records.iter().filter(|it| position.is_none_or(|at| at.is_new(it.stamp)));
        self.unread = Some((self.caller.in_room(room), new.cloned().collect()));
        self.shown.clear();
    }

    /// Makes its next page the unread messages.
    async fn read_backlog(&mut self) -> Result<()> {
        let (Some((reader, _)), Some(backlog)) = (&self.unread, &mut self.backlog) else {
            return Ok(());
        };
        let (room, inbox) = (reader.room_id()?.clone(), reader.inbox().unprocessed()?);
        match inbox.page_at(backlog.cursor.as_deref(), MAX_PAGE).await {
            Ok(page) => {
                let is_past = page.records.last().is_some_and(|last| last.stamp.at() > backlog.end);
                backlog.cursor = page.next_cursor;
                if is_past || backlog.cursor.is_none() {
                    self.backlog = None;
                }
                self.set_unread(&room, &page.records);
                Ok(())
            }
            Err(error) if error.is_transient() => {
                tracing::warn!("{}. Still trying.", error.reason());
                sleep(PAUSE_AFTER_FAILURE).await;
                Ok(())
            }
            Err(error) => {
                self.backlog = None;
                self.handle(Some(&room), error)
            }
        }
    }

    async fn take_unread(&mut self) -> Option<Mention> {
        let (reader, unread) = self.unread.as_mut().filter(|(_, unread)| !unread.is_empty())?;
        let rooms = self.scan.as_ref()?.0.rooms.borrow().clone()?;
        // What is left of a room that the account has left is dropped.
        let room = rooms.iter().find(|room| Some(&room.id) == reader.room.id())?;
        if self.shown.is_empty() {
            let count = unread.len().min(MAX_PAGE);
            let records = &unread.make_contiguous()[..count];
            // A program may choose messages by their sender's handle, so one is not returned without it
            // merely because Band was slow.
            for _ in 0..NAMING_ATTEMPTS {
                let Err(error) = reader.names().look_up(records).await else { break };
                tracing::warn!(
                    "The senders in the room {} could not be looked up. {error}",
                    room.id
                );
                if !error.is_transient() {
                    break;
                }
            }
            self.shown = reader
                .names()
                .show_cached(records)
                .into_iter()
                .map(|it| room.mention(it))
                .collect();
        }
        let (message, next) = (unread.pop_front()?, unread.front());
        let position = self.positions.entry(room.id.clone()).or_insert_with(|| Position::after([]));
        position.advance([message.stamp], next.map(|next| next.stamp));
        self.shown.pop_front()
    }

    /// The oldest push, if no list has it. Only the push itself then tells of that message.
    async fn take_unlisted(&mut self) -> Option<Mention> {
        let (scan, pushes) = self.scan.as_mut()?;
        let push = pushes.oldest()?;
        let rooms = scan.rooms.borrow().clone().unwrap_or_default();
        let room = rooms.iter().find(|room| room.id == push.room);
        let is_new = |room: &&ListedRoom| {
            self.positions.get(&room.id).is_none_or(|position| position.is_new(push.record.stamp))
        };
        let Some(room) = room.filter(is_new) else {
            pushes.drop_oldest();
            return None;
        };
        let reader = self.caller.in_room(&room.id);
        let mention = match push.is_listed(&reader).await {
            Err(error) if error.is_transient() => {
                pushes.put_off_oldest();
                return None;
            }
            Ok(true) | Err(_) => None,
            Ok(false) => {
                reader.names().show_in(room, std::slice::from_ref(&push.record)).await.pop()
            }
        };
        if mention.is_some() {
            let position = self.positions.entry(room.id.clone());
            position.or_insert_with(|| Position::after([])).skip(push.record.stamp);
        }
        pushes.drop_oldest();
        mention.map(|mention| Mention { is_unlisted: true, ..mention })
    }

    /// `room` is `None` for the list of rooms.
    fn handle(&self, room: Option<&RoomId>, error: Error) -> Result<()> {
        let is_one_of_many = room.is_some() && self.caller.room.id().is_none();
        match error.kind() {
            // The account has left the room, which the next list of rooms shows.
            ErrorKind::NotFound if is_one_of_many => {}
            _ if error.is_transient() => {
                tracing::warn!("{}. Still trying.", error.reason());
            }
            ErrorKind::Refused | ErrorKind::TooLarge if is_one_of_many => tracing::warn!("{error}"),
            _ => return Err(error),
        }
        Ok(())
    }
}
