//! The tools of an engine at one moment, with their types erased.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
};

use serde_json::Value;

use crate::{
    Effect, JsonObject, Tool,
    room::{self, RoomPolicy},
    schema::Schema,
    text::clip,
};

/// Clients put a prefix of their own before a name, and allow 60 characters in all.
pub(crate) const MAX_NAME_LENGTH: usize = 52;
pub(crate) const MAX_DESCRIPTION_LENGTH: usize = 1024;

/// A tool as a client sees it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ToolInfo {
    /// The name to call it by.
    pub name: Arc<str>,
    /// Its name for people.
    pub title: Option<String>,
    /// When to use it, and what comes back.
    pub description: String,
    /// What running it does.
    pub effect: Effect,
    /// Whether a second call with the same arguments changes nothing more.
    pub idempotent: bool,
    /// Its arguments, as a JSON Schema: a flat one, unless the tool has an
    /// [exact schema](Tool::from_exact_schema).
    pub input_schema: Arc<JsonObject>,
    /// The mounted server that it comes from.
    pub server: Option<Arc<str>>,
    /// Further fields, in the JSON form that MCP gives them: `annotations`, `icons`, `outputSchema`
    /// and `_meta`.
    pub extra: JsonObject,
    names: Vec<Arc<str>>,
}

impl ToolInfo {
    /// Every name that it answers to. A mounted tool that is listed with a `_` before a leading digit
    /// or `-` also answers without it.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(|name| &**name)
    }

    /// Whether `keep` keeps it. Where its two names get different answers, the filter singles out one
    /// of them, and a third spelling shows whether it does so to allow or to deny.
    pub(crate) fn passes(&self, keep: impl Fn(&Self) -> bool) -> bool {
        let keeps_as = |name: &str| keep(&Self { name: name.into(), ..self.clone() });
        let is_kept = keep(self);
        match self.names.get(1) {
            Some(alias) if keeps_as(alias) != is_kept => !keeps_as(&format!("_{}", self.name)),
            _ => is_kept,
        }
    }
}

/// A tool under its listed name. Built-in, custom and mounted tools differ only in `server`.
#[derive(Debug)]
pub(crate) struct Registration {
    pub(crate) name: Arc<str>,
    /// The name without the `_` that the listing puts before a leading digit or `-`.
    alias: Option<Arc<str>>,
    /// The mounted server that it comes from. Such a tool is never bound to a room.
    pub(crate) server: Option<Arc<str>>,
    pub(crate) tool: Arc<Tool>,
    /// Its listing without `chat_id` and with it, each made when first needed.
    infos: [OnceLock<Arc<ToolInfo>>; 2],
}

impl Registration {
    pub(crate) fn own(name: Arc<str>, tool: Arc<Tool>) -> Arc<Self> {
        Arc::new(Self { name, alias: None, server: None, tool, infos: Default::default() })
    }

    pub(crate) fn mounted(
        name: Arc<str>,
        alias: Option<Arc<str>>,
        server: Arc<str>,
        tool: Arc<Tool>,
    ) -> Arc<Self> {
        Arc::new(Self { name, alias, server: Some(server), tool, infos: Default::default() })
    }

    fn names(&self) -> impl Iterator<Item = Arc<str>> {
        [&self.name].into_iter().chain(&self.alias).cloned()
    }

    pub(crate) fn info(&self, policy: &RoomPolicy) -> Arc<ToolInfo> {
        let spec = &self.tool.spec;
        let asks_for_room = self.server.is_none() && policy.asks(spec.needs_room);
        Arc::clone(self.infos[usize::from(asks_for_room)].get_or_init(|| {
            let mut schema = spec.schema.advertised();
            if asks_for_room {
                room::advertise(&mut schema);
            }
            if matches!(spec.schema, Schema::Flat(..)) {
                schema.sort_keys();
                schema.values_mut().for_each(Value::sort_all_objects);
            }
            Arc::new(ToolInfo {
                name: Arc::clone(&self.name),
                title: spec.title.clone(),
                description: spec.description.clone(),
                effect: spec.effect,
                idempotent: spec.idempotent,
                input_schema: Arc::new(schema),
                server: self.server.clone(),
                extra: spec.extra.clone(),
                names: self.names().collect(),
            })
        }))
    }
}

#[derive(Debug, Default)]
pub(crate) struct Registry {
    pub(crate) listed: Vec<Arc<Registration>>,
    by_name: HashMap<Arc<str>, Arc<Registration>>,
}

impl Registry {
    pub(crate) fn new(listed: Vec<Arc<Registration>>) -> Self {
        let by_name = listed
            .iter()
            .flat_map(|tool| tool.names().map(|name| (name, Arc::clone(tool))))
            .collect();
        Self { listed, by_name }
    }

    pub(crate) fn find(&self, name: &str) -> Option<Arc<Registration>> {
        self.by_name.get(name).cloned()
    }

    /// The listed name that `name` may be a misspelling of.
    pub(crate) fn closest(&self, name: &str) -> Option<&str> {
        let name = clip(name, 2 * MAX_NAME_LENGTH);
        // A name is often given without its prefix, such as `band_`.
        let suffix = format!("_{name}");
        if let Some(tool) = self.listed.iter().find(|tool| tool.name.ends_with(&suffix)) {
            return Some(&tool.name);
        }
        let distances =
            self.listed.iter().map(|tool| (strsim::levenshtein(&name, &tool.name), tool));
        let (distance, tool) = distances.min_by_key(|(distance, _)| *distance)?;
        (distance <= 2).then_some(&*tool.name)
    }
}

pub(crate) fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}
