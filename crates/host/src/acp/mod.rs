//! A coding agent that speaks the Agent Client Protocol.
//!
//! # The life of a session
//!
//! A room's first turn starts a process, and [opens](opening) a session in it: the saved one if the agent can
//! resume that, or else a new one. Each turn is one prompt. Between turns the session is [parked](idle), and
//! still listened to, until the next turn takes it or its process has been idle for long enough to end.

mod connection;
mod content;
mod corrections;
mod description;
mod events;
mod failures;
mod idle;
mod modes;
mod opening;
mod options;
mod permission;
mod prompting;
mod session;
mod settings;
mod tool_calls;
mod transcript;

use std::{
    sync::{Arc, Once},
    time::Duration,
};

pub use self::settings::Approve;
use self::{idle::Parking, session::Session, settings::Settings};
use crate::{
    agent::{Agent, AgentError},
    program::Program,
    turn::Turn,
};

/// An [`Agent`] that keeps a session of an ACP agent for each room, and answers with its final text.
///
/// Each session has a process of its own, so that no room's token, crash or timeout reaches another.
#[derive(derive_more::Debug)]
#[debug("Acp {{ program: {:?}, .. }}", settings.program)]
#[must_use]
pub struct Acp {
    settings: Settings,
    parking: Parking,
}

impl Acp {
    /// Speaks to `program` on its stdin and stdout.
    pub fn new(program: Program) -> Self {
        let settings = Settings {
            program,
            approve: Approve::default(),
            narrate: false,
            choices: Vec::new(),
            idle_timeout: Some(Duration::from_mins(10)),
            takes_directories: Arc::default(),
            mode_warning: Arc::new(Once::new()),
        };
        Self { settings, parking: Parking::default() }
    }

    /// Chooses who answers its requests for permission. Unless that is [`Approve::All`], each session is put
    /// into the mode in which the agent asks.
    pub fn approve(mut self, approve: Approve) -> Self {
        self.settings.approve = approve;
        self
    }

    /// Shows its own tool calls in the room, as events.
    pub fn narrate(mut self, narrate: bool) -> Self {
        self.settings.narrate = narrate;
        self
    }

    /// Sets one of the agent's own options in each session. `name` is its id or its category, such as
    /// `model` or `mode`. One that the agent does not offer ends the host with [`Error::NoSuchOption`](crate::Error).
    pub fn set(mut self, name: &str, value: &str) -> Self {
        self.settings.choices.push((name.trim().into(), value.trim().into()));
        self
    }

    /// Ends the process of a session that has been silent for this long, if the agent can resume it: after ten
    /// minutes by default, and with `None` never.
    pub fn idle_timeout(mut self, timeout: Option<Duration>) -> Self {
        self.settings.idle_timeout = timeout;
        self
    }
}

impl Agent for Acp {
    async fn answer(&self, turn: Turn) -> Result<String, AgentError> {
        let mut parked = self.parking.take(&turn.mention().room).await;
        if let Some(mut unwanted) = parked.take_if(|_| turn.brief.session.saved.is_none()) {
            unwanted.end().await;
        }
        let mut session = match parked {
            Some(session) => session,
            None => Box::pin(Session::start(&self.settings, &turn)).await?,
        };
        let answer = Box::pin(session.prompt(&turn)).await;
        if session.is_usable() {
            self.parking.park(&turn, session);
        } else {
            session.end().await;
        }
        Ok(answer?)
    }

    fn keeps_sessions(&self) -> bool {
        true
    }

    fn merges_messages(&self) -> bool {
        true
    }

    async fn shutdown(&self) {
        self.parking.end_all().await;
    }
}
