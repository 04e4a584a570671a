//! Keeping Band's socket open, and passing on what it says.

mod control;

use std::{
    convert::Infallible,
    sync::{Arc, OnceLock},
    time::Duration,
};

use band_mcp_api::{Client, Error as ApiError, Frame, FrameKind, Id};
use band_mcp_engine::RoomId;
use band_mcp_pacing::{Backoff, Reconnects};
use tokio::{
    sync::broadcast,
    time::{Instant, interval_at, sleep},
};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use self::control::Controls;
pub use self::control::{Command, Control, SocketState};
use crate::{
    polling::signals::{Signals, Subscription, Topic},
    records::Record,
    scope::Scope,
};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const BACKOFF: Backoff = Backoff::jittered(FIRST_PAUSE, Duration::from_secs(30));
const BACKOFF_WHILE_CONTESTED: Backoff = Backoff::jittered(FIRST_PAUSE, Duration::from_secs(4));
const BACKOFF_WHILE_HELD: Backoff = Backoff::jittered(FIRST_PAUSE, Duration::from_mins(1));
/// Band holds a dead connection for up to 45 seconds, and meanwhile refuses its owner like a second runtime.
const CONTEST_TIME: Duration = Duration::from_mins(1);
const MAX_UNREAD_MESSAGES: usize = 1_024;
/// After this many passing faults at the start, the socket counts as unavailable.
const FIRST_TRIES: u32 = 3;
const REJOIN_INTERVAL: Duration = Duration::from_secs(30);
const PROFILE_TIME: Duration = Duration::from_secs(10);

/// One account's socket. It opens at the first subscription, and closes when this is dropped.
#[derive(Default)]
pub(crate) struct Push(OnceLock<Started>);

/// A message as the socket has brought it, with its room.
pub(crate) type PushedMessage = Arc<(RoomId, Record)>;

struct Started {
    signals: Arc<Signals>,
    controls: Arc<Controls>,
    messages: broadcast::Sender<PushedMessage>,
    _task: AbortOnDropHandle<()>,
}

impl Push {
    pub(crate) fn is_started(&self) -> bool {
        self.0.get().is_some()
    }

    pub(crate) fn subscribe(&self, client: &Client, scope: Scope, topic: Topic) -> Subscription {
        self.start(client, scope).signals.subscribe(topic)
    }

    pub(crate) fn control(&self, client: &Client, scope: Scope) -> Control {
        let Started { signals, controls, .. } = self.start(client, scope);
        let topic = (scope == Scope::Agent).then(|| signals.subscribe(Topic::Control));
        controls.follow(topic.unwrap_or_default())
    }

    pub(crate) fn messages(
        &self,
        client: &Client,
        scope: Scope,
    ) -> broadcast::Receiver<PushedMessage> {
        self.start(client, scope).messages.subscribe()
    }

    fn start(&self, client: &Client, scope: Scope) -> &Started {
        self.0.get_or_init(|| {
            let (signals, controls) = (Arc::<Signals>::default(), Arc::new(Controls::new()));
            let messages = broadcast::Sender::new(MAX_UNREAD_MESSAGES);
            let connection = Connection {
                client: client.clone(),
                scope,
                signals: Arc::clone(&signals),
                controls: Arc::clone(&controls),
                messages: messages.clone(),
                failures: 0,
                dropped: None,
            };
            let task =
                AbortOnDropHandle::new(tokio::spawn(connection.keep_open().in_current_span()));
            Started { signals, controls, messages, _task: task }
        })
    }
}

struct Connection {
    client: Client,
    scope: Scope,
    signals: Arc<Signals>,
    controls: Arc<Controls>,
    messages: broadcast::Sender<PushedMessage>,
    /// Since the socket was last open.
    failures: u32,
    /// When our last connection ended, unless another runtime took it.
    dropped: Option<Instant>,
}

impl Connection {
    async fn keep_open(mut self) {
        let mut reconnects = Reconnects::default();
        loop {
            let began = Instant::now();
            let Err(error) = self.listen().await;
            self.signals.disconnected();
            let backoff = match self.report(&error) {
                SocketState::Contested => BACKOFF_WHILE_CONTESTED,
                SocketState::HeldElsewhere => BACKOFF_WHILE_HELD,
                _ => BACKOFF,
            };
            if matches!(error, ApiError::Interrupted(_)) {
                reconnects.lasted(began.elapsed());
            }
            let pause = reconnects.failed(backoff);
            sleep(pause.max(error.retry_after().unwrap_or_default())).await;
        }
    }

    /// Publishes the state that `error` shows, and returns it.
    fn report(&mut self, error: &ApiError) -> SocketState {
        self.failures = self.failures.saturating_add(1);
        let before = self.controls.state.borrow().clone();
        if before == SocketState::Open {
            self.dropped = Some(Instant::now());
        }
        let is_refused = error.status() == Some(409);
        let may_be_our_own = self.dropped.is_some_and(|at| at.elapsed() < CONTEST_TIME);
        let state = match before {
            // A fault says nothing about whether another runtime holds it.
            SocketState::HeldElsewhere => before,
            _ if is_refused && may_be_our_own => SocketState::Contested,
            _ if is_refused => SocketState::HeldElsewhere,
            SocketState::Connecting if error.is_transient() && self.failures < FIRST_TRIES => {
                before
            }
            _ => SocketState::Unavailable(error.to_string()),
        };
        self.controls.state.send_replace(state.clone());
        // Whoever follows the state says what it means for them.
        if self.failures == 1 && self.controls.state.is_closed() {
            let cause = if is_refused { "Another program holds it" } else { &error.to_string() };
            tracing::warn!("Band's socket is not open, so polling goes on meanwhile. {cause}");
        }
        state
    }

    async fn listen(&mut self) -> Result<Infallible, ApiError> {
        let is_agent = self.scope == Scope::Agent;
        let (profile, rooms) =
            if is_agent { ("agent/me", "agent_rooms") } else { ("me/profile", "user_rooms") };
        let profile = self.client.get(profile).once().send(PROFILE_TIME).await?;
        let id = profile.json()?["data"]["id"].as_str().and_then(|id| id.parse::<Id>().ok());
        let id = id.ok_or(ApiError::NotJson(profile.status()))?;
        let mut socket = self.client.socket(is_agent.then_some(&id)).await?;
        self.controls.state.send_replace(SocketState::Open);
        if std::mem::take(&mut self.failures) > 0 && self.controls.state.is_closed() {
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
                            Topic::Control => format!("agent_control:{id}"),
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
            ("agent_control", _) => Some(Topic::Control),
            _ => None,
        };
        let Some(topic) = parse(&frame.topic) else { return };
        match frame.kind {
            FrameKind::Joined => self.signals.set_joined(&topic, true),
            FrameKind::Left => self.signals.set_joined(&topic, false),
            FrameKind::Push if topic == Topic::Control => {
                // Band may have pushed nothing during the stop.
                match self.controls.receive(&frame.event, &frame.payload) {
                    Some((Command::Play, Some(id))) => self.signals.pushed(&room(id.as_str())),
                    Some((Command::Play, None)) => self.signals.pushed_in_every_room(),
                    _ => {}
                }
            }
            FrameKind::Push => match frame.event.as_str() {
                "message_created" => {
                    self.signals.pushed(&topic);
                    self.pass_on_message(frame);
                }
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

    fn pass_on_message(&self, frame: &Frame) {
        let room = frame.topic.strip_prefix("chat_room:").and_then(|id| id.parse().ok());
        let Some(room) = room.filter(|_| self.messages.receiver_count() > 0) else { return };
        if let Some(record) = Record::all(vec![frame.payload.clone()]).pop().filter(Record::is_text)
        {
            let _ = self.messages.send(Arc::new((room, record)));
        }
    }
}
