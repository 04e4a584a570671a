//! Redacting the secrets that a server is sent from whatever it sends back.

use std::{borrow::Cow, collections::VecDeque, sync::Arc};

use band_mcp_sanitize::{MIN_SECRET_LENGTH, is_secret_setting, redact, redact_json};
use parking_lot::Mutex;
use serde_json::Value;
use url::{Position, Url};

/// A path segment this long is taken for a key, as some hosted servers put one there.
const MIN_KEY_SEGMENT_LENGTH: usize = 20;
/// How many rotated values are remembered, beside those of requests in flight.
const MAX_ROTATED: usize = 32;

/// The secrets of one server.
#[derive(Default)]
pub(crate) struct Secrets {
    fixed: Vec<String>,
    /// The host is hidden only in errors and logs, since a result may rightly link to it.
    host: Option<String>,
    rotated: Mutex<VecDeque<Rotated>>,
}

/// The spellings of one rotating value. It is not forgotten while a request holds it.
pub(crate) type Rotated = Arc<Vec<String>>;

impl Secrets {
    pub(crate) fn fixed(&self) -> &[String] {
        &self.fixed
    }

    pub(crate) fn add(&mut self, value: &str) {
        self.fixed.extend(spellings(value));
    }

    /// Adds the value of a variable or flag, if its name or its form says that it is a secret.
    pub(crate) fn add_setting(&mut self, name: &str, value: &str) {
        let password = Url::parse(value).ok().and_then(|url| url.password().map(str::to_owned));
        if is_secret_setting(name) || password.is_some() {
            self.add(value);
            self.add(&password.unwrap_or_default());
        }
    }

    pub(crate) fn add_address(&mut self, url: &Url) {
        self.add(url.as_str());
        if url.port().is_some() {
            self.fixed.push(url[Position::BeforeHost..Position::AfterPort].into());
        }
        let segments = url.path_segments().into_iter().flatten();
        segments.filter(|part| part.len() >= MIN_KEY_SEGMENT_LENGTH).for_each(|key| self.add(key));
        url.query_pairs().for_each(|(_, value)| self.add(&value));
        self.add(url.query().unwrap_or_default());
        self.host = url.host_str().map(str::to_owned);
    }

    pub(crate) fn add_rotated(&self, value: &str) -> Rotated {
        let spellings = spellings(value);
        let mut rotated = self.rotated.lock();
        let known = rotated.iter().position(|known| **known == spellings);
        let value = known.and_then(|at| rotated.remove(at)).unwrap_or_else(|| spellings.into());
        rotated.push_front(Arc::clone(&value));
        let mut age = 0;
        rotated.retain(|value| {
            age += 1;
            age <= MAX_ROTATED || Arc::strong_count(value) > 1
        });
        value
    }

    pub(crate) fn redact(&self, text: &mut String) {
        if let Cow::Owned(redacted) = self.with_all(None, |secrets| redact(text, secrets)) {
            *text = redacted;
        }
    }

    /// Redacts the text of an error or a log line, in which the host is hidden too.
    pub(crate) fn redact_diagnostic(&self, text: &str) -> String {
        self.with_all(self.host.as_ref(), |secrets| redact(text, secrets)).into_owned()
    }

    pub(crate) fn redact_json(&self, json: &mut Value) {
        self.with_all(None, |secrets| redact_json(json, secrets));
    }

    fn with_all<T>(&self, extra: Option<&String>, apply: impl FnOnce(&[&String]) -> T) -> T {
        let rotated = self.rotated.lock().clone();
        let rotated = rotated.iter().flat_map(|spellings| spellings.iter());
        apply(&self.fixed.iter().chain(rotated).chain(extra).collect::<Vec<_>>())
    }
}

/// The forms in which a server may echo `value`: whole, without a scheme such as `Bearer`, a line at a
/// time, and each of those escaped as JSON.
fn spellings(value: &str) -> Vec<String> {
    let value = value.trim();
    let credentials = value.split_once(' ').map(|(_, credentials)| credentials.trim());
    let parts = value.lines().chain([value]).chain(credentials);
    let mut spellings = Vec::new();
    for part in parts.filter(|part| part.len() >= MIN_SECRET_LENGTH) {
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
    fn a_rotated_value_is_remembered_while_its_request_lasts() {
        let secrets = Secrets::default();
        let _in_flight = secrets.add_rotated("in-flight");
        secrets.add_rotated("long-answered");
        for number in 0..1000 {
            secrets.add_rotated(&format!("token-{number:04}"));
        }
        assert_eq!(
            secrets.redact_diagnostic("in-flight long-answered"),
            "[redacted] long-answered"
        );
        assert_eq!(secrets.rotated.lock().len(), MAX_ROTATED + 1);
    }

    #[test]
    fn links_to_the_host_survive_in_results_alone() {
        let mut secrets = Secrets::default();
        secrets.add_address(&"https://docs.example/mcp".parse().unwrap());
        let mut result = "https://docs.example/mcp found https://docs.example/tides".to_owned();
        assert_eq!(secrets.redact_diagnostic(&result), "[redacted] found https://[redacted]/tides");
        secrets.redact(&mut result);
        assert_eq!(result, "[redacted] found https://docs.example/tides");
    }
}
