//! Band's tools: a thin layer over the library, and the only one that knows what a model sends and reads.

#![expect(clippy::doc_markdown, reason = "the doc comments of inputs are read by models")]

mod agent;
mod arguments;
mod files;
mod health;
mod human;
mod inbox;
mod instructions;
mod paging;
mod tool;
mod waiting;

pub use self::instructions::instructions;
use self::tool::Tool;
use crate::{
    band::Room,
    scope::{Group, Scope},
};

/// A selection of Band's tools. It starts with the agent's core tools.
#[derive(Debug, Clone)]
#[must_use]
pub struct Catalogue {
    standalone: bool,
    scopes: Vec<Scope>,
    groups: Vec<Group>,
}

impl Catalogue {
    /// For an adapter, which reports its agent's tool calls to the room itself.
    pub fn embedded() -> Self {
        Self { standalone: false, scopes: vec![Scope::Agent], groups: Vec::new() }
    }

    /// For a server without an adapter: adds `health_check`, and lets `band_send_event` report tool calls.
    pub fn standalone() -> Self {
        Self { standalone: true, ..Self::embedded() }
    }

    /// Acts as these scopes instead.
    pub fn scopes(self, scopes: impl IntoIterator<Item = Scope>) -> Self {
        Self { scopes: scopes.into_iter().collect(), ..self }
    }

    /// Offers these groups beside the core tools.
    pub fn groups(self, groups: impl IntoIterator<Item = Group>) -> Self {
        Self { groups: groups.into_iter().collect(), ..self }
    }

    /// The selected tools, always in the same order.
    pub fn tools(&self) -> Vec<band_mcp_engine::Tool<Room>> {
        let mut tools = Vec::new();
        for &scope in Scope::ALL.iter().filter(|scope| self.scopes.contains(scope)) {
            tools.extend(self.core(scope));
            for &group in Group::ALL.iter().filter(|group| self.groups.contains(group)) {
                tools.extend(optional(scope, group));
            }
        }
        tools.extend(self.standalone.then(health::tool));
        tools
    }

    fn core(&self, scope: Scope) -> Vec<Tool> {
        let topics = match scope {
            Scope::Agent => {
                vec![
                    agent::chat::tools(),
                    vec![agent::event::tool(self.standalone)],
                    agent::participants::tools(),
                ]
            }
            Scope::Human => {
                vec![human::account::tools(), human::chats::tools(), human::participants::tools()]
            }
        };
        topics.into_iter().flatten().collect()
    }
}

fn optional(scope: Scope, group: Group) -> Vec<Tool> {
    match (scope, group) {
        (Scope::Agent, Group::Contacts) => agent::contacts::tools(),
        (Scope::Agent, Group::Memory) => agent::memories::tools(),
        (Scope::Agent, Group::Tasks) => agent::tasks::tools(),
        (Scope::Agent, Group::Inbox) => [
            agent::inbox::tools(),
            agent::marks::tools(),
            agent::history::tools(),
            agent::search::tools(),
        ]
        .into_iter()
        .flatten()
        .collect(),
        (Scope::Agent, Group::Files) => files::tools(),
        (Scope::Human, Group::Contacts) => human::contacts::tools(),
        (Scope::Human, Group::Memory) => human::memories::tools(),
        (Scope::Human, Group::Inbox) => human::inbox::tools(),
        (Scope::Human, Group::Tasks | Group::Files) => Vec::new(),
    }
}
