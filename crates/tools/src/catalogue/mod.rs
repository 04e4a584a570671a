//! Band's tools: a thin layer over the library, and the only one that knows what a model sends and reads.

#![expect(clippy::doc_markdown, reason = "the doc comments of inputs are read by models")]

mod advice;
mod agent;
mod arguments;
mod checking;
mod files;
mod filter;
mod findings;
mod health;
mod human;
mod instructions;
mod json;
mod notes;
mod paging;
mod rules;
mod tool;
mod waiting;

use band_mcp_client::{Room, Scope};
use band_mcp_engine::{Effect, Engine, EngineBuilder, Resolver, ToolInfo};

pub use self::{filter::Filter, instructions::instructions};
use self::{filter::Filters, tool::Tool};
use crate::group::Group;

/// A selection of Band's tools. It starts with the agent's core tools.
#[derive(Debug, Clone)]
#[must_use]
pub struct Catalogue {
    standalone: bool,
    scopes: Vec<Scope>,
    groups: Vec<Group>,
    filters: Filters,
}

impl Catalogue {
    /// For an adapter, which reports its agent's tool calls to the room itself.
    pub fn embedded() -> Self {
        Self {
            standalone: false,
            scopes: vec![Scope::Agent],
            groups: Vec::new(),
            filters: Filters::default(),
        }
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

    /// Whether to hide every tool that changes something.
    pub fn read_only(mut self, read_only: bool) -> Self {
        self.filters.read_only = read_only;
        self
    }

    /// Hides the tools whose names match none of `patterns`, unless there are none. A pattern takes `*`
    /// and `?`, and case does not matter.
    pub fn allow(mut self, patterns: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.filters.allow = filter::patterns(patterns);
        self
    }

    /// Hides the tools whose names match one of `patterns`, even if they are allowed.
    pub fn deny(mut self, patterns: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.filters.deny = filter::patterns(patterns);
        self
    }

    /// The settings that hide a tool with this effect, which goes by any of `names`.
    pub fn filters_against(&self, names: &[&str], effect: Effect) -> Vec<Filter> {
        self.filters.against(names, effect)
    }

    /// Begins an engine with the selected tools, and [`instructions`] if there are any. What hides those
    /// tools hides those of mounted servers too, and none that is added to the builder.
    pub fn engine(&self, name: &str, rooms: impl Resolver<State = Room>) -> EngineBuilder<Room> {
        let (tools, filters) = (self.tools(), self.filters.clone());
        let keeps = move |tool: &ToolInfo| {
            let names: Vec<_> = tool.names().collect();
            tool.server.is_none() || filters.against(&names, tool.effect).is_empty()
        };
        let builder = Engine::builder(name, rooms).filter(keeps);
        if tools.is_empty() { builder } else { builder.tools(tools).instructions(instructions) }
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
        tools.retain(|tool| self.filters.against(&[tool.name()], tool.effect()).is_empty());
        tools
    }

    fn core(&self, scope: Scope) -> Vec<Tool> {
        let topics = if scope == Scope::Agent {
            let events = vec![agent::event::tool(self.standalone)];
            [agent::chat::tools(), events, agent::participants::tools()]
        } else {
            [human::account::tools(), human::chats::tools(), human::participants::tools()]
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
        _ => Vec::new(),
    }
}
