//! Which tools an engine lists, and under which names.

use std::{collections::HashSet, sync::Arc, time::Duration};

use tokio::time::Instant;

use crate::{
    Tool, ToolInfo,
    registry::{MAX_NAME_LENGTH, Registration, Registry, is_name_character},
    room::RoomPolicy,
};

pub(crate) type Filter = Box<dyn Fn(&ToolInfo) -> bool + Send + Sync>;

/// Whether a mounted server answers.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct MountStatus {
    /// The name that it was mounted under.
    pub name: String,
    /// Whether it has listed its tools, and not failed since.
    pub up: bool,
    /// Its part of the engine's [instructions](crate::Engine::instructions).
    pub instructions: Option<String>,
}

/// This is long enough for `npx` to start a server, and short enough for a client's first listing.
const FIRST_LISTING_WAIT: Duration = Duration::from_secs(10);
/// How much of a name is kept when a hash has to be appended to it.
const MAX_STEM_LENGTH: usize = MAX_NAME_LENGTH - "_00000000".len();

/// An engine's own tools and its mounted servers, with the registry that they make together.
pub(crate) struct Listing {
    own: Vec<Arc<Registration>>,
    servers: Vec<Server>,
    pub(crate) registry: Registry,
    /// Counts the changes that a client could see.
    pub(crate) revision: u64,
}

struct Server {
    name: Arc<str>,
    health: Health,
    instructions: Option<String>,
    tools: Vec<Arc<Tool>>,
}

impl Server {
    fn could_have(&self, tool: &str) -> bool {
        let mut prefix = valid_name(&format!("{}__", self.name));
        prefix.truncate(MAX_STEM_LENGTH);
        valid_name(tool).starts_with(&prefix)
    }
}

enum Health {
    AwaitedUntil(Instant),
    Up,
    Down,
}

impl Listing {
    pub(crate) fn new(own: Vec<Arc<Registration>>) -> Self {
        Self { registry: Registry::new(own.clone()), own, servers: Vec::new(), revision: 0 }
    }

    pub(crate) fn statuses(&self) -> Vec<MountStatus> {
        let status = |server: &Server| MountStatus {
            name: server.name.to_string(),
            up: matches!(server.health, Health::Up),
            instructions: self.instructions_of(server),
        };
        self.servers.iter().map(status).collect()
    }

    /// What `server` says about its tools, under a heading, if any of them is listed.
    fn instructions_of(&self, server: &Server) -> Option<String> {
        let Server { name, instructions, .. } = server;
        let text = instructions.as_ref()?;
        let prefix = valid_name(&format!("{name}__"));
        (self.registry.listed.iter().any(|tool| tool.server.as_ref() == Some(name)))
            .then(|| format!("About the tools whose names start with `{prefix}`:\n{text}"))
    }

    pub(crate) fn set_instructions(&mut self, name: &str, text: &str) {
        if let Some(server) = self.server(name) {
            server.instructions = Some(text.to_owned()).filter(|text| !text.trim().is_empty());
        }
    }

    /// How long a first listing is still awaited: of any server, or of one that could have `tool`.
    pub(crate) fn awaited_until(&self, tool: Option<&str>) -> Option<Instant> {
        let servers = self.servers.iter().filter(|it| tool.is_none_or(|tool| it.could_have(tool)));
        let awaited = servers.filter_map(|server| match server.health {
            Health::AwaitedUntil(until) => Some(until),
            Health::Up | Health::Down => None,
        });
        awaited.max().filter(|until| *until > Instant::now())
    }

    /// The server that is not up, if `tool` would be one of its tools.
    pub(crate) fn absent_server_of(&self, tool: &str) -> Option<&str> {
        let mut absent = self.servers.iter().filter(|server| !matches!(server.health, Health::Up));
        absent.find(|server| server.could_have(tool)).map(|server| &*server.name)
    }

    /// Adds a server, unless its name is taken. Returns whether it did.
    pub(crate) fn add(&mut self, name: &Arc<str>) -> bool {
        let free = self.server(name).is_none();
        if free {
            let health = Health::AwaitedUntil(Instant::now() + FIRST_LISTING_WAIT);
            self.servers.push(Server {
                name: Arc::clone(name),
                health,
                instructions: None,
                tools: Vec::new(),
            });
        }
        free
    }

    pub(crate) fn set_up(&mut self, name: &str, tools: Vec<Tool>, keep: &Filter) {
        if let Some(server) = self.server(name) {
            (server.health, server.tools) = (Health::Up, tools.into_iter().map(Arc::new).collect());
        }
        self.relist(keep);
    }

    pub(crate) fn set_down(&mut self, name: &str) {
        if let Some(server) = self.server(name) {
            server.health = Health::Down;
        }
    }

    pub(crate) fn remove(&mut self, name: &str, keep: &Filter) {
        self.servers.retain(|server| &*server.name != name);
        self.relist(keep);
    }

    fn server(&mut self, name: &str) -> Option<&mut Server> {
        self.servers.iter_mut().find(|server| &*server.name == name)
    }

    fn relist(&mut self, keep: &Filter) {
        let mut mounted: Vec<_> = (self.servers.iter())
            .flat_map(|server| server.tools.iter().map(move |tool| (server, tool)))
            .map(|(server, tool)| (format!("{}__{}", server.name, tool.name()), server, tool))
            .collect();
        // Valid names are assigned first, and sorting keeps names independent of a server's order.
        mounted.sort_by_cached_key(|(full, server, _)| {
            (valid_name(full) != *full, full.clone(), Arc::clone(&server.name))
        });
        mounted.dedup_by(|a, b| a.0 == b.0 && a.1.name == b.1.name);

        let mut taken: HashSet<_> = self.own.iter().map(|tool| Arc::clone(&tool.name)).collect();
        let mut listed = self.own.clone();
        for (full, server, tool) in mounted {
            let mut claim = |stem| {
                let name = free_name(stem, &full, &taken);
                taken.insert(Arc::clone(&name));
                name
            };
            let name = claim(valid_name(&full));
            let alias = needs_prefix(&full).then(|| claim(valid_characters(&full)));
            let tool =
                Registration::mounted(name, alias, Arc::clone(&server.name), Arc::clone(tool));
            if keep(&tool.info(&RoomPolicy::WhereNeeded)) {
                listed.push(tool);
            }
        }
        let before = &self.registry.listed;
        if before.len() != listed.len()
            || before.iter().zip(&listed).any(|(a, b)| !are_listed_alike(a, b))
        {
            self.revision += 1;
        }
        self.registry = Registry::new(listed);
    }
}

fn are_listed_alike(a: &Registration, b: &Registration) -> bool {
    a.info(&RoomPolicy::WhereNeeded) == b.info(&RoomPolicy::WhereNeeded)
}

/// Gemini wants a letter or `_` first.
fn needs_prefix(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_digit() || first == '-')
}

fn valid_characters(name: &str) -> String {
    name.replace(|character| !is_name_character(character), "_")
}

/// `name` as every provider takes it.
fn valid_name(name: &str) -> String {
    let prefix = if needs_prefix(name) { "_" } else { "" };
    format!("{prefix}{}", valid_characters(name))
}

/// `stem`, unless it is too long or taken. Then it is cut, and a hash of `full` is appended.
fn free_name(mut stem: String, full: &str, taken: &HashSet<Arc<str>>) -> Arc<str> {
    if stem.len() <= MAX_NAME_LENGTH && !taken.contains(stem.as_str()) {
        return stem.into();
    }
    stem.truncate(MAX_STEM_LENGTH);
    // FNV-1a: users write these names into `--allow`, so the hash must never change.
    let mut hash =
        full.bytes().fold(0x811c_9dc5_u32, |h, b| (h ^ u32::from(b)).wrapping_mul(0x0100_0193));
    loop {
        let name = format!("{stem}_{hash:08x}");
        if !taken.contains(name.as_str()) {
            return name.into();
        }
        hash = hash.wrapping_add(1);
    }
}
