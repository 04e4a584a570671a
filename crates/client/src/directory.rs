//! Finding the participant whom an id, a handle or a name means.

use crate::{
    error::{Cause, Error, ErrorKind, Result},
    records::Participant,
};

/// People, ready to be looked up.
#[derive(Debug)]
pub struct Directory<'a>(pub &'a [Participant]);

/// What a person can be looked up by, in the order in which these are tried.
#[derive(Debug, Clone, Copy)]
enum Field {
    Id,
    Handle,
    Name,
    Slug,
}

impl<'a> Directory<'a> {
    /// The one whom `wanted` means. A name needs a fresh list, since a newcomer may share it.
    ///
    /// # Errors
    /// [`ErrorKind::Misaddressed`], if it could mean several.
    pub fn find(&self, wanted: &str) -> Result<Option<&'a Participant>> {
        match self.search(wanted, &[Field::Id, Field::Handle, Field::Name, Field::Slug])[..] {
            [] => Ok(None),
            [person] => Ok(Some(person)),
            ref several => {
                let people = labels(several.iter().copied());
                let text = format!("{} could mean any of {people}.", quoted(wanted));
                Err(Error::new(ErrorKind::Misaddressed, text).because(Cause::AmbiguousName))
            }
        }
    }

    /// Safe on a cached list, since nobody who has joined since can have the same id or handle.
    pub(crate) fn by_id_or_handle(&self, wanted: &str) -> Option<&'a Participant> {
        self.search(wanted, &[Field::Id, Field::Handle]).first().copied()
    }

    /// All who match in the first of `fields` in which anyone does.
    fn search(&self, wanted: &str, fields: &[Field]) -> Vec<&'a Participant> {
        let wanted = self.bare(wanted);
        let is_wanted = |known: &str| {
            let known = known.trim().trim_start_matches('@');
            !known.is_empty() && lowered(known).eq(lowered(wanted))
        };
        for field in fields {
            let matching = self.0.iter().filter(|person| field.of(person).is_some_and(is_wanted));
            let matching: Vec<_> = matching.collect();
            if !matching.is_empty() {
                return matching;
            }
        }
        Vec::new()
    }

    /// `wanted` without what it may have been copied with: an `@`, the brackets of Band's marker, or
    /// the name in a [label](Participant::label).
    fn bare<'w>(&self, wanted: &'w str) -> &'w str {
        let wanted = wanted.trim().trim_start_matches('@');
        if let Some(id) = wanted.strip_prefix("[[").and_then(|rest| rest.strip_suffix("]]")) {
            return id;
        }
        match wanted.split_once(" (") {
            Some((id, _)) if self.0.iter().any(|person| person.id == id) => id,
            _ => wanted,
        }
    }
}

impl Field {
    fn of(self, person: &Participant) -> Option<&str> {
        match self {
            Self::Id => Some(&person.id),
            Self::Handle => person.bare_handle(),
            Self::Name => person.name.as_deref(),
            Self::Slug => Some(person.bare_handle()?.split_once('/')?.1),
        }
    }
}

fn lowered(text: &str) -> impl Iterator<Item = char> {
    text.chars().flat_map(char::to_lowercase)
}

/// The labels of as many `people` as fit into an error message.
pub fn labels<'a>(people: impl IntoIterator<Item = &'a Participant>) -> String {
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
pub fn quoted(text: &str) -> String {
    let start: String = text.trim().chars().take(60).collect();
    format!("\"{start}{}\"", if start.len() < text.trim().len() { "…" } else { "" })
}
