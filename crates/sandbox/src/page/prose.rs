//! How a message is read as Markdown, and which parts of a draft are therefore code.

use pulldown_cmark::{Event, OffsetIter, Options, Parser, Tag};
use serde::Serialize;

/// A stretch of a draft. Nobody is mentioned in code.
#[derive(Serialize)]
pub(super) struct Part<'a> {
    text: &'a str,
    is_code: bool,
}

pub(super) fn events(text: &str) -> OffsetIter<'_> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    Parser::new_ext(text, options).into_offset_iter()
}

/// The mentions at the start of a text, and the rest. Band puts a mention in front of the first
/// line, where it would keep that line from being a heading, a table or the fence of some code.
pub(super) fn split_off_mentions(text: &str) -> (&str, &str) {
    let mut rest = text;
    while let Some((word, after)) = rest.split_once(' ')
        && is_mention(word)
    {
        rest = after.trim_start_matches(' ');
    }
    text.split_at(text.len() - rest.len())
}

/// A mention as it is typed, such as `@dana/echo`, or as it is stored, `@[[id]]`.
fn is_mention(word: &str) -> bool {
    let is_in_name = |letter: char| letter.is_alphanumeric() || "/-_.[]".contains(letter);
    word.strip_prefix('@').is_some_and(|name| name.chars().all(is_in_name))
}

/// The whole draft, in order.
pub(super) fn split(draft: &str) -> Vec<Part<'_>> {
    let (mentions, text) = split_off_mentions(draft);
    let mut parts = Vec::new();
    let mut done = 0;
    for (event, range) in events(text) {
        if matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))) {
            let (start, end) = (mentions.len() + range.start, mentions.len() + range.end);
            parts.push(Part { text: &draft[done..start], is_code: false });
            parts.push(Part { text: &draft[start..end], is_code: true });
            done = end;
        }
    }
    parts.push(Part { text: &draft[done..], is_code: false });
    parts
}
