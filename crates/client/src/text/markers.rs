//! Band's markers for mentions, `@[[id]]`, in a message's text.

use band_mcp_api::Id;

const OPEN: &str = "@[[";

pub(crate) fn of(id: &str) -> String {
    format!("{OPEN}{id}]]")
}

/// The ids that `content` has markers for.
pub(crate) fn ids(content: &str) -> impl Iterator<Item = &str> {
    content.split(OPEN).skip(1).filter_map(|part| Some(split_id(part)?.0))
}

/// `content` with each marker replaced by what `with` makes of its id.
pub(crate) fn replace(content: &str, with: impl Fn(&str) -> String) -> String {
    let mut parts = content.split(OPEN);
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match split_id(part) {
            Some((id, rest)) => text.extend([&with(id), rest]),
            None => text.extend([OPEN, part]),
        }
    }
    text
}

fn split_id(after_open: &str) -> Option<(&str, &str)> {
    after_open.split_once("]]").filter(|(id, _)| id.parse::<Id>().is_ok())
}

/// `content` from its first word on, without the markers that Band or the sender has put in front.
pub(crate) fn without_leading(content: &str) -> &str {
    let mut rest = content.trim_start();
    while let Some((_, after)) = rest.strip_prefix(OPEN).and_then(split_id) {
        rest = after.trim_start();
    }
    rest
}
