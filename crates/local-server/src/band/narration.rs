//! Narration: every call in its room, as a pair of events.

use std::{
    collections::{HashMap, VecDeque},
    time::Duration,
};

use band_mcp_engine::{
    JsonObject, RoomId,
    activity::{Block, Event},
};
use band_mcp_tools::{Band, EventKind};
use futures::{StreamExt, stream::FuturesUnordered};
use serde_json::{Value, json};

use super::events::Events;

const POST_TIME: Duration = Duration::from_secs(15);
/// Past this many unposted events, further calls go unnarrated.
const MAX_BACKLOG: usize = 4096;

/// Posts each room's events in order. A slow room holds up no other.
pub(super) async fn narrate(mut events: Events, band: Band) {
    let mut narrator = Narrator::default();
    let mut posting = FuturesUnordered::new();
    let mut listening = true;
    loop {
        let next = tokio::select! {
            event = events.next(), if listening => {
                listening = event.is_some();
                event.and_then(|event| narrator.enqueue(&event))
            }
            Some(room) = posting.next() => narrator.dequeue(&room),
            else => return,
        };
        posting.extend(next.map(|post| send(&band, post)));
    }
}

struct RoomEvent {
    room: RoomId,
    kind: EventKind,
    content: Value,
    metadata: JsonObject,
}

#[derive(Default)]
struct Narrator {
    /// The tools of the calls whose start was narrated, by id.
    running: HashMap<String, String>,
    /// What waits behind the event that is being posted to each room.
    queues: HashMap<RoomId, VecDeque<RoomEvent>>,
    backlog: usize,
}

impl Narrator {
    /// The event to post now, unless its room is busy.
    fn enqueue(&mut self, event: &Event) -> Option<RoomEvent> {
        let post = self.describe(event)?;
        self.backlog += 1;
        if let Some(queue) = self.queues.get_mut(&post.room) {
            queue.push_back(post);
            return None;
        }
        self.queues.insert(post.room.clone(), VecDeque::new());
        Some(post)
    }

    /// The next event for `room`, whose last one has been posted.
    fn dequeue(&mut self, room: &RoomId) -> Option<RoomEvent> {
        self.backlog -= 1;
        let next = self.queues.get_mut(room)?.pop_front();
        if next.is_none() {
            self.queues.remove(room);
        }
        next
    }

    fn describe(&mut self, event: &Event) -> Option<RoomEvent> {
        let room = event.room.clone().filter(|_| !event.posts)?;
        let (kind, id, content) = match &event.block {
            Block::Use { .. } if self.backlog >= MAX_BACKLOG => {
                tracing::warn!("a call goes unnarrated: {MAX_BACKLOG} events are waiting for Band");
                return None;
            }
            Block::Use { id, name, server_name, input, .. } => {
                self.running.insert(id.clone(), name.clone());
                let content = json!({"name": name, "server_name": server_name, "args": input, "tool_call_id": id});
                (EventKind::ToolCall, id, content)
            }
            Block::Result { tool_use_id: id, is_error, content, .. } => {
                let (name, output) = (self.running.remove(id)?, content.join("\n"));
                let content = json!({"name": name, "output": output, "is_error": is_error, "tool_call_id": id});
                (EventKind::ToolResult, id, content)
            }
            _ => return None,
        };
        // The id once more, for readers that pair events without parsing their content.
        let metadata = JsonObject::from_iter([("tool_call_id".to_owned(), json!(id))]);
        Some(RoomEvent { room, kind, content, metadata })
    }
}

async fn send(band: &Band, post: RoomEvent) -> RoomId {
    let (room, content) = (band.room(&post.room), post.content.to_string());
    if let Err(error) = room.post_event(post.kind, &content, Some(&post.metadata), POST_TIME).await
    {
        tracing::warn!("a call could not be narrated: {error}");
    }
    post.room
}
