//! What Band's socket tells the program that runs an agent.

use std::{collections::VecDeque, future::pending};

use band_mcp_engine::RoomId;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::{
    broadcast::{self, error::RecvError},
    watch,
};

use crate::polling::signals::Subscription;

const MAX_UNREAD_COMMANDS: usize = 256;
const REMEMBERED_IDS: usize = 64;

/// Who holds the account's socket.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SocketState {
    /// It is not known yet.
    #[default]
    Connecting,
    /// We do.
    Open,
    /// Band has refused it shortly after our own connection dropped. Band may still be holding that dead
    /// connection for us, or another runtime may have come. Polling stands in, and no [`Command`] arrives.
    Contested,
    /// Another runtime does. It is asked for again less and less often, down to once a minute.
    HeldElsewhere,
    /// It cannot be had for now, for this reason. Polling stands in, and no [`Command`] arrives.
    Unavailable(String),
}

/// What an agent is told to do with the turn that it is running.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Command {
    /// End it, and run it again after [`Play`](Self::Play). Until then Band takes no post and no mark.
    Stop,
    /// Go on after a stop.
    Play,
    /// End it for good.
    Interrupt,
    /// Leave it to another runtime, which has taken over the socket.
    Supersede,
}

/// Follows the state of the socket, and the commands for the agent. See
/// [`Runtime::control`](crate::Runtime::control).
#[derive(derive_more::Debug)]
#[debug("Control {{ .. }}")]
pub struct Control {
    state: watch::Receiver<SocketState>,
    commands: broadcast::Receiver<(Command, Option<RoomId>)>,
    _topic: Subscription,
}

impl Control {
    /// Waits until the socket is in a state that is `wanted`, which may be at once.
    pub async fn until(&mut self, wanted: impl FnMut(&SocketState) -> bool) -> SocketState {
        let state = self.state.wait_for(wanted).await.map(|state| state.clone()).ok();
        match state {
            Some(state) => state,
            None => pending().await,
        }
    }

    /// The next command, with its room unless it is for the whole agent. Dropping its future loses nothing.
    pub async fn next(&mut self) -> (Command, Option<RoomId>) {
        loop {
            match self.commands.recv().await {
                Ok(command) => return command,
                Err(RecvError::Lagged(_)) => {}
                Err(RecvError::Closed) => return pending().await,
            }
        }
    }
}

/// The socket's side of every [`Control`].
pub(crate) struct Controls {
    pub(crate) state: watch::Sender<SocketState>,
    /// Each with its room, or none for the whole agent.
    commands: broadcast::Sender<(Command, Option<RoomId>)>,
    /// Band may send a command twice, under one id.
    latest_ids: Mutex<VecDeque<String>>,
}

impl Controls {
    pub(crate) fn new() -> Self {
        Self {
            state: watch::Sender::default(),
            commands: broadcast::Sender::new(MAX_UNREAD_COMMANDS),
            latest_ids: Mutex::default(),
        }
    }

    pub(crate) fn follow(&self, topic: Subscription) -> Control {
        let (state, commands) = (self.state.subscribe(), self.commands.subscribe());
        Control { state, commands, _topic: topic }
    }

    /// Returns the command that it has passed on, if any.
    pub(crate) fn receive(
        &self,
        event: &str,
        payload: &Value,
    ) -> Option<(Command, Option<RoomId>)> {
        let command = match (event, payload["mode"].as_str()) {
            ("supersede", _) if payload["retryable"] != true => Command::Supersede,
            ("agent.control", Some("stop")) => Command::Stop,
            ("agent.control", Some("play")) => Command::Play,
            ("agent.control", Some("interrupt")) => Command::Interrupt,
            _ => return None,
        };
        let room = payload["room_id"].as_str().and_then(|id| id.parse::<RoomId>().ok());
        if (room.is_none() && payload["scope"] == "room") || self.is_repeated(payload) {
            return None;
        }
        if command == Command::Supersede {
            self.state.send_replace(SocketState::HeldElsewhere);
        }
        let _ = self.commands.send((command, room.clone()));
        Some((command, room))
    }

    fn is_repeated(&self, payload: &Value) -> bool {
        let Some(id) = payload["correlation_id"].as_str() else { return false };
        let mut latest = self.latest_ids.lock();
        let is_repeated = latest.iter().any(|known| known == id);
        latest.push_front(id.into());
        latest.truncate(REMEMBERED_IDS);
        is_repeated
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use serde_json::json;

    use super::{Command, Controls, Subscription};

    #[test]
    fn each_command_comes_once_with_its_room() {
        let controls = Controls::new();
        let mut control = controls.follow(Subscription::default());
        for (mode, scope, room, id) in [
            ("stop", "room", Some("deck"), "1"),
            ("stop", "room", Some("hold"), "2"),
            ("play", "room", Some("deck"), "3"),
            ("stop", "room", Some("deck"), "1"),
            ("stop", "room", None, "4"),
            ("interrupt", "agent", None, "5"),
        ] {
            let payload =
                json!({"mode": mode, "scope": scope, "room_id": room, "correlation_id": id});
            controls.receive("agent.control", &payload);
        }
        let received: Vec<_> = std::iter::from_fn(|| control.next().now_or_never()).collect();
        let expected = [
            (Command::Stop, "deck".parse().ok()),
            (Command::Stop, "hold".parse().ok()),
            (Command::Play, "deck".parse().ok()),
            (Command::Interrupt, None),
        ];
        assert_eq!(received, expected);
    }
}
