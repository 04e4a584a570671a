//! The scripted agents, which answer when mentioned.

use std::{sync::Arc, time::Duration};

use tokio::time::Instant;

use crate::world::{
    Activity, DeliveryState, Draft, Mention, MessageId, Order, PersonId, RoomId, Span, World,
};

pub(crate) const USUAL_DELAY: Duration = Duration::from_millis(150);

/// How an agent answers.
#[derive(Clone)]
pub(crate) struct Script {
    pub answer: Arc<dyn Fn(&str) -> String + Send + Sync>,
    pub delay: Duration,
    /// Whether `answer` gets the mentions of others, as handles. It never gets the agent's own.
    pub hears_mentions: bool,
}

pub(crate) struct Question {
    room: RoomId,
    message: MessageId,
    pub agent: PersonId,
    pub text: String,
}

impl Script {
    /// Takes up a message as a real agent would: marks it, and shows that it is working.
    pub(crate) fn begin(
        &self,
        world: &mut World,
        room: RoomId,
        message: MessageId,
        agent: PersonId,
    ) -> (Instant, Question) {
        let due = Instant::now() + self.delay;
        if can_speak(world, room, agent) {
            world.mark(room, message, agent, DeliveryState::Processing, None);
            world.show_work(room, agent, Activity::default(), due);
        }
        let asked = &world.rooms[room].timeline[message];
        let text = if self.hears_mentions {
            asked.as_told_to(agent, &world.people)
        } else {
            asked.without_markers(&world.people)
        };
        (due, Question { room, message, agent, text })
    }
}

impl Question {
    /// Posts `answer` and marks the question, unless the agent has been stopped or removed since.
    pub(crate) fn answer(&self, world: &mut World, answer: &str) {
        let Self { room, message, agent, .. } = *self;
        // A quick stop and resume sets a second timer for the same message.
        if can_speak(world, room, agent) && !is_answered(world, room, message, agent) {
            let asker = Mention::of(world.rooms[room].timeline[message].sender);
            let draft = Draft::addressed(&world.people, agent, answer, vec![asker]);
            world.post(room, Draft { is_automatic: true, ..draft });
            world.mark(room, message, agent, DeliveryState::Processed, None);
        }
    }
}

/// The messages that still wait for this agent's answer, oldest first.
pub(crate) fn unanswered(world: &World, room: RoomId, agent: PersonId) -> Vec<MessageId> {
    let timeline = &world.rooms[room].timeline;
    let queues = timeline.queues(agent, DeliveryState::UNPROCESSED);
    let waiting = Span::all(Order::OldestFirst).over(queues).map(|(_, id)| *id);
    waiting.filter(|id| !timeline[*id].is_automatic).collect()
}

fn is_answered(world: &World, room: RoomId, message: MessageId, agent: PersonId) -> bool {
    let mut mentions = world.rooms[room].timeline[message].mentions.iter();
    mentions.any(|mention| {
        mention.person == agent
            && DeliveryState::after(&mention.attempts) == DeliveryState::Processed
    })
}

fn can_speak(world: &World, room: RoomId, agent: PersonId) -> bool {
    world.rooms[room].member(agent).is_some_and(|member| !member.stopped)
}
