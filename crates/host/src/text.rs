//! Others' text, made fit for a post, a log line or a quotation.
//!
//! Whatever shortens a text here filters it first, since the filter would not recognize half a secret.

use band_mcp_local_server::{
    engine::RoomId,
    tools::{Draft, Message, Participant},
};
use band_mcp_sanitize::filter;
use tracing::Span;

const MAX_LAST_LINES: usize = 10;
const MAX_CODE_CHARACTERS: usize = 300;
const MAX_LAST_CHARACTERS: usize = 1_500;

/// `output` without secrets, a terminal's colours and control characters, or the space around it.
pub(crate) fn cleaned(output: &str) -> String {
    let plain = anstream::adapter::strip_str(output).to_string();
    // A progress bar writes over its line.
    let lines = plain.lines().filter_map(|line| line.trim_end_matches('\r').rsplit('\r').next());
    let joined = lines.collect::<Vec<_>>().join("\n");
    filter(joined.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')).into_owned()
}

/// The first `limit` characters, with `…` if more follow.
pub(crate) fn clip(text: &str, limit: usize) -> String {
    let text = filter(text);
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into_owned(),
    }
}

/// Like [`clip`], with a space for whatever could start a line or steer a terminal.
pub(crate) fn one_line(text: &str, limit: usize) -> String {
    clip(text.trim(), limit).replace(|c: char| c.is_control() || is_line_end(c), " ")
}

/// The end of a program's output, which is where it says what went wrong.
pub(crate) fn last_lines(output: &str) -> String {
    let output = cleaned(output);
    let mut lines: Vec<_> =
        output.lines().rev().filter(|it| !it.trim().is_empty()).take(MAX_LAST_LINES).collect();
    lines.reverse();
    let text = lines.join("\n");
    match text.char_indices().nth_back(MAX_LAST_CHARACTERS) {
        Some((start, _)) => format!("…{}", &text[start..]),
        None => text,
    }
}

/// `text` as a block of code, in which Markdown hides nothing and no character is invisible.
pub(crate) fn fenced(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    let mut shown = String::new();
    for character in text.chars() {
        if is_deceptive(character) {
            shown.extend(character.escape_unicode());
        } else {
            shown.push(character);
        }
    }
    format!("{fence}\n{shown}\n{fence}")
}

/// The start of `text` as code within a line.
pub(crate) fn code(text: &str) -> String {
    format!("`{}`", one_line(text, MAX_CODE_CHARACTERS).replace('`', "'"))
}

/// Whether it can hide or reorder the text around it.
fn is_deceptive(character: char) -> bool {
    let is_format = matches!(
        character,
        '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}'
    );
    is_format || (character.is_control() && !matches!(character, '\n' | '\t'))
}

/// `text` with `> ` before each line, so that no line of it can pass for one of ours.
pub(crate) fn quoted(text: &str) -> String {
    let text = text.replace("\r\n", "\n");
    text.split(is_line_end).map(|line| format!("> {line}")).collect::<Vec<_>>().join("\n")
}

fn is_line_end(character: char) -> bool {
    matches!(character, '\n'..='\r' | '\u{1c}'..='\u{1e}' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// The span in which all that concerns a room is logged. Its level keeps it on whatever the log shows.
pub(crate) fn room_span(host: &Span, room: &RoomId, title: Option<&str>) -> Span {
    tracing::error_span!(parent: host, "room", room = %one_line(title.unwrap_or(room.as_str()), 40))
}

pub(crate) fn sender_label(message: &Message) -> String {
    one_line(message.from.as_deref().unwrap_or("someone"), 100)
}

/// How messages show a mention of `person`.
pub(crate) fn mention_of(person: &Participant) -> String {
    let name = person.handle.as_ref().or(person.name.as_ref()).unwrap_or(&person.id);
    format!("@{}", name.trim_start_matches('@'))
}

/// `content` less a mention of `person` at its start.
pub(crate) fn without_leading_mention<'a>(content: &'a str, person: &Participant) -> &'a str {
    let continues_handle = |c: char| c.is_alphanumeric() || "/-_".contains(c);
    match content.trim_start().strip_prefix(&mention_of(person)) {
        Some(rest) if !rest.starts_with(continues_handle) => {
            rest.strip_prefix([',', ':']).unwrap_or(rest).trim()
        }
        _ => content.trim(),
    }
}

/// A message to the people with the ids `to`. Band puts a mention in place of their handle wherever that
/// stands, even as the start of another's, unless the text has the marker for it already.
pub(crate) fn addressed(text: &str, to: &[String]) -> Draft {
    let mut content = String::new();
    if text.contains('@') {
        // A fence opens a block of code only at the start of a line.
        let opens_with_fence = text.starts_with("```") || text.starts_with("~~~");
        let end = if opens_with_fence { "]]\n" } else { "]] " };
        content.extend(to.iter().flat_map(|id| ["@[[", id, end]));
    }
    Draft::new(content + text, to)
}

#[cfg(test)]
mod tests {
    use proptest::{
        prelude::*,
        test_runner::{Config, RngSeed},
    };
    use serde_json::json;

    use super::{clip, fenced, last_lines, one_line, quoted, without_leading_mention};

    /// All that Python's `splitlines` breaks at, which is the most that any reader does.
    const LINE_ENDS: &str = "\n\r\u{b}\u{c}\u{1c}\u{1d}\u{1e}\u{85}\u{2028}\u{2029}";

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(13), failure_persistence: None, ..Config::default() })]

        #[test]
        fn no_text_gets_a_line_of_its_own(text in "[a>é \n\r\u{b}\u{c}\u{1b}-\u{1e}\u{85}\u{2028}\u{2029}]{0,20}") {
            let is_end = |c| LINE_ENDS.contains(c);
            prop_assert!(quoted(&text).split(is_end).all(|line| line.starts_with("> ")));
            prop_assert_eq!(quoted(&text).matches(['a', 'é']).count(), text.matches(['a', 'é']).count());
            let line = one_line(&text, 10);
            let is_plain = !line.contains(is_end) && !line.contains('\u{1b}');
            prop_assert!(is_plain && line.chars().count() <= 11);
        }
    }

    #[test]
    fn no_cut_leaves_half_a_secret() {
        let _secret = band_mcp_sanitize::Secret::new("a-secret-to-be-cut");
        assert_eq!(clip("See a-secret-to-be-cut", 12), "See [redacte…");
        let output = format!("a-secret-\u{1b}[1mto-be-cut{}", "!".repeat(1_495));
        assert!(last_lines(&output).starts_with("…acted]!"));
    }

    #[test]
    fn a_fence_cannot_be_closed_from_inside_and_hides_nothing() {
        assert_eq!(fenced("a\n```\nb\u{202e}\r"), "````\na\n```\nb\\u{202e}\\u{d}\n````");
    }

    #[test]
    fn only_the_agents_own_mention_is_taken_off() {
        let me = serde_json::from_value(json!({"id": "1", "handle": "dana/scout"})).unwrap();
        for (content, text) in [
            ("@dana/scout  two\nlines ", "two\nlines"),
            (" @dana/scout: hello", "hello"),
            ("@dana/scout", ""),
            ("@dana/scout-2 hello @dana/scout", "@dana/scout-2 hello @dana/scout"),
        ] {
            assert_eq!(without_leading_mention(content, &me), text);
        }
    }
}
