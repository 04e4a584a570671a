//! An agent's queue: the messages that mention it, and how far it has got with each.

use http::HeaderName;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Call, Outcome, Refusal, Reply, call::require_visible, messages, paging::Paging};
use crate::world::{DeliveryState, MessageId, Order, Span};

#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Pending,
    Processing,
    Processed,
    Failed,
    All,
}

pub(super) fn list(call: &mut Call, room: &str) -> Outcome {
    let (room, _) = call.joined_room(room)?;
    let paging = Paging::usual(&mut call.query)?;
    let order = call.query.choice("sort_order")?.unwrap_or(Order::OldestFirst);
    if paging.page.is_some() && order == Order::NewestFirst {
        return Err(Refusal::clash("sort_order=desc works only with cursor and limit"));
    }
    let status = call.query.choice("status")?;
    let wanted = match status {
        None => DeliveryState::UNPROCESSED,
        Some(Status::Pending) => &[DeliveryState::Untouched, DeliveryState::Failed],
        Some(Status::Processing) => &[DeliveryState::Processing],
        Some(Status::Processed) => &[DeliveryState::Processed],
        Some(Status::Failed) => &[DeliveryState::Failed],
        Some(Status::All) => DeliveryState::ALL,
    };

    let room = &call.world.rooms[room];
    let queued = paging.span(order).over(room.timeline.queues(call.caller, wanted));
    let mut page = paging.cut(queued, |id| messages::view(&call.world.people, room, *id));
    page.metadata["status_filter"] = json!(status);
    let reply = page.reply();
    Ok(if paging.page.is_some() {
        reply
            .header(HeaderName::from_static("deprecation"), "true")
            .header(HeaderName::from_static("sunset"), "Thu, 01 Oct 2026 00:00:00 GMT")
    } else {
        reply
    })
}

pub(super) fn next(call: &Call, room: &str) -> Outcome {
    let (room, me) = call.joined_room(room)?;
    let room = &call.world.rooms[room];
    let queues = room.timeline.queues(call.caller, DeliveryState::UNPROCESSED);
    Ok(match Span::all(Order::OldestFirst).over(queues).next() {
        Some((_, id)) if !me.stopped => Reply::data(messages::view(&call.world.people, room, *id)),
        _ => Reply::no_content(),
    })
}

pub(super) fn begin(call: &mut Call, room: &str, id: &str) -> Outcome {
    mark(call, room, id, DeliveryState::Processing)
}

pub(super) fn finish(call: &mut Call, room: &str, id: &str) -> Outcome {
    mark(call, room, id, DeliveryState::Processed)
}

pub(super) fn fail(call: &mut Call, room: &str, id: &str) -> Outcome {
    mark(call, room, id, DeliveryState::Failed)
}

fn mark(call: &mut Call, room: &str, id: &str, state: DeliveryState) -> Outcome {
    #[derive(Deserialize)]
    struct Failure {
        error: String,
    }

    let (room, me) = call.joined_room(room)?;
    let timeline = &call.world.rooms[room].timeline;
    let is_mine = |message: &MessageId| {
        let message = &timeline[*message];
        message.sender == call.caller || message.recipients().any(|to| to == call.caller)
    };
    let message = timeline.find(id).filter(is_mine).ok_or_else(|| Refusal::not_found("Message"))?;
    let mut error = None;
    if state == DeliveryState::Failed {
        require_visible("error", error.insert(call.json::<Failure>()?.error))?;
    }
    if me.stopped {
        return Ok(Reply::no_content());
    }

    let attempt = call.world.mark(room, message, call.caller, state, error);
    let attempt = attempt.ok_or_else(|| {
        Refusal::invalid("/processing_attempt", "no attempt is open: mark it as processing first")
    })?;
    Ok(Reply::data(json!({
        "id": call.world.rooms[room].timeline[message].id,
        "status": state.name(),
        "attempt_number": attempt,
        "success": true,
    })))
}
