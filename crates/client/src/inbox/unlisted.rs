//! Messages that the socket has brought, and that Band's lists may leave out, as they do thread replies.

use std::{collections::VecDeque, future::pending, time::Duration};

use band_mcp_engine::RoomId;
use tokio::{
    sync::broadcast::{self, error::RecvError},
    time::{Instant, sleep_until},
};

use crate::{
    caller::Caller,
    error::Result,
    polling::snapshot::{SnapshotRequest, View},
    push::PushedMessage,
    records::Record,
};

/// By then, a list has brought nearly every message that it ever will.
const LISTING_TIME: Duration = Duration::from_secs(2);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(10);
const MAX_PUSHES: usize = 1_024;

pub(super) struct Push {
    pub(super) room: RoomId,
    pub(super) record: Record,
    /// When to find out whether it is listed.
    due: Instant,
}

/// The pushes that have not been found in a list yet, oldest first.
pub(super) struct Pushes {
    socket: Option<broadcast::Receiver<PushedMessage>>,
    waiting: VecDeque<Push>,
}

impl Pushes {
    pub(super) fn new(socket: Option<broadcast::Receiver<PushedMessage>>) -> Self {
        Self { socket, waiting: VecDeque::new() }
    }

    /// Completes once the oldest push is due. Dropping its future loses nothing.
    pub(super) async fn until_due(&mut self) {
        let Some(socket) = &mut self.socket else { return pending().await };
        loop {
            let due = self.waiting.front().map(|push| push.due);
            let received = tokio::select! {
                biased;
                () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => return,
                received = socket.recv(), if self.waiting.len() < MAX_PUSHES => received,
            };
            match received {
                Ok(message) => self.waiting.push_back(Push::of(&message)),
                Err(RecvError::Lagged(_)) => {}
                Err(RecvError::Closed) => return pending().await,
            }
        }
    }

    pub(super) fn oldest(&self) -> Option<&Push> {
        self.waiting.front()
    }

    pub(super) fn drop_oldest(&mut self) {
        self.waiting.pop_front();
    }

    pub(super) fn put_off_oldest(&mut self) {
        if let Some(push) = self.waiting.front_mut() {
            push.due = Instant::now() + PAUSE_AFTER_FAILURE;
        }
    }
}

impl Push {
    fn of(message: &PushedMessage) -> Self {
        let (room, record) = (**message).clone();
        Self { room, record, due: Instant::now() + LISTING_TIME }
    }

    /// Whether Band lists it, whatever its mark. `reader` is in its room.
    pub(super) async fn is_listed(&self, reader: &Caller) -> Result<bool> {
        let floor = Some(self.record.stamp.at() - 1);
        let wanted =
            SnapshotRequest { floor, once: true, ..SnapshotRequest::new(View::Conversation) };
        let listed = reader.timeline().snapshot(wanted).await?.messages;
        Ok(listed.iter().any(|record| record.id == self.record.id))
    }
}
