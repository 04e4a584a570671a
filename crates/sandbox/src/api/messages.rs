//! How a message looks, and an agent's context: all that it sent or was sent.

use serde_json::{Value, json};

use super::{
    Call, Outcome, files,
    paging::{LARGEST_SIZE, Paging},
};
use crate::world::{Attempt, DeliveryState, Message, MessageId, MessageType, Order, People, Room};

pub(super) fn context(call: &mut Call, room: &str) -> Outcome {
    let (room, _) = call.joined_room(room)?;
    let paging = Paging::either_way(&mut call.query, 50, LARGEST_SIZE)?;

    let room = &call.world.rooms[room];
    let received = room.timeline.queues(call.caller, DeliveryState::ALL);
    let lists = received.chain(room.timeline.sent_by(call.caller));
    let visible = paging.span(Order::OldestFirst).over(lists);
    Ok(paging.cut(visible, |id| view(&call.world.people, room, *id)).reply_with_meta())
}

pub(super) fn view(people: &People, room: &Room, message: MessageId) -> Value {
    let message = &room.timeline[message];
    let sender = &people[message.sender];
    let mut view = json!({
        "id": message.id,
        "chat_room_id": room.id,
        "message_type": message.kind.name(),
        "content": message.content,
        "sender_id": sender.id,
        "sender_name": sender.name,
        "sender_type": sender.kind(),
        "inserted_at": message.inserted_at,
        "updated_at": message.updated_at,
    });
    view["attachments"] = message.attachments.iter().map(|file| files::view(file)).collect();
    view["metadata"] = metadata(people, message);
    view
}

pub(crate) fn metadata(people: &People, message: &Message) -> Value {
    if message.kind != MessageType::Text {
        return message.metadata.clone().into();
    }
    let mentions = message.mentions.iter().map(|mention| {
        let person = &people[mention.person];
        let kind = if mention.is_reference { "reference" } else { "mention" };
        json!({ "id": person.id, "handle": person.handle, "name": person.name, "kind": kind })
    });
    let deliveries = (message.mentions.iter().map(|mention| (mention.person, &mention.attempts)))
        .chain([(message.sender, &message.sender_attempts)])
        .filter(|(_, attempts)| !attempts.is_empty())
        .map(|(agent, attempts)| (people[agent].id.to_string(), delivery_status(attempts)));
    let fields: [(_, Value); 2] =
        [("mentions", mentions.collect()), ("delivery_status", deliveries.collect())];
    Value::from_iter(fields)
}

fn delivery_status(attempts: &[Attempt]) -> Value {
    let attempt = |(number, attempt): (usize, &Attempt)| {
        let has_succeeded = attempt.state == DeliveryState::Processed;
        json!({
            "attempt_number": number,
            "status": if has_succeeded { "success" } else { attempt.state.name() },
            "started_at": attempt.started_at,
            "completed_at": attempt.ended_at,
            "error": attempt.error,
        })
    };
    json!({
        "status": DeliveryState::after(attempts).name(),
        "current_attempt": attempts.len(),
        "attempts": (1..).zip(attempts).map(attempt).collect::<Value>(),
    })
}
