use std::{sync::Arc, time::Duration};

use serde::Deserialize;
use serde_json::{Map, Value};
use uuid::Uuid;

use super::{Attempt, File, Mention, People, PersonId, RoomId, Stamp, Update, World, markers};

/// An untitled room takes at most this much of its first message as a title.
const AUTOMATIC_TITLE_CHARACTERS: usize = 50;

/// A text or an event.
pub(crate) struct Message {
    pub id: Uuid,
    pub sender: PersonId,
    pub kind: MessageType,
    pub content: String,
    pub inserted_at: Stamp,
    pub updated_at: Stamp,
    pub mentions: Vec<Mention>,
    /// The sender's own attempts at it, which Band allows, and which put it in no queue.
    pub sender_attempts: Vec<Attempt>,
    pub attachments: Vec<Arc<File>>,
    /// An event's metadata, which is the sender's to shape.
    pub metadata: Map<String, Value>,
    /// Given by a scripted agent, and so not to be answered.
    pub is_automatic: bool,
    pub is_in_thread: bool,
}

#[derive(Clone, Copy, Deserialize, Eq, Hash, PartialEq)]
#[serde(rename_all = "snake_case")]
pub(crate) enum MessageType {
    Text,
    ToolCall,
    ToolResult,
    Thought,
    Error,
    Task,
    Attention,
    System,
    Participant,
}

/// A text message on its way in.
pub(crate) struct Draft {
    pub sender: PersonId,
    /// With its markers.
    pub content: String,
    pub mentions: Vec<Mention>,
    pub attachments: Vec<Arc<File>>,
    pub behind: Duration,
    pub is_automatic: bool,
    pub is_in_thread: bool,
}

impl Message {
    fn new(sender: PersonId, kind: MessageType, content: String, at: Stamp) -> Self {
        Self {
            id: Uuid::new_v4(),
            sender,
            kind,
            content,
            inserted_at: at,
            updated_at: at,
            mentions: Vec::new(),
            sender_attempts: Vec::new(),
            attachments: Vec::new(),
            metadata: Map::new(),
            is_automatic: false,
            is_in_thread: false,
        }
    }

    pub(crate) fn recipients(&self) -> impl Iterator<Item = PersonId> {
        let delivered = self.mentions.iter().filter(|mention| !mention.is_reference);
        delivered.map(|mention| mention.person).filter(|person| *person != self.sender)
    }

    /// The content with `@handle` for each marker.
    pub(crate) fn readable(&self, people: &People) -> String {
        markers::to_handles(&self.content, &self.mentions, people)
    }

    pub(crate) fn without_markers(&self, people: &People) -> String {
        markers::remove(&self.content, &self.mentions, people)
    }

    /// The content without the mention of `reader`, and with `@handle` for the others.
    pub(crate) fn as_told_to(&self, reader: PersonId, people: &People) -> String {
        let rest = markers::remove(&self.content, &[Mention::of(reader)], people);
        markers::to_handles(&rest, &self.mentions, people)
    }
}

impl MessageType {
    pub(crate) const ALL: [Self; 9] = [
        Self::Text,
        Self::ToolCall,
        Self::ToolResult,
        Self::Thought,
        Self::Error,
        Self::Task,
        Self::Attention,
        Self::System,
        Self::Participant,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::ToolCall => "tool_call",
            Self::ToolResult => "tool_result",
            Self::Thought => "thought",
            Self::Error => "error",
            Self::Task => "task",
            Self::Attention => "attention",
            Self::System => "system",
            Self::Participant => "participant",
        }
    }
}

impl Draft {
    pub(crate) fn new(sender: PersonId, content: String, mentions: Vec<Mention>) -> Self {
        let (attachments, behind) = (Vec::new(), Duration::ZERO);
        Self {
            sender,
            content,
            mentions,
            attachments,
            behind,
            is_automatic: false,
            is_in_thread: false,
        }
    }

    /// From a text that has no markers yet.
    pub(crate) fn addressed(
        people: &People,
        sender: PersonId,
        text: &str,
        mentions: Vec<Mention>,
    ) -> Self {
        Self::new(sender, markers::insert(text, &mentions, people), mentions)
    }
}

impl World {
    pub(crate) fn post(&mut self, id: RoomId, draft: Draft) -> Uuid {
        let Draft { sender, content, mentions, attachments, behind, is_automatic, is_in_thread } =
            draft;
        let (room, now) = (&mut self.rooms[id], self.clock.tick());
        if room.title.is_none() {
            let said = markers::remove(&content, &mentions, &self.people);
            let first_line = said.chars().take_while(|letter| !letter.is_control());
            room.title = Some(first_line.take(AUTOMATIC_TITLE_CHARACTERS).collect());
            room.updated_at = now;
            self.updates.push(Update::RoomRenamed(id));
        }
        let at = room.timeline.free_stamp(now.earlier_by(behind));
        let plain = Message::new(sender, MessageType::Text, content, at);
        self.store(id, Message { mentions, attachments, is_automatic, is_in_thread, ..plain })
    }

    pub(crate) fn record_event(
        &mut self,
        room: RoomId,
        sender: PersonId,
        kind: MessageType,
        content: String,
        metadata: Map<String, Value>,
    ) -> Uuid {
        let plain = Message::new(sender, kind, content, self.clock.tick());
        self.store(room, Message { metadata, ..plain })
    }

    fn store(&mut self, room: RoomId, message: Message) -> Uuid {
        let id = message.id;
        self.updates.push(Update::MessageStored(room, self.rooms[room].timeline.add(message)));
        id
    }
}
