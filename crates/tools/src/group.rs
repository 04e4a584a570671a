//! The optional groups of tools.

use band_mcp_client::{Feature, Scope};

/// Tools that are offered only when asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Group {
    /// Contacts and contact requests.
    Contacts,
    /// Memories.
    Memory,
    /// A room's tasks and board.
    Tasks,
    /// Reading messages, and waiting for answers.
    Inbox,
    /// Sharing and reading files.
    Files,
}

impl Group {
    /// Every group.
    pub const ALL: &[Self] = &[Self::Contacts, Self::Memory, Self::Tasks, Self::Inbox, Self::Files];

    /// The part of Band that its tools need in `scope`, if a plan may lack that.
    pub fn feature(self, scope: Scope) -> Option<Feature> {
        match (scope, self) {
            (_, Self::Memory) => Some(Feature::Memory),
            (Scope::Agent, Self::Tasks) => Some(Feature::Tasks),
            (Scope::Agent, Self::Files) => Some(Feature::Files),
            _ => None,
        }
    }

    /// Its name in settings.
    pub fn name(self) -> &'static str {
        match self {
            Self::Contacts => "contacts",
            Self::Memory => "memory",
            Self::Tasks => "tasks",
            Self::Inbox => "inbox",
            Self::Files => "files",
        }
    }
}
