//! Keeping what we tell a server in confidence out of what it says back.

use std::{borrow::Cow, collections::VecDeque, sync::Arc};

use parking_lot::Mutex;
use serde_json::Value;
use url::{Position, Url};

const REDACTED: &str = "[redacted]";
/// Anything shorter could not be told from ordinary words.
const MIN_LENGTH: usize = 8;
/// A path segment this long is taken for a key, as some hosted servers put one there.
const MIN_KEY_SEGMENT_LENGTH: usize = 20;
/// How many rotated values are remembered, beside those of requests in flight.
const REMEMBERED: usize = 32;
/// A name says "secret" if one of its words ends in one of these, as in `API_KEY` and `PGPASSWORD`.
const SECRET_ENDINGS: [&str; 14] = [
    "auth",
    "authorization",
    "cookie",
    "credential",
    "dsn",
    "key",
    "pass",
    "passphrase",
    "passwd",
    "password",
    "private",
    "pwd",
    "secret",
    "token",
];

/// The secrets of one server.
#[derive(Default)]
pub(super) struct Secrets {
    fixed: Vec<String>,
    /// Hidden in diagnostics alone: the results of a documentation server rightly link to its host.
    host: Option<String>,
    rotated: Mutex<VecDeque<Rotated>>,
}

/// The spellings of one rotating value. It is not forgotten while a request holds it.
pub(super) type Rotated = Arc<Vec<String>>;

impl Secrets {
    pub(super) fn fixed(&self) -> &[String] {
        &self.fixed
    }

    pub(super) fn add(&mut self, value: &str) {
        self.fixed.extend(spellings(value));
    }

    /// Adds the value of a variable or flag, if its name or its form says that it is a secret.
    pub(super) fn add_setting(&mut self, name: &str, value: &str) {
        let name = name.to_ascii_lowercase();
        let secret_name = name.split(|c: char| !c.is_ascii_alphabetic()).any(|word| {
            let forms = [word, word.strip_suffix('s').unwrap_or(word)];
            word == "pat"
                || SECRET_ENDINGS.iter().any(|end| forms.iter().any(|form| form.ends_with(end)))
        });
        let password = Url::parse(value).ok().and_then(|url| url.password().map(str::to_owned));
        if secret_name || password.is_some() {
            self.add(value);
            self.add(&password.unwrap_or_default());
        }
    }

    pub(super) fn add_address(&mut self, url: &Url) {
        self.add(url.as_str());
        if url.port().is_some() {
            self.fixed.push(url[Position::BeforeHost..Position::AfterPort].into());
        }
        let segments = url.path_segments().into_iter().flatten();
        segments.filter(|part| part.len() >= MIN_KEY_SEGMENT_LENGTH).for_each(|key| self.add(key));
        url.query_pairs().for_each(|(_, value)| self.add(&value));
        self.add(url.query().unwrap_or_default());
        self.host = url.host_str().filter(|host| host.len() >= MIN_LENGTH).map(str::to_owned);
    }

    pub(super) fn add_rotated(&self, value: &str) -> Rotated {
        let spellings = spellings(value);
        let mut rotated = self.rotated.lock();
        let known = rotated.iter().position(|known| **known == spellings);
        let value = known.and_then(|at| rotated.remove(at)).unwrap_or_else(|| spellings.into());
        rotated.push_front(Arc::clone(&value));
        let mut age = 0;
        rotated.retain(|value| {
            age += 1;
            age <= REMEMBERED || Arc::strong_count(value) > 1
        });
        value
    }

    pub(super) fn scrub(&self, text: &mut String) {
        if let Cow::Owned(scrubbed) = self.hide(text, None) {
            *text = scrubbed;
        }
    }

    /// Scrubs the text of an error or a log line.
    pub(super) fn scrub_diagnostic(&self, text: &str) -> String {
        self.hide(text, self.host.as_ref()).into_owned()
    }

    /// Scrubs every text in `json`, the names of fields too.
    pub(super) fn scrub_json(&self, json: &mut Value) {
        match json {
            Value::String(text) => self.scrub(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.scrub_json(item)),
            Value::Object(fields) => {
                for (mut name, mut value) in std::mem::take(fields) {
                    self.scrub(&mut name);
                    self.scrub_json(&mut value);
                    fields.insert(name, value);
                }
            }
            _ => {}
        }
    }

    /// Finds every secret before it replaces any, so that two that overlap are both hidden whole.
    fn hide<'a>(&self, text: &'a str, also: Option<&String>) -> Cow<'a, str> {
        if text.len() < MIN_LENGTH {
            return text.into();
        }
        let rotated = self.rotated.lock().clone();
        let secrets =
            self.fixed.iter().chain(rotated.iter().flat_map(|value| &**value)).chain(also);
        let mut spans: Vec<_> = secrets
            .flat_map(|secret| text.match_indices(secret.as_str()))
            .map(|(start, found)| (start, start + found.len()))
            .collect();
        if spans.is_empty() {
            return text.into();
        }
        spans.sort_unstable();
        let (mut hidden, mut done) = (String::new(), 0);
        for (start, end) in spans {
            if start >= done {
                hidden.push_str(&text[done..start]);
                hidden.push_str(REDACTED);
            }
            done = done.max(end);
        }
        (hidden + &text[done..]).into()
    }
}

/// The forms in which a server may echo `value`: whole, without a scheme such as `Bearer`, a line at a
/// time, and each of those escaped as JSON.
fn spellings(value: &str) -> Vec<String> {
    let value = value.trim();
    let credentials = value.split_once(' ').map(|(_, credentials)| credentials.trim());
    let parts = value.lines().chain([value]).chain(credentials);
    let mut spellings = Vec::new();
    for part in parts.filter(|part| part.len() >= MIN_LENGTH) {
        let quoted = Value::from(part).to_string();
        let escaped = &quoted[1..quoted.len() - 1];
        spellings.extend([part.into(), escaped.into(), escaped.replace('/', "\\/")]);
    }
    spellings.sort_unstable();
    spellings.dedup();
    spellings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_that_overlap_are_both_hidden() {
        let mut secrets = Secrets::default();
        secrets.add("abcdefgh-1234");
        secrets.add("1234-stuvwxyz");
        assert_eq!(secrets.scrub_diagnostic("<abcdefgh-1234-stuvwxyz>"), "<[redacted]>");
    }

    #[test]
    fn only_a_whole_word_makes_a_name_secret() {
        let mut secrets = Secrets::default();
        for name in ["GIT_AUTHOR_NAME", "--keyspace", "PGPASSWORD", "--api-keys", "authToken2"] {
            secrets.add_setting(name, &format!("<{name}>"));
        }
        let shown = secrets.scrub_diagnostic(
            "<GIT_AUTHOR_NAME> <--keyspace> <PGPASSWORD> <--api-keys> <authToken2>",
        );
        assert_eq!(shown, "<GIT_AUTHOR_NAME> <--keyspace> [redacted] [redacted] [redacted]");
    }

    #[test]
    fn a_rotated_value_is_remembered_while_its_request_lasts() {
        let secrets = Secrets::default();
        let _in_flight = secrets.add_rotated("in-flight");
        secrets.add_rotated("long-answered");
        for number in 0..1000 {
            secrets.add_rotated(&format!("token-{number:04}"));
        }
        assert_eq!(secrets.scrub_diagnostic("in-flight long-answered"), "[redacted] long-answered");
        assert_eq!(secrets.rotated.lock().len(), REMEMBERED + 1);
    }

    #[test]
    fn links_to_the_host_survive_in_results_alone() {
        let mut secrets = Secrets::default();
        secrets.add_address(&"https://docs.example/mcp".parse().unwrap());
        let mut result = "https://docs.example/mcp found https://docs.example/tides".to_owned();
        assert_eq!(secrets.scrub_diagnostic(&result), "[redacted] found https://[redacted]/tides");
        secrets.scrub(&mut result);
        assert_eq!(result, "[redacted] found https://docs.example/tides");
    }
}
