//! A user or an agent.

use serde::Deserialize;
use serde_json::Value;

use super::Lenient;

/// A user or an agent. Band may leave out all but the id.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Participant {
    /// Their id.
    pub id: String,
    /// `user` or `owner/agent`, as Band spells it.
    #[serde(default, with = "Lenient")]
    pub handle: Option<String>,
    /// The name that people see.
    #[serde(default, with = "Lenient")]
    pub name: Option<String>,
    /// Their role in the room: `owner`, `admin` or `member`.
    #[serde(default, with = "Lenient")]
    pub role: Option<String>,
    /// Whether they were connected when Band listed them.
    #[serde(default, with = "Lenient")]
    pub online: Option<bool>,
}

impl Participant {
    /// Those of a list's items that have an id.
    pub fn all(items: &[Value]) -> Vec<Self> {
        items.iter().filter_map(|item| Self::deserialize(item).ok()).collect()
    }

    /// The handle with an `@` or, for someone without one, the id and name.
    pub fn label(&self) -> String {
        match (self.bare_handle(), &self.name) {
            (Some(handle), _) => format!("@{handle}"),
            (None, Some(name)) => format!("{} ({name})", self.id),
            (None, None) => self.id.clone(),
        }
    }

    pub(crate) fn bare_handle(&self) -> Option<&str> {
        let handle = self.handle.as_deref()?.trim_start_matches('@');
        (!handle.is_empty()).then_some(handle)
    }
}
