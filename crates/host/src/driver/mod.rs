//! The driver: it turns what happens into the machine's inputs, and carries out the machine's actions.
//! It decides nothing itself.

mod calls;
mod histories;
mod indicator;
mod posts;
mod run;

use std::{collections::HashMap, sync::Arc};

use band_mcp_local_server::{
    engine::RoomId,
    tools::{self, Caller, ErrorKind, Mentions, Senders, SocketState},
};
use band_mcp_sanitize::Secret;
use futures::future::{BoxFuture, Fuse, OptionFuture};
use tokio::{
    sync::{mpsc, oneshot},
    task::JoinSet,
    time::{Instant, sleep_until},
};
use tracing::{Instrument, Span};

use self::{histories::Histories, indicator::Indicators, run::Running};
use crate::{
    agent::DynAgent,
    endpoints::Endpoints,
    error::Error,
    files,
    machine::{Action, Decision, Input, Machine, Now, RoomAction, RoomInput, Team},
    reports::{Report, Reporter},
    state::Store,
    text::{mention_of, one_line, room_span},
    workspace::Seat,
};

/// All that a host has set up before it listens.
pub(crate) struct Parts {
    pub(crate) machine: Machine,
    pub(crate) store: Store,
    pub(crate) agent: Arc<dyn DynAgent>,
    pub(crate) endpoints: Arc<Endpoints>,
    /// In the pinned room, or in none.
    pub(crate) caller: Caller,
    pub(crate) senders: Senders,
    pub(crate) span: Span,
}

struct Driver {
    parts: Parts,
    /// `None` unless other hosts work in the same folder.
    seat: Option<Seat>,
    /// `None` while the machine does not listen.
    mentions: Option<Mentions>,
    reports: mpsc::UnboundedSender<Report>,
    tasks: JoinSet<()>,
    runs: HashMap<RoomId, Running>,
    /// The token of each room's last run stays a secret until its answer and its files have gone out.
    tokens: HashMap<RoomId, Secret>,
    /// Where the decision on each room's open question goes.
    decisions: HashMap<RoomId, oneshot::Sender<Decision>>,
    histories: Histories,
    indicators: Indicators,
    /// Why the host is ending, unless it was told to.
    failure: Option<Error>,
    is_done: bool,
}

/// Runs the machine until it has shut down. Dropping the future ends every turn at once.
pub(crate) async fn drive(parts: Parts, mut stop: Fuse<BoxFuture<'_, ()>>) -> Result<(), Error> {
    let (reports, mut received) = mpsc::unbounded_channel();
    let (mut socket, mut commands) =
        (parts.caller.runtime().control(), parts.caller.runtime().control());
    let mut driver = Driver {
        mentions: Some(parts.caller.mentions()),
        seat: parts.endpoints.workspace.seat(&parts.endpoints.me.id),
        tasks: JoinSet::new(),
        runs: HashMap::new(),
        tokens: HashMap::new(),
        decisions: HashMap::new(),
        histories: Histories::new(parts.senders.clone()),
        indicators: Indicators::default(),
        failure: None,
        is_done: false,
        parts,
        reports,
    };
    let mut socket_state = SocketState::Connecting;
    while !driver.is_done {
        let known_state = std::mem::discriminant(&socket_state);
        let tick =
            OptionFuture::from(driver.parts.machine.next_tick().map(|at| sleep_until(at.into())));
        let mention = OptionFuture::from(driver.mentions.as_mut().map(Mentions::next));
        let teammates = OptionFuture::from(driver.seat.as_mut().map(Seat::changed));
        tokio::select! {
            biased;
            () = &mut stop => driver.feed(Input::Shutdown),
            (command, room) = commands.next() => driver.feed(Input::Command(command, room)),
            state = socket.until(|state| std::mem::discriminant(state) != known_state) => {
                driver.log_socket(&state);
                socket_state = state.clone();
                driver.feed(Input::Socket(state));
            }
            Some(()) = tick => driver.feed(Input::Tick),
            Some(()) = teammates => driver.feed(Input::Tick),
            Some(report) = received.recv() => driver.receive(report),
            Some(_) = driver.tasks.join_next() => {}
            Some(mention) = mention => match mention {
                Ok(mention) => driver.feed(Input::Heard(mention.into())),
                Err(error) => driver.fail_to_hear(error),
            },
        }
    }
    driver.indicators.finish().await;
    driver.tasks.shutdown().await;
    driver.failure.map_or(Ok(()), Err)
}

pub(crate) fn now() -> Now {
    Now { instant: Instant::now().into_std(), wall: jiff::Timestamp::now() }
}

impl Driver {
    fn feed(&mut self, input: Input) {
        for action in self.decide(input) {
            match action {
                Action::Listen(is_on) => {
                    self.mentions = is_on.then(|| self.parts.caller.mentions());
                }
                Action::Room(room, action) => self.act(room, action),
                Action::Exit => self.is_done = true,
            }
        }
    }

    fn decide(&mut self, input: Input) -> Vec<Action> {
        let machine = &mut self.parts.machine;
        let Some(seat) = &self.seat else { return machine.handle(input, now()) };
        let mut actions = Vec::new();
        seat.decide(|others| {
            machine.set_team(others.map_or(Team::Idle, Team::WorksIn));
            actions = machine.handle(input, now());
            machine.room_at_work().cloned()
        });
        actions
    }

    fn receive(&mut self, report: Report) {
        match report {
            Report::Input(input) => {
                if let Input::Room(room, RoomInput::Ended(..)) = &input {
                    self.runs.remove(room);
                }
                self.feed(input);
            }
            Report::Question { room, action, decision } => {
                self.decisions.insert(room.clone(), decision);
                self.feed(Input::Room(room, RoomInput::Ask(action)));
            }
            Report::Fatal(error) => self.fail(error),
        }
    }

    fn act(&mut self, room: RoomId, action: RoomAction) {
        match action {
            RoomAction::Call(number, call) => {
                let (caller, histories) = (self.caller_in(&room), self.histories.clone());
                let span = room_span(&self.parts.span, &room, None);
                let reporter = self.reporter(room);
                self.spawn(span, async move {
                    let reply =
                        Box::pin(calls::make(&caller, &reporter.room, &histories, call)).await;
                    reporter.input(RoomInput::Replied(number, reply));
                });
            }
            RoomAction::Run(brief) => {
                let room_span = room_span(&self.parts.span, &room, brief.mention.title.as_deref());
                let span = tracing::error_span!(
                    parent: &room_span,
                    "turn",
                    message_id = %one_line(&brief.mention.message.id, 64),
                    attempt = brief.attempt,
                );
                let (caller, reporter) = (self.caller_in(&room), self.reporter(room.clone()));
                let indicator = self.indicators.turn_on(caller.clone(), reporter.clone());
                let lease = self.parts.endpoints.lease(reporter, caller);
                self.tokens
                    .insert(room.clone(), Secret::new(lease.endpoint.token().unwrap_or_default()));
                let (running, run) =
                    run::start(Arc::clone(&self.parts.agent), brief, lease, indicator, room_span);
                self.runs.insert(room, running);
                self.spawn(span, run);
            }
            RoomAction::Cancel => self.runs.get(&room).into_iter().for_each(Running::cancel),
            RoomAction::RefuseWaits => {
                self.runs.get(&room).into_iter().for_each(Running::refuse_waits);
            }
            RoomAction::Correct(message) => {
                if let Some(running) = self.runs.get(&room) {
                    running.correct(*message);
                }
            }
            RoomAction::Decide(decision) => {
                if let Some(asker) = self.decisions.remove(&room) {
                    let _ = asker.send(decision);
                }
            }
            RoomAction::Save(saved) => {
                self.parts.store.save(&room, &saved);
                let has_posts = saved.verdict.is_some() || !saved.late_answers.is_empty();
                if !has_posts && !self.runs.contains_key(&room) {
                    self.tokens.remove(&room);
                }
            }
            RoomAction::Discard(path) => files::discard(&path),
        }
    }

    fn spawn(&mut self, span: Span, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(task.instrument(span));
    }

    fn reporter(&self, room: RoomId) -> Reporter {
        Reporter { room, reports: self.reports.clone() }
    }

    fn caller_in(&self, room: &RoomId) -> Caller {
        self.parts.caller.in_room(room)
    }

    /// A proxy's page for maintenance looks like a wrong address, so only Band's own refusals end a host.
    fn fail_to_hear(&mut self, error: tools::Error) {
        let is_pinned = self.parts.endpoints.engine.pin().is_some();
        let is_final = match error.kind() {
            ErrorKind::Unauthorized | ErrorKind::NotInPlan | ErrorKind::Cancelled => true,
            ErrorKind::NotFound => is_pinned,
            _ => false,
        };
        if is_final {
            self.mentions = None;
            self.fail(error.into());
        } else {
            tracing::warn!("{}. Still trying.", error.reason());
        }
    }

    fn fail(&mut self, error: Error) {
        self.failure.get_or_insert(error);
        self.feed(Input::Shutdown);
    }

    fn log_socket(&self, state: &SocketState) {
        let me = mention_of(&self.parts.endpoints.me);
        match state {
            SocketState::HeldElsewhere => tracing::warn!(
                "Another runtime holds the socket of {me}, so no turn starts here until it lets go"
            ),
            SocketState::Contested => {
                tracing::warn!(
                    "{me} is polling, since Band may still be holding its last connection"
                );
            }
            SocketState::Unavailable(cause) => {
                tracing::warn!("{me} is polling, since Band's socket is not open. {cause}");
            }
            _ => tracing::info!("{me} is listening"),
        }
    }
}
