//! Whom Band is used as.

/// Whom a caller acts as. Each scope has a key of its own.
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
