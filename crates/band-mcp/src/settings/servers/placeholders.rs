//! Filling `${NAME}`, and the spellings that clients have for it.

use super::shown;

/// The value of a variable, if a mounted server may have it.
pub(crate) type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

/// `OpenCode` writes the last two.
const OPENINGS: [&str; 3] = ["${", "{env:", "{file:"];

pub(super) struct Filled {
    pub(super) text: String,
    /// The first placeholder that stays as written, in a form that is safe to show.
    pub(super) unfilled: Option<String>,
}

/// Fills `${NAME}`, `${env:NAME}`, `{env:NAME}` and `${NAME:-default}`. A value is not searched again.
pub(super) fn fill(mut rest: &str, lookup: Lookup<'_>) -> Filled {
    let (mut text, mut unfilled) = (String::new(), None);
    while let Some(start) = next_opening(rest)
        && let Some(length) = rest[start..].find('}')
    {
        let placeholder = &rest[start..=start + length];
        let inner = &placeholder.trim_start_matches('$')[1..];
        let inner = &inner[..inner.len() - 1];
        let inner = inner.strip_prefix("env:").unwrap_or(inner);
        let (name, default) = inner.split_once(":-").map_or((inner, None), |(a, b)| (a, Some(b)));
        let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let value = is_name.then(|| lookup(name)).flatten().filter(|value| !value.is_empty());
        let value = value.as_deref().or(default.filter(|it| is_name && !it.contains("${")));
        if value.is_none() {
            unfilled.get_or_insert_with(|| shown(&format!("${{{name}}}")));
        }
        text.extend([&rest[..start], value.unwrap_or(placeholder)]);
        rest = &rest[start + length + 1..];
    }
    Filled { text: text + rest, unfilled }
}

fn next_opening(text: &str) -> Option<usize> {
    let mut candidates = text.match_indices(['$', '{']).map(|(at, _)| at);
    candidates.find(|&at| OPENINGS.iter().any(|opening| text[at..].starts_with(opening)))
}
