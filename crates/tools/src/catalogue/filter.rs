//! Hiding tools by their effect or their name.

use band_mcp_engine::Effect;
use wildmatch::WildMatch;

/// A setting of a [`Catalogue`](crate::Catalogue) that can hide a tool.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Filter {
    /// Only tools that read are offered.
    ReadOnly,
    /// It is not among the allowed ones.
    Allow,
    /// It is among the denied ones.
    Deny,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Filters {
    pub(super) read_only: bool,
    pub(super) allow: Vec<WildMatch>,
    pub(super) deny: Vec<WildMatch>,
}

impl Filters {
    /// Those that hide a tool which goes by any of `names`.
    pub(super) fn against(&self, names: &[&str], effect: Effect) -> Vec<Filter> {
        let matches = |patterns: &[WildMatch]| {
            patterns.iter().any(|pattern| names.iter().any(|name| pattern.matches(name)))
        };
        let verdicts = [
            (Filter::ReadOnly, self.read_only && effect != Effect::Reads),
            (Filter::Allow, !self.allow.is_empty() && !matches(&self.allow)),
            (Filter::Deny, matches(&self.deny)),
        ];
        verdicts.into_iter().filter_map(|(filter, hides)| hides.then_some(filter)).collect()
    }
}

pub(super) fn patterns(texts: impl IntoIterator<Item: AsRef<str>>) -> Vec<WildMatch> {
    texts.into_iter().map(|text| WildMatch::new_case_insensitive(text.as_ref().trim())).collect()
}
