//! Setting up a host.

use std::{env, path::PathBuf, sync::Arc, time::Duration};

use band_mcp_local_server::{
    LocalServer,
    engine::{Engine, RoomId},
    tools::{Band, Caller, Participant, Scope, Senders},
};
use band_mcp_sanitize::{Secret, credentials_in};
use futures::{
    FutureExt,
    future::{BoxFuture, join_all},
};
use tokio::time::sleep;
use tracing::Span;

use crate::{
    agent::{Agent, DynAgent},
    driver::{Parts, drive, now},
    endpoints::Endpoints,
    error::Error,
    files::Depot,
    machine::{Limits, Machine, Rules},
    process::end_leftovers,
    role::{Role, Teammate},
    state::{SavedRoom, Store},
    usage::Dollars,
    workspace::Workspace,
};

const PAUSE_WHILE_UNREACHABLE: Duration = Duration::from_secs(5);
/// Keeps the sums of times from overflowing.
const LONGEST_TURN: Duration = Duration::from_hours(365 * 24);

/// Runs an [`Agent`] for each message that mentions it.
#[derive(Debug, Clone)]
#[must_use = "a host does nothing until it is run"]
pub struct Host {
    band: Band,
    engine: Engine,
    senders: Senders,
    limits: Limits,
    role: Role,
    workspace: Workspace,
    state_dir: Option<PathBuf>,
}

impl Host {
    /// A host for the agent whose key `band` has. Its turns get the tools of `engine`.
    ///
    /// If the engine is pinned, the host serves that room alone.
    pub fn new(band: &Band, engine: &Engine) -> Self {
        let turn_timeout = Duration::from_mins(30);
        Self {
            band: band.clone(),
            engine: engine.clone(),
            senders: Senders::new(["owner"]),
            limits: Limits {
                max_turns: 1,
                max_agent_turns: 20,
                turn_timeout,
                attempts: 1,
                budget: None,
            },
            role: Role::default(),
            workspace: Workspace::default(),
            state_dir: None,
        }
    }

    /// Who may start a turn: by default the owner and the owner's agents. Others' messages stay unmarked.
    pub fn senders(self, senders: Senders) -> Self {
        Self { senders, ..self }
    }

    /// How many turns may run at once over all rooms. By default it is one, since rooms share a folder.
    pub fn max_turns(mut self, turns: usize) -> Self {
        self.limits.max_turns = turns.max(1);
        self
    }

    /// After this many turns in a row that agents started in one room, their messages wait until a person
    /// mentions the agent there: 20 by default, and 0 for no limit.
    pub fn max_agent_turns(mut self, turns: usize) -> Self {
        self.limits.max_agent_turns = turns;
        self
    }

    /// After how much work a turn has failed: 30 minutes by default. Waiting for others does not count.
    pub fn turn_timeout(mut self, timeout: Duration) -> Self {
        self.limits.turn_timeout = timeout.min(LONGEST_TURN);
        self
    }

    /// How often the agent may [fail](crate::Setback::failed) on a message before that is given up: by default once.
    pub fn attempts(mut self, attempts: usize) -> Self {
        self.limits.attempts = attempts.max(1);
        self
    }

    /// Gives the agent its role, from a file of text. It is read again for each session, or for each turn of an
    /// agent that keeps none.
    pub fn instructions(mut self, file: impl Into<PathBuf>) -> Self {
        self.role.file = Some(file.into());
        self
    }

    /// Has each prompt name these agents, and say what they do.
    pub fn teammates(mut self, teammates: impl IntoIterator<Item = Teammate>) -> Self {
        self.role.teammates = teammates.into_iter().collect();
        self
    }

    /// Chooses where its turns work.
    pub fn workspace(self, workspace: Workspace) -> Self {
        Self { workspace, ..self }
    }

    /// Pauses the agent for the rest of the day, by UTC, once it has reported a cost of this many dollars.
    pub fn budget(mut self, dollars: f64) -> Self {
        self.limits.budget = Some(Dollars::new(dollars));
        self
    }

    /// Keeps a little state in `folder`, so that a restart loses no session and no finished answer, and ends
    /// any program that a crash has left running. Without it, Band's marks are all that the next host knows.
    pub fn state_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { state_dir: Some(folder.into()), ..self }
    }

    /// Answers mentions until `stop` completes, and then gives the running turns ten seconds.
    /// It holds the agent's socket, and waits while another runtime does.
    ///
    /// While it runs, the credentials among the process's variables are kept out of all that is sent to Band.
    /// Dropping the future ends the turns at once, like a crash.
    ///
    /// # Errors
    /// If `band` has the human scope or no agent, no port is free, Band refuses the key, or an ACP agent
    /// does not offer what it was to be given.
    pub async fn run(
        self,
        agent: impl Agent,
        stop: impl Future<Output = ()> + Send,
    ) -> Result<(), Error> {
        self.run_erased(Arc::new(agent), stop.boxed()).await
    }

    async fn run_erased(
        self,
        agent: Arc<dyn DynAgent>,
        stop: BoxFuture<'_, ()>,
    ) -> Result<(), Error> {
        let _credentials = inherited_credentials();
        let mut stop = stop.fuse();
        let parts = tokio::select! {
            parts = self.set_up(Arc::clone(&agent)) => parts?,
            () = &mut stop => return Ok(()),
        };
        let endpoints = Arc::clone(&parts.endpoints);
        let outcome = drive(parts, stop).await;
        agent.shutdown().await;
        endpoints.shutdown().await;
        outcome
    }

    async fn set_up(self, agent: Arc<dyn DynAgent>) -> Result<Parts, Error> {
        let Self { band, engine, senders, limits, role, workspace, state_dir } = self;
        if band.no_room().acting_as(Scope::Human).is_ok() {
            return Err(Error::HumanScope);
        }
        let room = engine.pin().map_or_else(|| band.no_room(), |id| band.room(id));
        let caller = room.acting_as(Scope::Agent)?;
        let me = identify(&caller).await?;
        // The lock comes before the socket, or two hosts could each hold one and wait for the other.
        let store = match &state_dir {
            Some(folder) => Store::open(folder, &caller.base_url().to_string(), &me.id).await,
            None => Store::default(),
        };
        let saved = restore(&store, engine.pin()).await;
        let rules = Rules {
            me: me.clone(),
            owner_id: caller.profile().owner_id().await?,
            senders: senders.clone(),
            limits,
            needs_history: agent.needs_history(),
            keeps_sessions: agent.keeps_sessions(),
            merges_messages: agent.merges_messages(),
            workspace: workspace.clone(),
            span: Span::current(),
        };
        let machine = Machine::new(rules, saved, now());
        let server = LocalServer::start(&engine).await?;
        let depot = Depot::new(store.folder(), &me.id);
        let endpoints = Endpoints::new(server, engine, me, senders.clone(), role, depot, workspace);
        Ok(Parts { machine, store, agent, endpoints, caller, senders, span: Span::current() })
    }
}

/// A program inherits them, and may well print them.
fn inherited_credentials() -> Vec<Secret> {
    let mut credentials = Vec::new();
    for (name, value) in env::vars_os() {
        credentials.extend(credentials_in(&name.to_string_lossy(), &value.to_string_lossy()));
    }
    credentials
}

/// The state of the rooms that this host serves, once no program of an earlier host runs any more.
async fn restore(store: &Store, pin: Option<&RoomId>) -> Vec<(RoomId, SavedRoom)> {
    let mut saved = store.load();
    join_all(saved.iter().filter_map(|(_, room)| room.process.as_ref()).map(end_leftovers)).await;
    saved.retain(|(id, _)| pin.is_none_or(|pin| pin == id));
    saved
}

/// Retries through an outage, since a host is often started before the network is up.
async fn identify(caller: &Caller) -> Result<Participant, Error> {
    loop {
        match caller.identity().await {
            Err(error) if error.is_transient() => {
                tracing::warn!("{}. Still trying.", error.reason());
                sleep(PAUSE_WHILE_UNREACHABLE).await;
            }
            identity => return Ok(identity?),
        }
    }
}
