//! Users and agents, and finding the one that a name means.

use serde::Deserialize;
use serde_json::Value;

use crate::error::{Error, ErrorKind, Result};

/// A user or an agent. Band may leave out all but the id.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Participant {
    /// Their id.
    pub id: String,
    /// `user` or `owner/agent`, as Band spells it.
    pub handle: Option<String>,
    /// The name that people see.
    pub name: Option<String>,
    /// Their role in the room: `owner`, `admin` or `member`.
    pub role: Option<String>,
}

impl Participant {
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

    /// The handle or, for someone without one, the id and name.
    pub(crate) fn label(&self) -> String {
        match (self.bare_handle(), &self.name) {
            (Some(handle), _) => format!("@{handle}"),
            (None, Some(name)) => format!("{} ({name})", self.id),
            (None, None) => self.id.clone(),
        }
    }

    fn field(&self, field: Field) -> Option<&str> {
        match field {
            Field::Id => Some(&self.id),
            Field::Handle => self.bare_handle(),
            Field::Name => self.name.as_deref(),
            Field::Slug => Some(self.bare_handle()?.split_once('/')?.1),
        }
    }
}

/// What a person can be looked up by, in the order in which these are tried.
#[derive(Debug, Clone, Copy)]
enum Field {
    Id,
    Handle,
    Name,
    Slug,
}

/// People, ready to be looked up.
pub(crate) struct Directory<'a>(pub(crate) &'a [Participant]);

impl<'a> Directory<'a> {
    /// Safe on a cached list, since nobody who has joined since can have the same id or handle.
    pub(crate) fn by_id_or_handle(&self, wanted: &str) -> Option<&'a Participant> {
        self.search(wanted, &[Field::Id, Field::Handle]).first().copied()
    }

    /// Also by name, which needs a fresh list: a newcomer may share it.
    pub(crate) fn find(&self, wanted: &str) -> Result<Option<&'a Participant>> {
        match self.search(wanted, &[Field::Id, Field::Handle, Field::Name, Field::Slug])[..] {
            [] => Ok(None),
            [person] => Ok(Some(person)),
            ref several => Err(Error::new(
                ErrorKind::Misaddressed,
                format!(
                    "{} could mean any of {}. Give the handle of the one you mean.",
                    quoted(wanted),
                    labels(several.iter().copied())
                ),
            )),
        }
    }

    fn search(&self, wanted: &str, fields: &[Field]) -> Vec<&'a Participant> {
        let wanted = wanted.trim().trim_start_matches('@');
        // Band's own marker for a mention, which a model may have read in a message.
        let wanted =
            wanted.strip_prefix("[[").and_then(|id| id.strip_suffix("]]")).unwrap_or(wanted);
        // Our own label for someone without a handle: their id, then their name in brackets.
        let labelled = wanted.split_once(" (").map(|(id, _)| id);
        let wanted = labelled.filter(|id| self.0.iter().any(|it| it.id == *id)).unwrap_or(wanted);
        let same = |known: &str| {
            let known = known.trim().trim_start_matches('@');
            !known.is_empty() && lowered(known).eq(lowered(wanted))
        };
        let by =
            |&field| self.0.iter().filter(|person| person.field(field).is_some_and(same)).collect();
        fields.iter().map(by).find(|found: &Vec<_>| !found.is_empty()).unwrap_or_default()
    }
}

fn lowered(text: &str) -> impl Iterator<Item = char> {
    text.chars().flat_map(char::to_lowercase)
}

/// The labels of as many `people` as fit into an error message.
pub(crate) fn labels<'a>(people: impl IntoIterator<Item = &'a Participant>) -> String {
    const MAX_BYTES: usize = 560;
    let (mut list, mut left_out) = (String::new(), 0);
    for label in people.into_iter().map(Participant::label) {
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

/// The start of a caller's text, in quotes.
pub(crate) fn quoted(text: &str) -> String {
    let start: String = text.trim().chars().take(60).collect();
    format!("\"{start}{}\"", if start.len() < text.trim().len() { "…" } else { "" })
}
