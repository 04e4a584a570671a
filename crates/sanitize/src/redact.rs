//! Hiding secrets in text and in JSON.

use std::borrow::Cow;

use serde_json::{Map, Value};

use crate::{
    json::{MAX_JSON_TEXT_BYTES, replace_strings},
    names::{AGENT_KEY_PREFIXES, USER_KEY_PREFIXES, is_secret_field},
    secret::{MIN_SECRET_LENGTH, REDACTED, filter, replace_spans},
};

/// How deep JSON within JSON strings is read. Each level may nest 128 deep, and the stack is finite.
const MAX_QUOTING: usize = 3;

/// `text` with `[redacted]` in place of each of `secrets`. Two that overlap are both hidden whole.
pub fn redact<'a>(text: &'a str, secrets: &[impl AsRef<str>]) -> Cow<'a, str> {
    let mut spans = Vec::new();
    for secret in secrets.iter().map(AsRef::as_ref) {
        if secret.len() >= MIN_SECRET_LENGTH && text.contains(secret) {
            spans.extend(text.match_indices(secret).map(|(start, _)| start..start + secret.len()));
        }
    }
    spans.sort_unstable_by_key(|span| span.start);
    replace_spans(text, spans)
}

/// Like [`redact`], for every string and field name. It takes parsed JSON, since JSON text has many
/// ways to spell one character.
pub fn redact_json(json: &mut Value, secrets: &[impl AsRef<str>]) {
    replace_strings(json, &|text| redact(text, secrets));
}

/// `text` with each Band key cut to its prefix, as in `band_a_…`, which still tells its kind.
pub fn hide_keys(text: &str) -> Cow<'_, str> {
    replace_keys(text, |prefix| format!("{prefix}…"))
}

fn replace_keys(text: &str, replacement: fn(&str) -> String) -> Cow<'_, str> {
    // With the ellipsis, a key that was cut before does not get a second one.
    let in_key = |c: char| c.is_ascii_alphanumeric() || "_-+/=…".contains(c);
    let mut text = Cow::from(text);
    for prefix in [AGENT_KEY_PREFIXES, USER_KEY_PREFIXES].concat() {
        if let Some((before, rest)) = text.split_once(prefix) {
            let after_keys = rest.split(prefix).map(|part| part.trim_start_matches(in_key));
            let parts: Vec<_> = std::iter::once(before).chain(after_keys).collect();
            text = parts.join(&replacement(prefix)).into();
        }
    }
    text
}

/// Redacts a record that others will read: each [`Secret`](crate::Secret), the secrets that it was told,
/// whatever looks like a Band key, and fields with names such as `password`, also in JSON that a string holds.
#[derive(derive_more::Debug, Default)]
#[debug("Redactor {{ .. }}")]
pub struct Redactor {
    secrets: Vec<String>,
}

impl Redactor {
    /// Adds a secret to hide.
    pub fn add(&mut self, secret: &str) {
        if !self.secrets.iter().any(|known| known == secret) {
            self.secrets.push(secret.into());
        }
    }

    /// `text`, redacted. Of JSON over [`MAX_JSON_TEXT_BYTES`], only the size is given.
    pub fn text(&self, text: &str) -> String {
        self.string(text, 0)
    }

    /// The JSON object with these `fields`, redacted.
    pub fn object(&self, fields: &Map<String, Value>) -> Value {
        self.fields(fields, 0)
    }

    /// `quoting` counts the JSON strings that `text` was parsed out of.
    fn string(&self, text: &str, quoting: usize) -> String {
        let may_be_json = quoting < MAX_QUOTING && text.trim_start().starts_with(['{', '[']);
        if may_be_json && text.len() > MAX_JSON_TEXT_BYTES {
            // Too large to search for secret fields, and so not safe to show.
            return format!("[{} bytes of JSON]", text.len());
        }
        let json = may_be_json.then(|| serde_json::from_str(text).ok()).flatten();
        // JSON without secrets keeps its spelling.
        let changed =
            json.and_then(|json| Some(self.value(&json, quoting + 1)).filter(|it| *it != json));
        let text = changed.map_or(Cow::from(text), |json| json.to_string().into());
        let filtered = filter(&text);
        replace_keys(&redact(&filtered, &self.secrets), |_| REDACTED.into()).into_owned()
    }

    fn fields(&self, fields: &Map<String, Value>, quoting: usize) -> Value {
        let field = |(name, value): (&String, &Value)| {
            let is_secret = !(value.is_null() || value.is_boolean()) && is_secret_field(name);
            let value = if is_secret { REDACTED.into() } else { self.value(value, quoting) };
            (self.string(name, quoting), value)
        };
        fields.iter().map(field).collect()
    }

    fn value(&self, value: &Value, quoting: usize) -> Value {
        match value {
            Value::String(text) => self.string(text, quoting).into(),
            Value::Array(items) => items.iter().map(|item| self.value(item, quoting)).collect(),
            Value::Object(fields) => self.fields(fields, quoting),
            scalar => scalar.clone(),
        }
    }
}
