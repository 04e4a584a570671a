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
