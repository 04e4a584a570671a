//! An agent at work in a room: its delivery marks, its working indicator, and being stopped.

use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use uuid::Uuid;

use super::{ControlMode, DeliveryState, Execution, MessageId, PersonId, RoomId, Update, World};

/// A working indicator that is on.
pub(crate) struct Indicator {
    pub activity: Activity,
    until: Instant,
}

#[derive(Default, Deserialize, Eq, PartialEq, Serialize)]
pub(crate) struct Activity {
    pub kind: ActivityKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

#[derive(Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ActivityKind {
    #[default]
    Reasoning,
    ToolCall,
    Memory,
    Permission,
}

impl World {
    /// Opens an attempt (`Processing`) or ends the open one. Returns the attempt's number,
    /// or none if there was no attempt to end.
    pub(crate) fn mark(
        &mut self,
        id: RoomId,
        message: MessageId,
        agent: PersonId,
        state: DeliveryState,
        error: Option<String>,
    ) -> Option<usize> {
        let (room, now) = (&mut self.rooms[id], self.clock.tick());
        let attempt = room.timeline.mark(message, agent, state, error, now)?;
        if room.timeline[message].updated_at == now {
            self.updates.push(Update::MessageMarked(id, message));
        }
        if let Some(member) = room.member_mut(agent).filter(|member| member.execution.is_none()) {
            member.execution = Some(Execution { id: Uuid::new_v4(), inserted_at: now });
            self.people[agent].executions += 1;
        }
        Some(attempt)
    }

    /// Turns the working indicator on, or keeps it on, until `until`.
    pub(crate) fn show_work(
        &mut self,
        room: RoomId,
        agent: PersonId,
        activity: Activity,
        until: Instant,
    ) {
        let working = &mut self.rooms[room].working;
        match working.get(&agent) {
            None => self.updates.push(Update::WorkStarted(room, agent)),
            Some(shown) if shown.activity == activity => {}
            Some(_) => self.updates.push(Update::WorkChanged(room, agent)),
        }
        working.insert(agent, Indicator { activity, until });
        self.expiries.push((until, room, agent));
    }

    pub(crate) fn end_work(&mut self, room: RoomId, agent: PersonId) {
        if self.rooms[room].working.remove(&agent).is_some() {
            self.updates.push(Update::WorkEnded(room, agent));
        }
    }

    /// Turns the indicator off, unless a later report has extended it.
    pub(crate) fn expire_work(&mut self, room: RoomId, agent: PersonId) {
        let indicator = self.rooms[room].working.get(&agent);
        if indicator.is_some_and(|indicator| indicator.until <= Instant::now()) {
            self.end_work(room, agent);
        }
    }

    /// The signal goes out even if nothing changes, since the agent may have missed the last one.
    pub(crate) fn set_stopped(&mut self, room: RoomId, agent: PersonId, stopped: bool) {
        let Some(member) = self.rooms[room].member_mut(agent) else { return };
        member.stopped = stopped;
        let execution = member.execution.map(|execution| execution.id);
        let mode = if stopped { ControlMode::Stop } else { ControlMode::Play };
        self.updates.push(Update::Control { agent, mode, room: Some(room), execution });
        if stopped {
            self.end_work(room, agent);
        }
    }

    pub(crate) fn interrupt(&mut self, agent: PersonId, execution: Option<Uuid>) {
        let mode = ControlMode::Interrupt;
        self.updates.push(Update::Control { agent, mode, room: None, execution });
    }
}
