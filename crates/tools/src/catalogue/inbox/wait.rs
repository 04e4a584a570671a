//! A check of the inbox that waits for a new message.

use std::{collections::HashMap, pin::pin, sync::Arc, time::Duration};

use band_mcp_api::Error as ApiError;
use band_mcp_engine::RoomId;
use futures::{StreamExt, stream};
use tokio::time::{Instant, sleep_until, timeout_at};

use super::findings::{Findings, Order, Unhandled};
use crate::{
    caller::Caller,
    catalogue::tool::{Outcome, note_throttling},
    error::{Error, ErrorKind, Result},
    operations::{scan::Update, timing::Timing},
    polling::{
        budget::ROOMS_AT_ONCE,
        snapshot::{Record, Snapshot},
    },
    room_list::{ListedRoom, RoomList},
    scope::Scope,
};

/// Once a wait has found a message, how long the rooms that it has not read yet still get.
const LAST_ROOMS_TIME: Duration = Duration::from_millis(250);
/// An older snapshot is not shown as it is: nothing announces that another program has marked a message.
const MAX_AGE: Duration = Duration::from_secs(3);

/// The latest of each room that a wait has read, and when it came.
type Snapshots = HashMap<RoomId, (Instant, Result<Arc<Snapshot>>)>;

/// It hears every room. `cursor` only says that an earlier check has covered the rooms before it.
pub(super) async fn run(
    caller: &Caller,
    timeout: Duration,
    limit: usize,
    cursor: Option<&str>,
) -> Outcome {
    let timing = Timing::new(&caller.context, timeout)?;
    let me = caller.own_id().await?.unwrap_or_default();
    let permit = caller.context.wait_permit().await?;
    let (rooms, mut snapshots) = caller.context.waiting(listen(caller, &me, timing)).await?;
    drop(permit);
    note_throttling(caller, timing.began);

    let (mut reads, mut to_reread) = (Vec::new(), Vec::new());
    let order = Order::UntouchedFirst(&me);
    for (index, room) in rooms.iter().enumerate() {
        let Some((at, read)) = snapshots.remove(&room.id) else {
            reads.push(caller.inbox_failure(&room.id).map(Err));
            continue;
        };
        let snapshot = match read {
            Ok(snapshot) => snapshot,
            Err(error) => {
                reads.push(Some(Err(error)));
                continue;
            }
        };
        let is_partial = caller.scope == Scope::Agent && snapshot.complete_after > i64::MIN;
        let is_old = at.elapsed() > MAX_AGE && !snapshot.messages.is_empty();
        // No result shows more rooms than messages.
        if (is_partial || is_old) && to_reread.len() < limit {
            to_reread.push((index, Arc::clone(&snapshot)));
        }
        let messages = caller.in_room(&room.id).visible(snapshot.messages.clone()).await;
        reads.push(Some(Ok(Unhandled::new(messages, is_partial, order))));
    }
    let rereads = stream::iter(to_reread).map(|(index, snapshot)| {
        let (reader, me) = (caller.in_room(&rooms[index].id), me.as_str());
        async move { (index, reread(&reader, &snapshot, limit, me).await) }
    });
    let mut rereads = rereads.buffer_unordered(ROOMS_AT_ONCE).boxed();
    while let Ok(Some((index, read))) = timeout_at(timing.latest_end, rereads.next()).await {
        if read.is_ok() {
            reads[index] = Some(read);
        }
    }
    let start = rooms.len() - ListedRoom::starting_at(&rooms, cursor)?.len();
    Findings { rooms: &rooms, reads, start }.reply(caller, limit, order).await
}

/// The start of an agent's inbox as it is now, and the untouched messages that `snapshot` has behind it.
async fn reread(reader: &Caller, snapshot: &Snapshot, limit: usize, me: &str) -> Result<Unhandled> {
    let (mut messages, has_more) = reader.start_of_inbox(limit).await?;
    let is_behind = |new: &&Record| messages.iter().all(|old| old.stamp != new.stamp);
    let untouched = snapshot.messages.iter().filter(|it| has_more && it.delivery(me).is_none());
    let behind: Vec<_> = untouched.filter(is_behind).cloned().collect();
    messages.extend(behind);
    Ok(Unhandled::new(reader.visible(messages).await, has_more, Order::UntouchedFirst(me)))
}

/// Follows the rooms until one has a message that `me` has not touched, or the time is up.
async fn listen(caller: &Caller, me: &str, timing: Timing) -> Result<(RoomList, Snapshots)> {
    let (mut scan, mut snapshots) = (caller.scan(None), Snapshots::new());
    let mut reporting = pin!(timing.report_progress(&caller.context));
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
            () = caller.context.closing() => None,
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
                if !caller.in_room(&room).visible(untouched).await.is_empty() {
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
