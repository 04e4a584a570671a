//! The rules for posting a message or an event.

use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value, json};

use super::{
    Call, Outcome, Refusal, Reply,
    call::{require_at_most, require_visible},
};
use crate::world::{Draft, Mention, MessageType, Room, RoomId, Spelling, rewrite_mention};

const MESSAGE_BYTES: usize = 524_288;
const ATTACHMENTS: usize = 10;
const EVENT_CHARACTERS: usize = 16_384;
const METADATA_BYTES: usize = 65_536;

#[derive(Deserialize)]
struct NewMessage {
    content: String,
    mentions: Vec<NewMention>,
    attachment_ids: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct NewMention {
    id: Option<String>,
    handle: Option<String>,
    name: Option<String>,
    username: Option<String>,
    /// Band tells a null kind, which it refuses, from none.
    #[serde(default, deserialize_with = "present")]
    kind: Option<Value>,
}

pub(super) fn message(call: &mut Call, room: &str) -> Outcome {
    #[derive(Deserialize)]
    struct Body {
        message: NewMessage,
    }

    let room_id = writable_room(call, room)?;
    let room = &call.world.rooms[room_id];
    let NewMessage { mut content, mentions: sent, attachment_ids } = call.json::<Body>()?.message;
    require_visible("content", &content)?;
    if content.len() > MESSAGE_BYTES {
        return Err(Refusal::invalid(
            "content",
            format!("should be at most {MESSAGE_BYTES} bytes"),
        ));
    }
    let mentions = resolve_all(call, room, &sent)?;

    let attachment_ids = attachment_ids.unwrap_or_default();
    if attachment_ids.len() > ATTACHMENTS {
        let reason = format!("should have at most {ATTACHMENTS} items");
        return Err(Refusal::invalid("/message/attachment_ids", reason));
    }
    let attachments: Option<_> =
        attachment_ids.iter().map(|id| room.files.find(id).cloned()).collect();
    let attachments = attachments.ok_or_else(|| Refusal::broken_rule("unknown_attachment"))?;

    let recipients: Value = (mentions.iter().filter(|mention| !mention.is_reference))
        .map(|mention| &call.world.people[mention.person])
        .map(|person| json!({ "id": person.id, "handle": person.handle, "name": person.name }))
        .collect();
    for (mention, sent) in mentions.iter().zip(&sent) {
        let spelling: Spelling =
            [sent.handle.as_deref(), sent.name.as_deref().or(sent.username.as_deref())];
        content = rewrite_mention(content, mention, spelling, &call.world.people);
    }
    let draft = Draft { attachments, ..Draft::new(call.caller, content, mentions) };
    let id = call.world.post(room_id, draft);
    Ok(Reply::created(json!({ "id": id, "success": true, "recipients": recipients })))
}

pub(super) fn event(call: &mut Call, room: &str) -> Outcome {
    #[derive(Deserialize)]
    struct Body {
        event: NewEvent,
    }
    #[derive(Deserialize)]
    struct NewEvent {
        content: String,
        message_type: MessageType,
        metadata: Option<Map<String, Value>>,
    }

    let room = writable_room(call, room)?;
    let NewEvent { content, message_type: kind, metadata } = call.json::<Body>()?.event;
    let metadata = metadata.unwrap_or_default();
    if matches!(kind, MessageType::Text | MessageType::System | MessageType::Participant) {
        return Err(Refusal::invalid("/event/message_type", "is not a type of event"));
    }
    require_visible("content", &content)?;
    require_at_most("content", &content, EVENT_CHARACTERS)?;
    if serde_json::to_vec(&metadata).is_ok_and(|json| json.len() > METADATA_BYTES) {
        return Err(Refusal::invalid(
            "metadata",
            format!("should be at most {METADATA_BYTES} bytes"),
        ));
    }
    if kind == MessageType::Attention {
        check_attention(&call.world.rooms[room], &metadata)?;
    }
    let id = call.world.record_event(room, call.caller, kind, content, metadata);
    Ok(Reply::created(json!({ "id": id, "message_type": kind.name(), "success": true })))
}

fn writable_room(call: &Call, room: &str) -> Result<RoomId, Refusal> {
    let (room, me) = call.joined_room(room)?;
    if me.stopped {
        return Err(Refusal::forbidden("The agent's execution is stopped in this room"));
    }
    Ok(room)
}

fn resolve_all(call: &Call, room: &Room, sent: &[NewMention]) -> Result<Vec<Mention>, Refusal> {
    let mut mentions: Vec<Mention> = Vec::new();
    for mention in sent {
        let mention = resolve(call, room, mention)?;
        if mention.person == call.caller {
            return Err(Refusal::broken_rule("cannot_mention_self"));
        }
        if mentions.iter().any(|earlier| earlier.person == mention.person) {
            return Err(Refusal::broken_rule("duplicate_mentions"));
        }
        mentions.push(mention);
    }
    if mentions.iter().all(|mention| mention.is_reference) {
        return Err(Refusal::broken_rule("mentions_required"));
    }
    Ok(mentions)
}

fn resolve(call: &Call, room: &Room, mention: &NewMention) -> Result<Mention, Refusal> {
    let is_reference = match mention.kind.as_ref().map(Value::as_str) {
        None | Some(Some("mention")) => false,
        Some(Some("reference")) => true,
        Some(_) => {
            return Err(Refusal::broken_rule("invalid_mention_kind"));
        }
    };
    let people = &call.world.people;
    let (person, token) = match (&mention.id, &mention.handle) {
        (Some(id), _) => (people.by_id(id), "mentioned_participant_not_in_room"),
        (None, Some(handle)) => (people.by_handle(handle), "handle_not_found"),
        (None, None) => (None, "mention_missing_identifier"),
    };
    let member = person.and_then(|person| room.member(person));
    let member = member.ok_or_else(|| Refusal::broken_rule(token))?;
    Ok(Mention { is_reference, ..Mention::of(member.person) })
}

fn check_attention(room: &Room, metadata: &Map<String, Value>) -> Result<(), Refusal> {
    let given = |name| metadata.get(name).filter(|value| !value.is_null());
    let text = |name| given(name).map(|value| value.as_str().unwrap_or_default());
    let is_attention = |id| {
        room.timeline.find(id).is_some_and(|id| room.timeline[id].kind == MessageType::Attention)
    };
    let fault = if !matches!(text("kind"), Some("question" | "assumption" | "failure" | "review")) {
        "kind must be question, assumption, failure or review"
    } else if given("blocking").is_some_and(|blocking| !blocking.is_boolean()) {
        "blocking must be a boolean"
    } else if text("task_id").is_some_and(|id| room.tasks.find(id).is_none()) {
        "task_id must name a task of this room"
    } else if text("resolves").is_some_and(|id| !is_attention(id)) {
        "resolves must name an attention event of this room"
    } else {
        return Ok(());
    };
    Err(Refusal::invalid("metadata", fault))
}

fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}
