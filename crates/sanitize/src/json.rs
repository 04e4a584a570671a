//! Limiting and rewriting JSON.

use std::borrow::Cow;

use serde_json::Value;

/// The most keys and values that one message may have. Parsed, tiny ones take hundreds of times their
/// size, so a limit on bytes alone would not bound the memory.
pub const MAX_JSON_VALUES: usize = 200_000;
/// The most JSON that is parsed out of a string in other JSON, where no count of values sees it.
pub const MAX_JSON_TEXT_BYTES: usize = 1024 * 1024;

/// Whether `json` has more than [`MAX_JSON_VALUES`] keys and values. It parses nothing.
pub fn exceeds_value_limit(json: &[u8]) -> bool {
    let (mut in_string, mut escaped) = (false, false);
    let mut starts = json.iter().filter(|&&byte| {
        in_string ^= byte == b'"' && !escaped;
        escaped = in_string && byte == b'\\' && !escaped;
        !in_string && matches!(byte, b',' | b':' | b'[' | b'{')
    });
    json.len() > MAX_JSON_VALUES && starts.nth(MAX_JSON_VALUES - 1).is_some()
}

/// Escapes the characters that JSON allows raw, but at which Python and Java end a line.
pub fn escape_line_ends(json: &str) -> Cow<'_, str> {
    if json.is_ascii() {
        return json.into();
    }
    let escapes = [('\u{85}', "\\u0085"), ('\u{2028}', "\\u2028"), ('\u{2029}', "\\u2029")];
    escapes.into_iter().fold(json.into(), |json, (raw, escaped)| {
        if json.contains(raw) { json.replace(raw, escaped).into() } else { json }
    })
}

/// `json` with `\ufffd` in place of each escape that is half a surrogate pair. JavaScript and Python
/// write such halves when they cut text, and no Rust string can hold one.
pub fn replace_lone_surrogates(json: &[u8]) -> Cow<'_, [u8]> {
    const ESCAPE_LENGTH: usize = br"\u0000".len();
    let code_unit = |at: usize| {
        let digits = json.get(at..at + ESCAPE_LENGTH)?.strip_prefix(br"\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let (mut mended, mut at) = (Cow::from(json), 0);
    while let Some(offset) = json.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += offset;
        at += match (code_unit(at), code_unit(at + ESCAPE_LENGTH)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 2 * ESCAPE_LENGTH,
            (Some(0xD800..=0xDFFF), _) => {
                mended.to_mut()[at..at + ESCAPE_LENGTH].copy_from_slice(br"\ufffd");
                ESCAPE_LENGTH
            }
            // The escaped character may be another backslash.
            _ => 2,
        };
    }
    mended
}

/// Replaces each string in `json`, field names included, for which `replace` returns an owned one.
pub fn replace_strings(json: &mut Value, replace: &impl Fn(&str) -> Cow<'_, str>) {
    match json {
        Value::String(text) => {
            if let Cow::Owned(replaced) = replace(text) {
                *text = replaced;
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| replace_strings(item, replace)),
        Value::Object(fields) => {
            if fields.keys().any(|name| matches!(replace(name), Cow::Owned(_))) {
                let old = std::mem::take(fields).into_iter();
                *fields = old.map(|(name, value)| (replace(&name).into_owned(), value)).collect();
            }
            fields.values_mut().for_each(|value| replace_strings(value, replace));
        }
        _ => {}
    }
}
