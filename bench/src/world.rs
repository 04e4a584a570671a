//! The Band platform that the servers under load talk to.

use std::ffi::OsStr;

use anyhow::Result;
use band_mcp_sandbox::{Account, Room, Sandbox};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::process::isolated;

/// The command's flags for HTTP on a free port.
pub(crate) const ON_HTTP: [&str; 5] = ["--transport", "http", "--port", "0", "--no-auth"];

/// A sandbox whose every room holds our agent, its owner and a colleague.
pub(crate) struct World {
    pub(crate) band: Sandbox,
    pub(crate) agent: Account,
    pub(crate) owner: Account,
    pub(crate) colleague: Account,
    pub(crate) rooms: Vec<Room>,
}

impl World {
    pub(crate) async fn with_rooms(count: usize) -> Result<Self> {
        let band = Sandbox::start().await?;
        let owner = band.user("dana");
        let (agent, colleague) = (band.agent("scout", &owner), band.agent("critic", &owner));
        let room = |n| band.room(&format!("Room {n}"), [&agent, &owner, &colleague]);
        let rooms = (0..count).map(room).collect();
        Ok(Self { band, agent, owner, colleague, rooms })
    }

    /// `program`, with the settings that point it here.
    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = isolated(program);
        command
            .env("BAND_BASE_URL", self.band.url())
            .env("BAND_AGENT_KEY", self.agent.key())
            .env("BAND_USER_KEY", self.owner.key());
        command
    }

    /// The rooms in turn, for ever.
    pub(crate) fn room(&self, turn: usize) -> &Room {
        &self.rooms[turn % self.rooms.len()]
    }

    /// The arguments of a message to the colleague.
    pub(crate) fn message(&self, room: &Room, content: &str) -> Value {
        json!({"chat_id": room.id(), "content": content, "mentions": [self.colleague.handle()]})
    }
}
