//! Finding the person that a model means.

use band_mcp_engine::ToolError;
use serde::Deserialize;
use serde_json::Value;

use crate::Outcome;

/// A user or an agent. Band may leave out all but the id.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub(crate) struct Person {
    pub(crate) id: String,
    pub(crate) handle: Option<String>,
    pub(crate) name: Option<String>,
    pub(crate) role: Option<String>,
}

impl Person {
    /// Those of `records` that have an id.
    pub(crate) fn all(records: &[Value]) -> Vec<Self> {
        records.iter().filter_map(|record| Self::deserialize(record).ok()).collect()
    }

    pub(crate) fn bare_handle(&self) -> Option<&str> {
        self.handle
            .as_deref()
            .map(|handle| handle.trim_start_matches('@'))
            .filter(|h| !h.is_empty())
    }

    /// What tells this person from every other.
    pub(crate) fn label(&self) -> String {
        match (self.bare_handle(), &self.name) {
            (Some(handle), _) => format!("@{handle}"),
            (None, Some(name)) => format!("{} ({name})", self.id),
            (None, None) => self.id.clone(),
        }
    }

    fn known_by(&self, clue: Clue) -> Option<&str> {
        match clue {
            Clue::Id => Some(&self.id),
            Clue::Handle => self.bare_handle(),
            Clue::Name => self.name.as_deref(),
            Clue::Slug => Some(self.bare_handle()?.split_once('/')?.1),
        }
    }
}

/// What a person was recognised by, in the order in which these are tried.
#[derive(Debug, Clone, Copy)]
enum Clue {
    Id,
    Handle,
    Name,
    Slug,
}

/// People, ready to be looked up.
pub(crate) struct Directory<'a>(pub(crate) &'a [Person]);

impl<'a> Directory<'a> {
    /// By id or handle, which nobody else can have, whoever has joined since.
    pub(crate) fn certain(&self, wanted: &str) -> Option<&'a Person> {
        self.search(wanted, &[Clue::Id, Clue::Handle]).first().copied()
    }

    /// By any clue. Only as good as the list is fresh.
    pub(crate) fn find(&self, wanted: &str) -> Outcome<Option<&'a Person>> {
        match self.search(wanted, &[Clue::Id, Clue::Handle, Clue::Name, Clue::Slug])[..] {
            [] => Ok(None),
            [person] => Ok(Some(person)),
            ref several => Err(ToolError::new(format!(
                "{} could mean any of {}. Give the handle of the one you mean.",
                quoted(wanted),
                labels(several.iter().copied())
            ))),
        }
    }

    fn search(&self, wanted: &str, clues: &[Clue]) -> Vec<&'a Person> {
        let wanted = wanted.trim().trim_start_matches('@');
        // Band's own marker for a mention, which a model may have read in a message.
        let wanted =
            wanted.strip_prefix("[[").and_then(|id| id.strip_suffix("]]")).unwrap_or(wanted);
        let same = |known: &str| {
            let known = known.trim().trim_start_matches('@');
            !known.is_empty() && lowered(known).eq(lowered(wanted))
        };
        let by = |&clue| {
            self.0.iter().filter(|person| person.known_by(clue).is_some_and(same)).collect()
        };
        clues.iter().map(by).find(|found: &Vec<_>| !found.is_empty()).unwrap_or_default()
    }
}

fn lowered(text: &str) -> impl Iterator<Item = char> {
    text.chars().flat_map(char::to_lowercase)
}

/// As many as fit into an error.
pub(crate) fn labels<'a>(people: impl IntoIterator<Item = &'a Person>) -> String {
    const MAX_BYTES: usize = 560;
    let (mut list, mut left_out) = (String::new(), 0);
    for label in people.into_iter().map(Person::label) {
        if list.len() + label.len() > MAX_BYTES {
            left_out += 1;
        } else {
            list.extend([if list.is_empty() { "" } else { ", " }, &label]);
        }
    }
    match left_out {
        0 if list.is_empty() => "nobody".into(),
        0 => list,
        more => format!("{list} and {more} more"),
    }
}

/// The start of what a model sent, in quotes.
pub(crate) fn quoted(text: &str) -> String {
    let start: String = text.trim().chars().take(60).collect();
    format!("\"{start}{}\"", if start.len() < text.trim().len() { "…" } else { "" })
}
