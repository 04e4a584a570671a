//! Checking the inbox over all rooms, at once or with a wait, in either scope.

mod findings;
mod wait;

use std::time::Duration;

use futures::{StreamExt, stream};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::timeout_at;
use validator::Validate;

use self::findings::{Findings, Order, Unhandled};
use crate::{
    caller::Caller,
    catalogue::{arguments::number, tool::Outcome},
    error::Result,
    operations::timing::Timing,
    polling::{
        budget::ROOMS_AT_ONCE,
        snapshot::{SnapshotRequest, View},
    },
    room_list::ListedRoom,
    scope::Scope,
};

#[derive(Debug, Deserialize, JsonSchema, Validate)]
pub(crate) struct Check {
    /// How long to wait until a new message is there; the server's deadline for a call may cut it shorter
    #[serde(default)]
    #[validate(range(min = 0.0))]
    timeout_seconds: f64,
    /// The most messages to return
    #[serde(default = "number::<20>")]
    #[validate(range(min = 1, max = 100))]
    limit: u32,
    /// A `next_cursor`, to go on with the rooms that a check did not reach
    cursor: Option<String>,
}

impl Check {
    pub(crate) async fn run(&self, caller: &Caller) -> Outcome {
        ListedRoom::starting_at(&[], self.cursor.as_deref())?;
        let timeout = Duration::try_from_secs_f64(self.timeout_seconds).unwrap_or(Duration::MAX);
        if timeout.is_zero() {
            return self.look(caller).await;
        }
        wait::run(caller, timeout, self.limit as usize, self.cursor.as_deref()).await
    }

    /// Reads each room once, whatever the socket has said, as far as the time allows.
    async fn look(&self, caller: &Caller) -> Outcome {
        let (limit, timing) = (self.limit as usize, Timing::new(&caller.context, Duration::MAX)?);
        let all = caller.rooms().await?;
        let rooms = ListedRoom::starting_at(&all, self.cursor.as_deref())?;
        // Cached now, or the first rooms would each read it.
        caller.own_id_if_human().await?;
        let reading = stream::iter(rooms).map(|room| read_once(caller.in_room(&room.id), limit));
        let mut reading = reading.buffered(ROOMS_AT_ONCE).boxed();

        let (mut reads, mut with_messages) = (Vec::new(), 0);
        // One room more than could be shown tells that there is more.
        while with_messages <= limit
            && let Ok(Some(read)) = timeout_at(timing.until, reading.next()).await
        {
            with_messages += usize::from(read.as_ref().is_ok_and(|room| !room.is_empty()));
            reads.push(Some(read));
        }
        drop(reading);
        reads.resize_with(rooms.len(), || None);
        Findings { rooms, reads, start: 0 }.reply(caller, limit, Order::Oldest).await
    }
}

async fn read_once(reader: Caller, limit: usize) -> Result<Unhandled> {
    let (messages, has_more) = match reader.scope {
        Scope::Agent => reader.start_of_inbox(limit).await?,
        Scope::Human => (reader.snapshot(SnapshotRequest::new(View::Inbox)).await?.messages, false),
    };
    Ok(Unhandled::new(reader.visible(messages).await, has_more, Order::Oldest))
}
