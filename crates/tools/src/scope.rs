//! Whom Band is used as, and the optional groups of what it offers.

/// Whom a tool or a caller acts as. Each scope has a key of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Scope {
    /// An agent.
    Agent,
    /// A person.
    Human,
}

impl Scope {
    /// Every scope.
    pub const ALL: &[Self] = &[Self::Agent, Self::Human];

    /// Its name in settings.
    pub fn name(self) -> &'static str {
        match self {
            Self::Agent => "agent",
            Self::Human => "human",
        }
    }
}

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
