//! Narration: every call in its room, as a pair of events.

use std::{
    collections::{HashMap, VecDeque},
    time::Duration,
};

use band_mcp_client::{Band, EventKind, Scope, Tenants};
use band_mcp_engine::{
    JsonObject, RoomId, Tenant,
    activity::{Block, Event},
};
use band_mcp_pacing::{Limits, Quota, Share};
use futures::{StreamExt, stream::FuturesUnordered};
use serde_json::{Value, json};
use tracing::{Instrument, Span};

use super::events::Events;

const POST_TIME: Duration = Duration::from_secs(15);
/// Past this many unposted events, in all or of one tenant, further calls go unnarrated.
const BACKLOG: Limits = Limits { all: 4096, each: 256 };

/// Whom the events are posted as.
pub(super) enum Speaker {
    Agent(Band),
    /// The tenant that made the call, if it is an agent.
    Tenant(Tenants),
}

/// Whose calls, in which room.
type Target = (Option<Tenant>, RoomId);

/// Posts each room's events in order. A slow room holds up no other.
pub(super) async fn narrate(mut events: Events, speaker: Speaker) {
    let mut narrator = Narrator::default();
    let mut posting = FuturesUnordered::new();
    let mut listening = true;
    loop {
        let next = tokio::select! {
            event = events.next(), if listening => {
                listening = event.is_some();
                event.and_then(|event| narrator.enqueue(&event))
            }
            Some(target) = posting.next() => narrator.dequeue(&target),
            else => return,
        };
        if let Some(post) = next {
            let span = post.target.0.as_ref().map_or_else(Span::none, Tenant::span);
            posting.push(send(&speaker, post).instrument(span));
        }
    }
}

struct RoomEvent {
    target: Target,
    kind: EventKind,
    content: Value,
    metadata: JsonObject,
    _in_backlog: Share<Tenant>,
}

#[derive(Default)]
struct Narrator {
    /// The tools of the calls whose start was narrated, by id.
    running: HashMap<String, String>,
    /// What waits behind the event that is being posted to each room.
    queues: HashMap<Target, VecDeque<RoomEvent>>,
    backlog: Quota<Tenant>,
    /// Whether the log has said that calls go unnarrated, which it does once until all is posted.
    has_warned: bool,
}

impl Narrator {
    /// The event to post now, unless its room is busy.
    fn enqueue(&mut self, event: &Event) -> Option<RoomEvent> {
        let post = self.describe(event)?;
        if let Some(queue) = self.queues.get_mut(&post.target) {
            queue.push_back(post);
            return None;
        }
        self.queues.insert(post.target.clone(), VecDeque::new());
        Some(post)
    }

    /// The next event for `target`, whose last one has been posted.
    fn dequeue(&mut self, target: &Target) -> Option<RoomEvent> {
        let next = self.queues.get_mut(target)?.pop_front();
        if next.is_none() {
            self.queues.remove(target);
        }
        self.has_warned &= !self.queues.is_empty();
        next
    }

    fn describe(&mut self, event: &Event) -> Option<RoomEvent> {
        let target = (event.tenant.clone(), event.room.clone().filter(|_| !event.posts)?);
        let tenant = event.tenant.as_ref();
        let (kind, id, content, share) = match &event.block {
            Block::Use { id, name, server_name, input, .. } => {
                let Ok(share) = self.backlog.take(tenant, 1, BACKLOG) else {
                    if !std::mem::replace(&mut self.has_warned, true) {
                        tracing::warn!("calls go unnarrated: too many events are waiting for Band");
                    }
                    return None;
                };
                self.running.insert(id.clone(), name.clone());
                let content = json!({"name": name, "server_name": server_name, "args": input, "tool_call_id": id});
                (EventKind::ToolCall, id, content, share)
            }
            Block::Result { tool_use_id: id, is_error, content, .. } => {
                let (name, output) = (self.running.remove(id)?, content.join("\n"));
                let content = json!({"name": name, "output": output, "is_error": is_error, "tool_call_id": id});
                // A call whose start was narrated must get its end.
                (EventKind::ToolResult, id, content, self.backlog.charge(tenant, 1))
            }
            _ => return None,
        };
        // The id once more, for readers that pair events without parsing their content.
        let metadata = JsonObject::from_iter([("tool_call_id".to_owned(), json!(id))]);
        Some(RoomEvent { target, kind, content, metadata, _in_backlog: share })
    }
}

async fn send(speaker: &Speaker, post: RoomEvent) -> Target {
    let (tenant, room) = &post.target;
    let band = match (speaker, tenant) {
        (Speaker::Agent(band), None) => Some(band.clone()),
        (Speaker::Tenant(tenants), Some(tenant)) => tenants.band(tenant).ok(),
        _ => None,
    };
    let Some(band) = band else { return post.target };
    // A person's key posts no events.
    let Ok(agent) = band.room(room).acting_as(Scope::Agent) else { return post.target };
    let agent = agent.deadline(tokio::time::Instant::now().into_std() + POST_TIME);
    let posted = agent.post_event(post.kind, &post.content.to_string(), Some(&post.metadata)).await;
    // A made-up key must not fill the log.
    let is_news = tenant.is_none() || band.is_accepted();
    if let Err(error) = posted
        && is_news
    {
        tracing::warn!("a call could not be narrated: {error}");
    }
    post.target
}
