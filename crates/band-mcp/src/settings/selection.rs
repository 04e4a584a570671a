//! Which tools are on offer.

use std::{collections::HashMap, sync::LazyLock};

use band_mcp_engine::{Effect, ToolInfo};
use band_mcp_tools::{Catalogue, Filter, Group, Scope};
use wildmatch::WildMatch;

use super::{
    sources::{Given, Sources},
    table::{ALLOW, DENY, READ_ONLY, SCOPE, Setting, TOOLS},
    text::{closest, quoted, split_list},
};

#[derive(Debug, Clone)]
pub(crate) struct Selection {
    pub(crate) scopes: Vec<Scope>,
    pub(crate) groups: Vec<Group>,
    pub(crate) read_only: bool,
    pub(crate) allow: Vec<String>,
    pub(crate) deny: Vec<String>,
}

/// Where the catalogue has a tool.
struct Place {
    scopes: Vec<Scope>,
    group: Option<Group>,
    effect: Effect,
}

/// By the tool's name.
static PLACES: LazyLock<HashMap<String, Place>> = LazyLock::new(|| {
    let mut places = HashMap::new();
    for group in [None].into_iter().chain(Group::ALL.iter().copied().map(Some)) {
        for &scope in Scope::ALL {
            for tool in Catalogue::standalone().scopes([scope]).groups(group).tools() {
                let place = Place { scopes: Vec::new(), group, effect: tool.effect() };
                places.entry(tool.name().to_owned()).or_insert(place).scopes.push(scope);
            }
        }
    }
    places
});

impl Selection {
    pub(super) fn read(sources: &mut Sources) -> Self {
        let mut scopes = Vec::new();
        if let Some(given) = sources.get_even_if_empty(SCOPE) {
            scopes = choose(sources, &given, Scope::ALL, Scope::name);
            if scopes.is_empty() {
                let hint = "it takes `agent`, `human` or `agent,human`";
                sources.refuse(format!("{given} names no scope"), hint);
            }
        }
        let groups = sources.get(TOOLS);
        let groups = groups.map(|given| choose(sources, &given, Group::ALL, Group::name));
        let mut selection = Self {
            scopes,
            groups: groups.unwrap_or_default(),
            read_only: sources.is_on(READ_ONLY),
            allow: Vec::new(),
            deny: Vec::new(),
        };
        selection.allow = selection.patterns(sources, ALLOW);
        selection.deny = selection.patterns(sources, DENY);
        selection
    }

    pub(crate) fn catalogue(&self) -> Catalogue {
        self.unfiltered().read_only(self.read_only).allow(&self.allow).deny(&self.deny)
    }

    fn unfiltered(&self) -> Catalogue {
        Catalogue::standalone()
            .scopes(self.scopes.iter().copied())
            .groups(self.groups.iter().copied())
    }

    /// Every tool there is.
    pub(crate) fn everything() -> Self {
        let (scopes, groups) = (Scope::ALL.into(), Group::ALL.into());
        Self { scopes, groups, read_only: false, allow: Vec::new(), deny: Vec::new() }
    }

    pub(crate) fn keeps(&self, tool: &ToolInfo) -> bool {
        let names: Vec<_> = tool.names().collect();
        self.catalogue().filters_against(&names, tool.effect).is_empty()
    }

    /// For each flag that hides such a tool, what would offer it.
    fn changes_to_filters(&self, names: &[&str], effect: Effect) -> Vec<String> {
        let filters = self.catalogue().filters_against(names, effect).into_iter();
        let changes = filters.map(|filter| match filter {
            Filter::ReadOnly => "drop --read-only",
            Filter::Allow => "add it to --allow",
            Filter::Deny => "take it out of --deny",
        });
        changes.map(str::to_owned).collect()
    }

    /// A sentence that names the flags which would put `tool` on offer, if it is not.
    pub(crate) fn why_hidden(&self, tool: &str) -> Option<String> {
        let (opening, changes): (_, Vec<_>) = if let Some(place) = PLACES.get(tool) {
            let is_selected = place.scopes.iter().any(|scope| self.scopes.contains(scope));
            let scope = place.scopes.first().filter(|_| !is_selected);
            let group = place.group.filter(|group| !self.groups.contains(group));
            let scope = scope.map(|scope| format!(" --scope {}", scope.name()));
            let flags: String = scope
                .into_iter()
                .chain(group.map(|it| format!(" --tools {}", it.name())))
                .collect();
            let add = (!flags.is_empty()).then(|| format!("add{flags}"));
            let filters = self.changes_to_filters(&[tool], place.effect);
            ("It is hidden", add.into_iter().chain(filters).collect())
        } else if tool.contains("__") {
            let bare = tool.strip_prefix('_').unwrap_or(tool);
            let changes = self.changes_to_filters(&[bare, &format!("_{bare}")], Effect::Writes);
            ("If a mounted server has it, it may be hidden", changes)
        } else {
            return None;
        };
        let changes = (!changes.is_empty()).then(|| changes.join(", and "))?;
        Some(format!("{opening}: to offer it, whoever starts this server must {changes}."))
    }

    /// A typo in `--deny` would silently leave a tool on offer, so a pattern that matches nothing warns.
    fn patterns(&self, sources: &mut Sources, setting: &'static Setting) -> Vec<String> {
        let Some(given) = sources.get(setting) else { return Vec::new() };
        let tools = self.unfiltered().tools();
        let names = || tools.iter().map(band_mcp_engine::Tool::name);
        let patterns = given.list();
        for text in &patterns {
            let pattern = WildMatch::new_case_insensitive(text);
            let may_be_mounted =
                text.contains("__") || (text.contains('*') && !text.starts_with("band_"));
            if !may_be_mounted && !names().any(|name| pattern.matches(name)) {
                let cause = format!(
                    "{given}: {} matches none of the tools of this --scope and --tools",
                    quoted(text)
                );
                sources.warnings.push(with_suggestion(cause, closest(text, names())));
            }
        }
        patterns
    }
}

/// Those of `all` that the list names. The word `all` names every one.
fn choose<T: Copy>(
    sources: &mut Sources,
    given: &Given,
    all: &[T],
    name: fn(T) -> &'static str,
) -> Vec<T> {
    let typed = split_list(&given.raw.to_lowercase());
    let known: Vec<_> = all.iter().copied().map(name).chain(["all"]).collect();
    for word in typed.iter().filter(|word| !known.contains(&word.as_str())) {
        let cause =
            format!("{given}: {} is ignored, as it is none of {}", quoted(word), known.join(", "));
        sources.warnings.push(with_suggestion(cause, closest(word, known.iter().copied())));
    }
    let chosen = |item: &T| typed.iter().any(|word| word == name(*item) || word == "all");
    all.iter().copied().filter(chosen).collect()
}

fn with_suggestion(cause: String, meant: Option<&str>) -> String {
    match meant {
        Some(meant) => format!("{cause}; did you mean {meant}?"),
        None => cause,
    }
}

#[cfg(test)]
mod tests {
    use band_mcp_engine::{Context, Reply, Tool};
    use band_mcp_tools::{Band, CachingResolver};

    use super::*;

    #[test]
    fn either_spelling_of_a_name_is_matched_and_a_denial_wins() {
        for (allow, deny) in [("1p__*", "_1p__rm"), ("_1p__*", "1p__rm"), ("1p__ls", "none")] {
            let (allow, deny) = (vec![allow.into()], vec![deny.into()]);
            let selection = Selection { allow, deny, ..Selection::everything() };
            let rooms = CachingResolver::new(Band::new([]));
            let engine = selection.catalogue().engine("band", rooms).build().unwrap();
            let mount = engine.mount("1p").unwrap();
            let run = |_, _: Context| async { Ok(Reply::text("")) };
            let tool = |name| Tool::from_schema(name, "A tool.", Effect::Reads, &true.into(), run);
            mount.up(vec![tool("ls"), tool("rm")]);

            let listed: Vec<_> = engine.tools().iter().map(|tool| tool.name.to_string()).collect();
            assert_eq!(listed, ["_1p__ls"]);
        }
    }
}
