//! Following the inbox of every room. Band has no route for all of them, so each has its own feed.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use band_mcp_engine::RoomId;
use tokio::{
    sync::{mpsc, watch},
    time::{Instant, sleep, timeout_at},
};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use crate::{
    caller::Caller,
    error::{Error, ErrorKind, Result},
    list::MAX_PAGE,
    polling::{
        budget::Priority,
        feed::{Feed, Phase},
        signals::{Signal, Topic},
        snapshot::Snapshot,
    },
    records::{ListedRoom, RoomList},
    timing::LONGEST_WAIT,
};

/// Without the socket, the rooms are listed this often for each page of them.
const LIST_INTERVAL: Duration = Duration::from_secs(3);
pub(super) const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(5);
const MAX_UNREAD_UPDATES: usize = 16;

/// The present state of each room's inbox, and then every later one. Dropping it stops its requests.
///
/// It runs in tasks of its own, so that the rooms are followed while its reader is busy.
pub(crate) struct Scan {
    pub(crate) updates: mpsc::Receiver<Update>,
    /// `None` until they have been listed.
    pub(crate) rooms: watch::Receiver<Option<RoomList>>,
    _task: AbortOnDropHandle<()>,
}

pub(crate) enum Update {
    /// The rooms have been listed.
    Listed,
    RoomListFailed(Error),
    Room(RoomId, Result<Arc<Snapshot>>),
}

impl Scan {
    /// A room's first snapshot holds every message after the time `floor`, or else its newest ones.
    pub(super) fn start(caller: &Caller, floor: Option<i64>) -> Self {
        let (sender, updates) = mpsc::channel(MAX_UNREAD_UPDATES);
        let (listed, rooms) = watch::channel(None);
        // Other scans use its list of rooms too, so no one call's deadline may cut that short.
        let task =
            tokio::spawn(follow_rooms(caller.unbounded(), floor, listed, sender).in_current_span());
        Self { updates, rooms, _task: AbortOnDropHandle::new(task) }
    }
}

/// The rooms and when they were listed: from the cache, if the socket has reported no change since.
async fn current_rooms(caller: &Caller, signal: Signal) -> Result<(Instant, RoomList)> {
    let (account, now) = (&caller.account, Instant::now());
    if caller.room.id().is_some() {
        return Ok((now, caller.rooms().list().await?));
    }
    let cached = account.rooms.lock().clone();
    if let Some((at, _, rooms)) = cached.filter(|(_, then, _)| *then == signal) {
        if signal.joined.is_some() && now < at + list_sweep(caller) {
            return Ok((at, rooms));
        }
        for _ in 0..pages(&rooms) {
            account.budget.admit(Priority::Active).await;
        }
    }
    let rooms = caller.rooms().list().await?;
    *account.rooms.lock() = Some((now, signal, Arc::clone(&rooms)));
    Ok((now, rooms))
}

/// How often the rooms are listed although the socket has reported no change.
fn list_sweep(caller: &Caller) -> Duration {
    caller.account.options.sweep * 2
}

async fn follow_rooms(
    caller: Caller,
    floor: Option<i64>,
    listed: watch::Sender<Option<RoomList>>,
    updates: mpsc::Sender<Update>,
) {
    let account = &caller.account;
    let (mut subscription, mut tasks) = (account.subscribe(Topic::Rooms), HashMap::new());
    loop {
        let signal = subscription.current();
        let (update, next) = match current_rooms(&caller, signal).await {
            Ok((at, rooms)) => {
                // Published first, so that a room's update never comes before the room.
                listed.send_replace(Some(Arc::clone(&rooms)));
                // The budget serves in this order, so one short wait after another still reaches every room.
                let mut ids: Vec<_> = rooms.iter().map(|room| &room.id).collect();
                ids.sort_by_cached_key(|id| {
                    account.inboxes.lock().get(id).and_then(|it| it.last_read())
                });
                let follow = |id: &RoomId| {
                    let room = follow_room(caller.in_room(id), id.clone(), floor, updates.clone());
                    AbortOnDropHandle::new(tokio::spawn(room.in_current_span()))
                };
                let kept = ids
                    .into_iter()
                    .map(|id| (id.clone(), tasks.remove(id).unwrap_or_else(|| follow(id))));
                tasks = kept.collect();
                if caller.room.id().is_none() {
                    account.inboxes.lock().retain(|id, _| tasks.contains_key(id));
                }
                let interval =
                    signal.joined.map_or(LIST_INTERVAL * pages(&rooms), |_| list_sweep(&caller));
                (Update::Listed, at + interval)
            }
            Err(error) => (Update::RoomListFailed(error), Instant::now() + PAUSE_AFTER_FAILURE),
        };
        if updates.send(update).await.is_err() {
            return;
        }
        let _ = timeout_at(next, subscription.changed()).await;
    }
}

fn pages(rooms: &[ListedRoom]) -> u32 {
    u32::try_from(rooms.len() / MAX_PAGE + 1).unwrap_or(u32::MAX)
}

async fn follow_room(
    caller: Caller,
    id: RoomId,
    mut floor: Option<i64>,
    updates: mpsc::Sender<Update>,
) {
    let inboxes = &caller.account.inboxes;
    loop {
        let feed =
            Arc::clone(inboxes.lock().entry(id.clone()).or_insert_with(|| Feed::of_inbox().into()));
        let mut waiter = caller.timeline().waiter(&id, feed, None);
        let mut last = Weak::new();
        let error = loop {
            let snapshot = match waiter.next(floor, Instant::now() + LONGEST_WAIT).await {
                Ok(Some(snapshot)) if waiter.phase == Phase::UpToDate => snapshot,
                Ok(_) => continue,
                Err(error) => break error,
            };
            floor = Some(snapshot.end.floor());
            waiter.free_messages();
            // A probe that finds nothing new gives the same snapshot again.
            let is_new = !std::mem::replace(&mut last, Arc::downgrade(&snapshot)).ptr_eq(&last);
            if is_new && updates.send(Update::Room(id.clone(), Ok(snapshot))).await.is_err() {
                return;
            }
        };
        drop(waiter);
        if error.kind() == ErrorKind::NotFound {
            // No list of rooms removes the feed of an id that was made up.
            inboxes.lock().remove(&id);
        }
        if updates.send(Update::Room(id.clone(), Err(error))).await.is_err() {
            return;
        }
        sleep(PAUSE_AFTER_FAILURE).await;
    }
}
