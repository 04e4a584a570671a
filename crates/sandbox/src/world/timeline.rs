use std::collections::HashMap;

use uuid::Uuid;

use super::{
    Attempt, DeliveryState, Message, MessageId, MessageType, PersonId, Sorted, Stamp, ids::indexed,
};

/// One room's messages, with an index for each way of reading them, so that none needs a scan.
#[derive(Default)]
pub(crate) struct Timeline {
    stored: Vec<Message>,
    by_id: HashMap<Uuid, MessageId>,
    by_time: Sorted<MessageId>,
    by_type: HashMap<MessageType, Sorted<MessageId>>,
    by_sender: HashMap<PersonId, Sorted<MessageId>>,
    /// For each recipient, a queue for each `DeliveryState`.
    by_recipient: HashMap<PersonId, [Sorted<MessageId>; 4]>,
}

indexed!(Timeline.stored[MessageId] -> Message);

impl Timeline {
    pub(crate) fn find(&self, id: &str) -> Option<MessageId> {
        self.by_id.get(&id.parse().ok()?).copied()
    }

    pub(crate) fn messages(&self) -> impl DoubleEndedIterator<Item = &Message> {
        self.by_time.values().map(|message| &self[*message])
    }

    pub(crate) fn everything(&self) -> &Sorted<MessageId> {
        &self.by_time
    }

    pub(crate) fn of_type(&self, kind: MessageType) -> Option<&Sorted<MessageId>> {
        self.by_type.get(&kind)
    }

    pub(crate) fn sent_by(&self, sender: PersonId) -> Option<&Sorted<MessageId>> {
        self.by_sender.get(&sender)
    }

    pub(crate) fn queues(
        &self,
        recipient: PersonId,
        states: &'static [DeliveryState],
    ) -> impl Iterator<Item = &Sorted<MessageId>> {
        let queues = self.by_recipient.get(&recipient);
        states.iter().filter_map(move |state| Some(&queues?[*state as usize]))
    }

    pub(super) fn mark(
        &mut self,
        id: MessageId,
        agent: PersonId,
        state: DeliveryState,
        error: Option<String>,
        now: Stamp,
    ) -> Option<usize> {
        let message = &mut self.stored[id.0];
        let is_own = message.sender == agent;
        let attempts = if is_own {
            &mut message.sender_attempts
        } else {
            &mut message.mentions.iter_mut().find(|mention| mention.person == agent)?.attempts
        };
        let before = DeliveryState::after(attempts);
        match (before, state) {
            (DeliveryState::Processing, DeliveryState::Processing) => return Some(attempts.len()),
            (_, DeliveryState::Processing) => {
                attempts.push(Attempt { state, started_at: now, ended_at: None, error });
            }
            (DeliveryState::Processing, _) => {
                let open = attempts.last_mut()?;
                *open = Attempt { state, started_at: open.started_at, ended_at: Some(now), error };
            }
            _ => return None,
        }
        message.updated_at = now;
        if !is_own {
            let queues = self.by_recipient.entry(agent).or_default();
            queues[before as usize].remove(message.inserted_at);
            queues[state as usize].insert(message.inserted_at, id);
        }
        Some(attempts.len())
    }

    /// `wanted`, or the nearest earlier microsecond that no message has.
    pub(super) fn free_stamp(&self, mut wanted: Stamp) -> Stamp {
        while self.by_time.get(wanted).is_some() {
            wanted.0 -= 1;
        }
        wanted
    }

    pub(super) fn add(&mut self, message: Message) -> MessageId {
        let (id, at) = (MessageId(self.stored.len()), message.inserted_at);
        if message.is_in_thread {
            self.stored.push(message);
            return id;
        }
        self.by_id.insert(message.id, id);
        self.by_time.insert(at, id);
        self.by_type.entry(message.kind).or_default().insert(at, id);
        self.by_sender.entry(message.sender).or_default().insert(at, id);
        for recipient in message.recipients() {
            let queues = self.by_recipient.entry(recipient).or_default();
            queues[DeliveryState::Untouched as usize].insert(at, id);
        }
        self.stored.push(message);
        id
    }
}
