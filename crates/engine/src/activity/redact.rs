//! Keeping secrets, and sheer bulk, out of the activity.

use serde_json::{Value, json};

use crate::{
    JsonObject,
    text::{MAX_JSON_TEXT_BYTES, clip},
};

const REDACTED: &str = "[redacted]";
const KEY_PREFIXES: [&str; 4] = ["band_a_", "band_u_", "thnv_a_", "thnv_u_"];
/// A field whose name ends in one of these, whatever its case and separators, holds a secret.
const SECRET_FIELDS: [&str; 9] = [
    "apikey",
    "accesskey",
    "privatekey",
    "secretkey",
    "secret",
    "token",
    "password",
    "authorization",
    "cookie",
];
const MIN_SECRET_LENGTH: usize = 8;
/// How deep JSON text within JSON text is read. Each level may nest 128 deep, and the stack is finite.
const MAX_QUOTING: usize = 3;
const MAX_TEXT_LENGTH: usize = 16_384;
const MAX_INPUT_BYTES: usize = 60_000;

#[derive(Default)]
pub(super) struct Redactor {
    secrets: Vec<String>,
}

impl Redactor {
    pub(super) fn add(&mut self, secret: &str) {
        if secret.len() >= MIN_SECRET_LENGTH && self.secrets.iter().all(|known| known != secret) {
            // Longest first, or a secret that holds another would be left half readable.
            let place = self.secrets.partition_point(|known| known.len() > secret.len());
            self.secrets.insert(place, secret.into());
        }
    }

    pub(super) fn input(&self, input: &JsonObject) -> Value {
        let input = self.object(input, 0);
        match input.to_string().len() {
            bytes if bytes > MAX_INPUT_BYTES => json!({"omitted": format!("{bytes} bytes")}),
            _ => input,
        }
    }

    pub(super) fn text(&self, text: &str) -> String {
        self.string(text, 0)
    }

    /// `quoted` counts the JSON texts that `text` was found in.
    fn string(&self, text: &str, quoted: usize) -> String {
        let may_be_json = quoted < MAX_QUOTING && text.trim_start().starts_with(['{', '[']);
        if may_be_json && text.len() > MAX_JSON_TEXT_BYTES {
            // Too large to search for secret fields, and so not safe to show.
            return format!("[{} bytes of JSON]", text.len());
        }
        let json = may_be_json.then(|| serde_json::from_str(text).ok()).flatten();
        // Innocent JSON keeps its spelling.
        let hidden =
            json.and_then(|json| Some(self.value(&json, quoted + 1)).filter(|it| *it != json));
        let mut text = hidden.map_or_else(|| text.to_owned(), |json| json.to_string());
        for secret in &self.secrets {
            if text.contains(secret) {
                text = text.replace(secret, REDACTED);
            }
        }
        for prefix in KEY_PREFIXES {
            if text.contains(prefix) {
                text = hide_words_from(&text, prefix);
            }
        }
        clip(&text, MAX_TEXT_LENGTH).into_owned()
    }

    fn object(&self, object: &JsonObject, quoted: usize) -> Value {
        let field = |(name, value): (&String, &Value)| {
            let value =
                if is_secret(name, value) { REDACTED.into() } else { self.value(value, quoted) };
            (self.string(name, quoted), value)
        };
        Value::Object(object.iter().map(field).collect())
    }

    fn value(&self, value: &Value, quoted: usize) -> Value {
        match value {
            Value::String(text) => self.string(text, quoted).into(),
            Value::Array(items) => items.iter().map(|item| self.value(item, quoted)).collect(),
            Value::Object(object) => self.object(object, quoted),
            scalar => scalar.clone(),
        }
    }
}

fn is_secret(name: &str, value: &Value) -> bool {
    let letters = name.chars().filter(char::is_ascii_alphabetic);
    let name: String = letters.map(|letter| letter.to_ascii_lowercase()).collect();
    !(value.is_null() || value.is_boolean()) && SECRET_FIELDS.iter().any(|end| name.ends_with(end))
}

fn hide_words_from(text: &str, prefix: &str) -> String {
    let mut parts = text.split(prefix);
    let mut hidden = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        hidden.push_str(REDACTED);
        hidden.push_str(
            part.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_-+/=".contains(c)),
        );
    }
    hidden
}
