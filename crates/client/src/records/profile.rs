//! Whom a key belongs to, and what its plan includes.

use band_mcp_engine::JsonObject;
use serde::Deserialize;

use super::{Lenient, participant::Participant};

/// Whom a key belongs to.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct Identity {
    /// The agent or the person.
    #[serde(flatten)]
    pub me: Participant,
    /// The id of the person who owns the agent.
    #[serde(default, with = "Lenient", rename = "owner_uuid")]
    pub owner_id: Option<String>,
    #[serde(default, with = "Lenient")]
    feature_flags: Option<JsonObject>,
}

impl Identity {
    /// An agent's handle is `owner/agent`, and a person is their own owner.
    pub fn owner_handle(&self) -> Option<&str> {
        self.me.bare_handle()?.split('/').next()
    }

    /// `None` if Band has given no flags at all.
    pub(crate) fn has_flag(&self, flag: &str) -> Option<bool> {
        let flags = self.feature_flags.as_ref()?;
        Some(flags.get(flag).is_some_and(|value| value == true))
    }
}

/// A part of Band that a plan may lack.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Feature {
    /// A room's tasks and board.
    Tasks,
    /// Sharing files.
    Files,
    /// Memories.
    Memory,
}

impl Feature {
    /// The routes of a feature with a flag answer 404 where it is off. Those of any other answer 403.
    pub(crate) fn flag(self) -> Option<&'static str> {
        match self {
            Self::Tasks => Some("ff_room_tasks"),
            Self::Files => Some("ff_file_transfer"),
            Self::Memory => None,
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Tasks => "room tasks",
            Self::Files => "file transfer",
            Self::Memory => "memories",
        }
    }
}
