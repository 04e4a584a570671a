//! How a message is read as Markdown, and which parts of a draft are therefore code.

use std::ops::Range;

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

/// A text in two sections, each to be read as Markdown of its own. Markdown wants a fence at the
/// start of a line, but one that ends the first line, after a few words, is meant to open code too.
/// The second section starts at such a fence, and is empty without one.
pub(super) fn sections(text: &str) -> [&str; 2] {
    text.split_at(late_fence(text).unwrap_or(text.len())).into()
}

fn late_fence(text: &str) -> Option<usize> {
    let (line, _) = text.split_once('\n')?;
    let is_in_language = |letter: char| letter.is_ascii_alphanumeric() || "+#-_".contains(letter);
    let before_language = line.trim_end().trim_end_matches(is_in_language);
    let words = before_language.strip_suffix("```")?.trim_end_matches('`');
    let is_escaped = words.ends_with('\\');
    // The backticks may close a span of code, or be a fence where Markdown allows one.
    let is_in_code = code_in(line).any(|code| code.contains(&words.len()));
    (!is_escaped && !is_in_code).then_some(words.len())
}

fn code_in(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_code = |event: &Event| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_)));
    events(text).filter_map(move |(event, range)| is_code(&event).then_some(range))
}

/// The whole draft, in order.
pub(super) fn split(draft: &str) -> Vec<Part<'_>> {
    let (mentions, text) = split_off_mentions(draft);
    let mut parts = Vec::new();
    let mut done = 0;
    let mut offset = mentions.len();
    for section in sections(text) {
        for code in code_in(section) {
            let (start, end) = (offset + code.start, offset + code.end);
            parts.push(Part { text: &draft[done..start], is_code: false });
            parts.push(Part { text: &draft[start..end], is_code: true });
            done = end;
        }
        offset += section.len();
    }
    parts.push(Part { text: &draft[done..], is_code: false });
    parts
}
