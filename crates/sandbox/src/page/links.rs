//! Which addresses the page may open, and what it shows of a link to any other.

use pulldown_cmark::{Event, LinkType, Tag};

const LINK_SCHEMES: [&str; 3] = ["http://", "https://", "mailto:"];

/// A link or an image whose address the page may not open, such as the path of a file.
pub(super) enum DeadLink {
    /// Its label is shown, and then this path as code.
    Labelled(String),
    /// Its label would only repeat this path.
    Bare(String),
    /// It was hardly meant as a link, as with `handlers[0](event)`, and so stays as it was written.
    Accidental,
}

impl DeadLink {
    /// `source` is the text of the element that `event` starts, and `before` is all in front of it.
    pub(super) fn of(event: &Event, before: &str, source: &str) -> Option<Self> {
        let Event::Start(
            Tag::Link { link_type, dest_url: path, .. }
            | Tag::Image { link_type, dest_url: path, .. },
        ) = event
        else {
            return None;
        };
        if *link_type == LinkType::Email || is_allowed(path) {
            return None;
        }
        // The `@` is that of a mention's marker, which a word in brackets may follow.
        let continues_word =
            before.ends_with(|c: char| c.is_ascii_alphanumeric() || "@])".contains(c));
        if *link_type != LinkType::Inline || path.is_empty() || continues_word {
            return Some(Self::Accidental);
        }
        let (label, _) = source.rsplit_once("](").unwrap_or_default();
        let label = label.trim_start_matches(['!', '[']).trim_matches('`');
        let is_bare = label.is_empty() || label == path.as_ref();
        Some(if is_bare { Self::Bare(path.to_string()) } else { Self::Labelled(path.to_string()) })
    }
}

pub(super) fn is_allowed(address: &str) -> bool {
    LINK_SCHEMES.iter().any(|scheme| {
        address.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme))
    })
}
