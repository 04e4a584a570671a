//! One look at the inbox of every room, at once or after a wait for a new message.

use std::{collections::HashMap, pin::pin, sync::Arc, time::Duration};

use band_mcp_api::Error as ApiError;
use band_mcp_engine::RoomId;
use futures::{StreamExt, stream};
use tokio::time::{Instant, sleep_until, timeout_at};

use super::{
    Inbox,
    scan::{Scan, Update},
};
use crate::{
    caller::Caller,
    error::{Error, ErrorKind, Result},
    polling::{
        budget::ROOMS_AT_ONCE,
        snapshot::{Snapshot, SnapshotRequest, View},
    },
    records::{Record, RoomCursor, RoomList},
    scope::Scope,
    timing::Timing,
};

/// Once a wait has found a message, how long the rooms that it has not read yet still get.
const LAST_ROOMS_TIME: Duration = Duration::from_millis(250);
/// An older snapshot is not shown as it is: nothing announces that another program has marked a message.
const MAX_AGE: Duration = Duration::from_secs(3);

/// The latest of each room that a wait has read, and when it came.
type Snapshots = HashMap<RoomId, (Instant, Result<Arc<Snapshot>>)>;

/// What the inbox holds, room by room.
#[derive(Debug)]
#[non_exhaustive]
pub struct Survey {
    /// The rooms that it covers.
    pub rooms: RoomList,
    /// One for each room; `None` for a room that was not reached.
    pub reads: Vec<Option<Result<Unhandled>>>,
    /// After a wait, the id of the account. Messages without its mark are what ends a wait.
    pub awaited_by: Option<String>,
}

/// The start of the inbox in one room.
#[derive(Debug)]
#[non_exhaustive]
pub struct Unhandled {
    /// Oldest first.
    pub records: Vec<Record>,
    /// Whether the inbox holds others too.
    pub has_more: bool,
}

impl Inbox<'_> {
    /// Reads each room from `start` on once, until the time is up or more than `limit` have messages.
    /// If the caller is in a room, it reads that.
    pub async fn look(self, start: Option<&RoomCursor>, limit: usize) -> Result<Survey> {
        let caller = self.0;
        let timing = Timing::new(&caller.bounds, Duration::MAX)?;
        let all = caller.rooms().list().await?;
        let rooms: RoomList = all[start.map_or(0, |start| start.index_in(&all))..].into();
        // Cached now, or the first rooms would each read it.
        caller.profile().own_id_if_human().await?;
        let reading = stream::iter(&*rooms).map(|room| read_once(caller.in_room(&room.id), limit));
        let mut reading = reading.buffered(ROOMS_AT_ONCE).boxed();

        let (mut reads, mut with_messages) = (Vec::new(), 0);
        while with_messages <= limit
            && let Ok(Some(read)) = timeout_at(timing.until, reading.next()).await
        {
            with_messages += usize::from(read.as_ref().is_ok_and(|it| !it.records.is_empty()));
            reads.push(Some(read));
        }
        drop(reading);
        reads.resize_with(rooms.len(), || None);
        Ok(Survey { rooms, reads, awaited_by: None })
    }

    /// Follows every room until one has a message that the account has not marked, or `timeout` has passed.
    /// At least `limit` rooms with messages are then up to date.
    pub async fn wait(self, timeout: Duration, limit: usize) -> Result<Survey> {
        let caller = self.0;
        let timing = Timing::new(&caller.bounds, timeout)?;
        let me = caller.profile().own_id().await?.unwrap_or_default();
        let permit = caller.bounds.wait_permit().await?;
        let (rooms, mut snapshots) = caller.bounds.waiting(listen(caller, &me, timing)).await?;
        drop(permit);

        let (mut reads, mut to_reread) = (Vec::new(), Vec::new());
        for (index, room) in rooms.iter().enumerate() {
            let (at, snapshot) = match snapshots.remove(&room.id) {
                Some((at, Ok(snapshot))) => (at, snapshot),
                Some((_, Err(error))) => {
                    reads.push(Some(Err(error)));
                    continue;
                }
                None => {
                    reads.push(latest_failure(caller, &room.id).map(Err));
                    continue;
                }
            };
            let is_partial = caller.scope == Scope::Agent && snapshot.complete_after > i64::MIN;
            let is_old = at.elapsed() > MAX_AGE && !snapshot.messages.is_empty();
            let reader = caller.in_room(&room.id);
            let records = reader.names().visible(snapshot.messages.clone()).await;
            reads.push(Some(Ok(Unhandled { records, has_more: is_partial })));
            if (is_partial || is_old) && to_reread.len() < limit {
                to_reread.push((index, reader, snapshot));
            }
        }

        let own_id = me.as_str();
        let rereads = stream::iter(to_reread).map(|(index, reader, snapshot)| async move {
            (index, reread(&reader, &snapshot, limit, own_id).await)
        });
        let mut rereads = rereads.buffer_unordered(ROOMS_AT_ONCE).boxed();
        while let Ok(Some((index, read))) = timeout_at(timing.latest_end, rereads.next()).await {
            if read.is_ok() {
                reads[index] = Some(read);
            }
        }
        drop(rereads);
        Ok(Survey { rooms, reads, awaited_by: Some(me) })
    }
}

async fn read_once(reader: Caller, limit: usize) -> Result<Unhandled> {
    let (records, has_more) = match reader.scope {
        Scope::Agent => {
            let page = reader.inbox().unprocessed()?.page_at(None, limit).await?;
            (page.records, page.next_cursor.is_some())
        }
        Scope::Human => {
            let snapshot = reader.timeline().snapshot(SnapshotRequest::new(View::Inbox)).await?;
            (snapshot.messages, false)
        }
    };
    Ok(Unhandled { records: reader.names().visible(records).await, has_more })
}

/// Why the latest poll of this room's inbox failed, if it did.
fn latest_failure(caller: &Caller, room: &RoomId) -> Option<Error> {
    caller.account.inboxes.lock().get(room)?.failure()
}

/// The start of an agent's inbox as it is now, and the untouched messages that `snapshot` has behind it.
async fn reread(reader: &Caller, snapshot: &Snapshot, limit: usize, me: &str) -> Result<Unhandled> {
    let page = reader.inbox().unprocessed()?.page_at(None, limit).await?;
    let (mut records, has_more) = (page.records, page.next_cursor.is_some());
    if has_more {
        let is_behind = |new: &&Record| records.iter().all(|old| old.stamp != new.stamp);
        let untouched = snapshot.messages.iter().filter(|it| it.delivery(me).is_none());
        let behind: Vec<_> = untouched.filter(is_behind).cloned().collect();
        records.extend(behind);
    }
    Ok(Unhandled { records: reader.names().visible(records).await, has_more })
}

/// Follows the rooms until one has a message that `me` has not touched, or the time is up.
async fn listen(caller: &Caller, me: &str, timing: Timing) -> Result<(RoomList, Snapshots)> {
    let (mut scan, mut snapshots) = (Scan::start(caller, None), Snapshots::new());
    let mut reporting = pin!(timing.report_progress(&caller.bounds));
    // The wait ends at `end` if every room has been read by then, and else at `latest_end`.
    let (mut end, mut latest_end) = (timing.until, timing.last_poll_end());
    let mut room_list_failure = Error::of_read(ApiError::TimedOut);
    loop {
        let rooms = scan.rooms.borrow().clone();
        let is_complete = rooms.as_ref().is_some_and(|rooms| {
            rooms.len() <= snapshots.len() && rooms.iter().all(|it| snapshots.contains_key(&it.id))
        });
        let all_failed =
            is_complete && !snapshots.is_empty() && snapshots.values().all(|(_, it)| it.is_err());
        let end_now = all_failed
            && (caller.room.id().is_some() || snapshots.values().any(|(_, it)| is_lasting(it)));
        let update = tokio::select! {
            biased;
            () = caller.bounds.call.closing() => None,
            () = async {}, if end_now || (is_complete && end <= Instant::now()) => None,
            () = sleep_until(if is_complete { end } else { latest_end }) => None,
            update = scan.updates.recv() => update,
            () = &mut reporting => None,
        };
        match update {
            None => return Ok((rooms.ok_or(room_list_failure)?, snapshots)),
            Some(Update::Listed) => {}
            Some(Update::RoomListFailed(error)) if error.is_transient() => {
                room_list_failure = error;
            }
            Some(Update::RoomListFailed(error)) => return Err(error),
            Some(Update::Room(room, snapshot)) => {
                let messages = snapshot.iter().flat_map(|snapshot| &snapshot.messages);
                let untouched = messages.filter(|message| message.delivery(me).is_none());
                let untouched = untouched.cloned().collect();
                if !caller.in_room(&room).names().visible(untouched).await.is_empty() {
                    end = Instant::now();
                    latest_end = latest_end.min(end + LAST_ROOMS_TIME);
                }
                snapshots.insert(room, (Instant::now(), snapshot));
            }
        }
    }
}

/// A 404 only means that the room was left, and another may be joined.
fn is_lasting(read: &Result<Arc<Snapshot>>) -> bool {
    read.as_ref().is_err_and(|error| !error.is_transient() && error.kind() != ErrorKind::NotFound)
}
