//! Which tools are on offer.

use band_mcp_engine::{Effect, ToolInfo};
use band_mcp_tools::{Catalogue, Group, Scope};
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
    pub(crate) allow: Vec<WildMatch>,
    pub(crate) deny: Vec<WildMatch>,
}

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
        Catalogue::standalone()
            .scopes(self.scopes.iter().copied())
            .groups(self.groups.iter().copied())
    }

    pub(crate) fn keeps(&self, tool: &ToolInfo) -> bool {
        let matches =
            |patterns: &[WildMatch]| patterns.iter().any(|pattern| pattern.matches(&tool.name));
        (tool.effect == Effect::Reads || !self.read_only)
            && (self.allow.is_empty() || matches(&self.allow))
            && !matches(&self.deny)
    }

    /// A typo in `--deny` would silently leave a tool on offer, so a pattern that matches nothing warns.
    fn patterns(&self, sources: &mut Sources, setting: &'static Setting) -> Vec<WildMatch> {
        let Some(given) = sources.get(setting) else { return Vec::new() };
        let tools = self.catalogue().tools();
        let names = || tools.iter().map(band_mcp_engine::Tool::name);
        let patterns = given.list().into_iter().map(|text| {
            let pattern = WildMatch::new_case_insensitive(&text);
            let may_be_mounted =
                text.contains("__") || (text.contains('*') && !text.starts_with("band_"));
            if !may_be_mounted && !names().any(|name| pattern.matches(name)) {
                let cause = format!(
                    "{given}: {} matches none of the tools of this --scope and --tools",
                    quoted(&text)
                );
                sources.warnings.push(with_suggestion(cause, closest(&text, names())));
            }
            pattern
        });
        patterns.collect()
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
