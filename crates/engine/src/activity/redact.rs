//! Keeping secrets, and sheer bulk, out of the activity.

use serde_json::{Value, json};

use crate::{JsonObject, text::clip};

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
const MAX_TEXT_LENGTH: usize = 16_384;
const MAX_INPUT_BYTES: usize = 60_000;

pub(super) struct Redactor {
    secrets: Vec<String>,
}

impl Redactor {
    pub(super) fn new(mut secrets: Vec<String>) -> Self {
        secrets.retain(|secret| secret.len() >= MIN_SECRET_LENGTH);
        // Longest first, or a secret that holds another would be left half readable.
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Self { secrets }
    }

    pub(super) fn input(&self, input: &JsonObject) -> Value {
        let input = self.object(input);
        match input.to_string().len() {
            bytes if bytes > MAX_INPUT_BYTES => json!({"omitted": format!("{bytes} bytes")}),
            _ => input,
        }
    }

    pub(super) fn text(&self, text: &str) -> String {
        let parsed = text.trim_start().starts_with(['{', '[']).then(|| serde_json::from_str(text));
        let mut text = match parsed {
            Some(Ok(mut json)) => hide_secret_fields(&mut json).then(|| json.to_string()),
            _ => None,
        }
        .unwrap_or_else(|| text.to_owned());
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

    fn object(&self, object: &JsonObject) -> Value {
        let field = |(name, value): (&String, &Value)| {
            (
                self.text(name),
                if is_secret(name, value) { REDACTED.into() } else { self.value(value) },
            )
        };
        Value::Object(object.iter().map(field).collect())
    }

    fn value(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.text(text).into(),
            Value::Array(items) => items.iter().map(|item| self.value(item)).collect(),
            Value::Object(object) => self.object(object),
            scalar => scalar.clone(),
        }
    }
}

fn is_secret(name: &str, value: &Value) -> bool {
    let letters = name.chars().filter(char::is_ascii_alphabetic);
    let name: String = letters.map(|letter| letter.to_ascii_lowercase()).collect();
    !(value.is_null() || value.is_boolean()) && SECRET_FIELDS.iter().any(|end| name.ends_with(end))
}

/// Returns whether anything was hidden, so that innocent JSON keeps its spelling.
fn hide_secret_fields(json: &mut Value) -> bool {
    let mut hidden = false;
    match json {
        Value::Array(items) => items.iter_mut().for_each(|item| hidden |= hide_secret_fields(item)),
        Value::Object(object) => {
            for (name, value) in object {
                if is_secret(name, value) {
                    *value = REDACTED.into();
                    hidden = true;
                }
                hidden |= hide_secret_fields(value);
            }
        }
        _ => {}
    }
    hidden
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
