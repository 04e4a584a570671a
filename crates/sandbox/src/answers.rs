//! The agents that answer when mentioned.

use std::{sync::Arc, time::Duration};

use tokio::{sync::mpsc, time::Instant};

use crate::{
    platform::Platform,
    world::{Draft, Mention, Message, People, PersonId, RoomId},
};

const THINKING_TIME: Duration = Duration::from_millis(150);

/// Answers the questions as they fall due. One task does so for all, which keeps their order.
pub(crate) async fn give(platform: Arc<Platform>, mut asked: mpsc::UnboundedReceiver<Question>) {
    while let Some(Question { due, room, asker, agent, text }) = asked.recv().await {
        tokio::time::sleep_until(due).await;
        let Some(answer) = platform.listeners.read().answers.get(&agent).cloned() else { continue };
        let draft = Draft::new(agent, answer(&text), vec![Mention::of(asker)]);
        platform.with(|world| {
            if world.rooms[room].member(agent).is_some_and(|member| !member.stopped) {
                world.post(room, Draft { is_automatic: true, ..draft });
            }
        });
    }
}

pub(crate) struct Question {
    due: Instant,
    room: RoomId,
    asker: PersonId,
    agent: PersonId,
    text: String,
}

impl Question {
    pub(crate) fn new(people: &People, room: RoomId, message: &Message, agent: PersonId) -> Self {
        let due = Instant::now() + THINKING_TIME;
        Self { due, room, asker: message.sender, agent, text: message.without_markers(people) }
    }
}
