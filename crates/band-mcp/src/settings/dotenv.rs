//! Reading a `.env` file.
//!
//! The usual crates read it as a shell would, which silently takes the quotes out of JSON and the `$` out
//! of a token, and they stop at the first line that some other program understands.

use serde::de::IgnoredAny;

use super::text::trim;

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Entry {
    pub(super) line: usize,
    pub(super) name: String,
    /// Or what is wrong with the line.
    pub(super) value: Result<String, &'static str>,
}

/// Every line that is neither blank nor a comment. `text` ends its lines with `\n`.
pub(super) fn parse(text: &str) -> Vec<Entry> {
    let (mut entries, mut rest, mut line) = (Vec::new(), text, 1);
    while !rest.is_empty() {
        let (entry, after) = assignment(rest);
        entries.extend(entry.map(|(name, value)| Entry { line, name, value }));
        let after = after.split_once('\n').map_or("", |(_, next)| next);
        line += rest[..rest.len() - after.len()].matches('\n').count();
        rest = after;
    }
    entries
}

type Value = Result<String, &'static str>;

/// The assignment that `text` starts with, and the text from somewhere in its last line.
fn assignment(text: &str) -> (Option<(String, Value)>, &str) {
    let mut start = skip_blanks(text);
    for keyword in ["export ", "export\t", "set ", "$env:"] {
        if start.get(..keyword.len()).is_some_and(|word| word.eq_ignore_ascii_case(keyword)) {
            start = skip_blanks(&start[keyword.len()..]);
        }
    }
    if trim(first_line(start)).is_empty() || start.starts_with('#') {
        return (None, start);
    }
    // Whatever stands before a name is skipped, so that a line about one of ours is never lost in silence.
    let named = start.trim_start_matches(|c: char| {
        !c.is_ascii_alphanumeric() && !matches!(c, '\n' | '=' | ';' | '/')
    });
    let (name, rest) = named.split_at(
        named.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(named.len()),
    );
    let (value, after) = match skip_blanks(rest).strip_prefix('=') {
        Some(value) if named.len() == start.len() => read_value(value),
        _ => (Err("it is not of the form NAME=value"), rest),
    };
    (Some((name.to_owned(), value)), after)
}

fn read_value(after_equals: &str) -> (Value, &str) {
    let text = skip_blanks(after_equals);
    let read = match text.chars().next() {
        Some(quote @ ('"' | '\'')) => match quoted(&text[1..], quote) {
            None => return (Err("its quote is not closed, or text follows it"), text),
            read => read,
        },
        Some('[' | '{') => json(text),
        _ => None,
    };
    let (value, after) = read.unwrap_or_else(|| {
        let line = first_line(after_equals);
        let comment = line.match_indices('#').find(|(at, _)| line[..*at].ends_with([' ', '\t']));
        (trim(&line[..comment.map_or(line.len(), |(at, _)| at)]).to_owned(), after_equals)
    });
    (Ok(value), after)
}

/// `text` starts after the opening quote. The value may span lines.
fn quoted(text: &str, quote: char) -> Option<(String, &str)> {
    // JSON that was put into quotes as it is, with its own quotes unescaped.
    if text.trim_start().starts_with(['[', '{'])
        && let Some((value, after)) = json_prefix(text)
        && let Some(after) = after.trim_start().strip_prefix(quote).filter(|after| ends_line(after))
    {
        return Some((value.to_owned(), after));
    }
    let (mut value, mut characters) = (String::new(), text.chars());
    while let Some(character) = characters.next() {
        let after = characters.as_str();
        match character {
            _ if character == quote => return ends_line(after).then_some((value, after)),
            // Other backslashes stay, as a Windows path needs them to.
            '\\' if quote == '"' && after.starts_with(['"', '\\']) && !value.is_empty() => {
                value.extend(characters.next());
            }
            _ => value.push(character),
        }
    }
    None
}

/// Bare JSON, which may span lines.
fn json(text: &str) -> Option<(String, &str)> {
    json_prefix(text)
        .filter(|(_, after)| ends_line(after))
        .map(|(value, after)| (value.to_owned(), after))
}

fn json_prefix(text: &str) -> Option<(&str, &str)> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    text.split_at_checked(values.byte_offset())
}

fn ends_line(text: &str) -> bool {
    let rest = skip_blanks(text);
    rest.is_empty() || rest.starts_with(['\n', '#'])
}

fn first_line(text: &str) -> &str {
    text.split('\n').next().unwrap_or_default()
}

fn skip_blanks(text: &str) -> &str {
    text.trim_start_matches(|c: char| c != '\n' && (c.is_whitespace() || c == '\u{200b}'))
}

#[cfg(test)]
mod tests {
    use super::parse;

    fn value(text: &str) -> Result<String, &'static str> {
        let entries = parse(&format!("{text}\nLAST=1"));
        assert_eq!(entries.last().unwrap().name, "LAST", "the next line was swallowed");
        assert_eq!(entries.last().unwrap().line, text.lines().count() + 1);
        entries.into_iter().find(|entry| entry.name.eq_ignore_ascii_case("KEY")).unwrap().value
    }

    #[test]
    fn values_come_out_as_they_were_meant() {
        for (line, meant) in [
            ("  export\tkey = a b  # why", "a b"),
            ("$env:KEY='a # b'", "a # b"),
            ("KEY=a#b$c", "a#b$c"),
            ("KEY= # nothing", ""),
            (r#"KEY="C:\new\key""#, r"C:\new\key"),
            (r#"KEY="[{\"a\": \"b\"}]""#, r#"[{"a": "b"}]"#),
            (r#"KEY="[{"a": "b"}]" # pasted"#, r#"[{"a": "b"}]"#),
            ("KEY=[\n  {\"a\": \"b # c\"}\n]", "[\n  {\"a\": \"b # c\"}\n]"),
            ("KEY='[\n\"it's\"\n]'", "[\n\"it's\"\n]"),
            ("KEY=[::1]:*", "[::1]:*"),
            ("OTHER=\"unclosed\nKEY=\"mine\"", "mine"),
        ] {
            assert_eq!(value(line).as_deref(), Ok(meant), "{line}");
        }
    }

    #[test]
    fn a_line_without_one_meaning_is_reported() {
        for line in
            ["KEY: value", "KEY value", "KEY=\"open", "KEY='a' b", "- KEY=value", "\"KEY\": \"a\","]
        {
            assert!(value(line).is_err(), "{line}");
        }
    }
}
