//! Keeping Band's socket open, and passing on what it says.

use std::{
    convert::Infallible,
    sync::{Arc, OnceLock},
    time::Duration,
};

use band_mcp_api::{Client, Error as ApiError, Frame, FrameKind, Id};
use tokio::time::{Instant, interval_at, sleep};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    polling::signals::{Signals, Subscription, Topic},
    scope::Scope,
};

/// The pause before connecting again doubles from the first to the second.
const PAUSE: (Duration, Duration) = (Duration::from_millis(250), Duration::from_secs(30));
/// A socket that lasted this long counts as a success, after which the pause starts anew.
const STABLE: Duration = Duration::from_secs(5);
const REJOIN_INTERVAL: Duration = Duration::from_secs(30);
const PROFILE_TIME: Duration = Duration::from_secs(10);

/// One account's socket. It opens at the first subscription, and closes when this is dropped.
#[derive(Default)]
pub(crate) struct Push {
    signals: Arc<Signals>,
    task: OnceLock<AbortOnDropHandle<()>>,
}

impl Push {
    pub(crate) fn subscribe(&self, client: &Client, scope: Scope, topic: Topic) -> Subscription {
        self.task.get_or_init(|| {
            let (client, signals) = (client.clone(), Arc::clone(&self.signals));
            let connection = Connection { client, scope, signals, is_down: false };
            AbortOnDropHandle::new(tokio::spawn(connection.keep_open()))
        });
        self.signals.subscribe(topic)
    }
}

struct Connection {
    client: Client,
    scope: Scope,
    signals: Arc<Signals>,
    /// Whether the log has said so, which it does once for each outage.
    is_down: bool,
}

impl Connection {
    async fn keep_open(mut self) {
        let mut pause = PAUSE.0;
        loop {
            let began = Instant::now();
            let Err(error) = self.listen().await;
            self.signals.disconnected();
            if !std::mem::replace(&mut self.is_down, true) {
                let is_held = error.status() == Some(409);
                let cause = if is_held { "Another program holds it" } else { &error.to_string() };
                tracing::warn!("Band's socket is not open, so polling goes on meanwhile. {cause}");
            }
            let was_stable = began.elapsed() >= STABLE && matches!(error, ApiError::Interrupted(_));
            pause = if was_stable { PAUSE.0 } else { (pause * 2).min(PAUSE.1) };
            // The jitter keeps clients that were cut off together from returning together.
            let jittered = pause.mul_f64(0.5 + fastrand::f64() / 2.0);
            sleep(jittered.max(error.retry_after().unwrap_or_default())).await;
        }
    }

    async fn listen(&mut self) -> Result<Infallible, ApiError> {
        let is_agent = self.scope == Scope::Agent;
        let (profile, rooms) =
            if is_agent { ("agent/me", "agent_rooms") } else { ("me/profile", "user_rooms") };
        let profile = self.client.get(profile).once().send(PROFILE_TIME).await?;
        let id = profile.json()?["data"]["id"].as_str().and_then(|id| id.parse::<Id>().ok());
        let id = id.ok_or(ApiError::NotJson(profile.status()))?;
        let mut socket = self.client.socket(is_agent.then_some(&id)).await?;
        if std::mem::take(&mut self.is_down) {
            tracing::info!("Band's socket is open");
        }

        // Followed for as long as the socket is open: only it tells that a room's topic has ended.
        let _rooms = self.signals.subscribe(Topic::Rooms);
        let mut rejoin = interval_at(Instant::now() + REJOIN_INTERVAL, REJOIN_INTERVAL);
        loop {
            tokio::select! {
                frame = socket.next() => self.pass_on(&frame?),
                _ = rejoin.tick() => self.signals.retry_unjoined(),
                () = self.signals.wanted.notified() => {
                    for topic in self.signals.take_wanted() {
                        socket.join(match topic {
                            Topic::Rooms => format!("{rooms}:{id}"),
                            Topic::Room(room) => format!("chat_room:{room}"),
                        });
                    }
                }
            }
        }
    }

    fn pass_on(&self, frame: &Frame) {
        let room = |id: &str| Topic::Room(id.to_ascii_lowercase());
        let parse = |topic: &str| match topic.split_once(':')? {
            ("chat_room", id) => Some(room(id)),
            ("agent_rooms" | "user_rooms", _) => Some(Topic::Rooms),
            _ => None,
        };
        let Some(topic) = parse(&frame.topic) else { return };
        match frame.kind {
            FrameKind::Joined => self.signals.set_joined(&topic, true),
            FrameKind::Left => self.signals.set_joined(&topic, false),
            FrameKind::Push => match frame.event.as_str() {
                "message_created" => self.signals.pushed(&topic),
                "room_added" | "room_removed" => {
                    // Whoever loses a room is taken off its topic without notice.
                    self.signals
                        .set_joined(&room(frame.payload["id"].as_str().unwrap_or_default()), false);
                    self.signals.pushed(&Topic::Rooms);
                    if frame.event == "room_added" {
                        self.signals.retry_unjoined();
                    }
                }
                _ => {}
            },
            _ => {}
        }
    }
}
