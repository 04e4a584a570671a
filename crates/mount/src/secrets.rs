//! Redacting the secrets that a server is sent from whatever it sends back.

use std::{borrow::Cow, collections::VecDeque, path::Path, sync::Arc};

use band_mcp_sanitize::{
    MIN_CREDENTIAL_LENGTH, MIN_SECRET_LENGTH, Secret, is_credential_setting, is_secret_setting,
    redact, replace_strings,
};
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
    /// What is clearly a credential, and so is hidden everywhere.
    credentials: Vec<String>,
    /// Those of the credentials that are long enough to be kept from Band too, whoever repeats them.
    hidden: Vec<Secret>,
    rotated: Mutex<VecDeque<Rotated>>,
    /// The spellings of the server's URL. A result may rightly hold a longer link that starts with it.
    url: Vec<String>,
    /// What might be a secret, or an ordinary word. It is hidden only in errors and logs.
    guesses: Vec<String>,
    /// A guess too, but one that the activity may show.
    host: Option<String>,
}

/// The spellings of one rotating value. It is not forgotten while a request holds it.
pub(crate) type Rotated = Arc<RotatedValue>;

pub(crate) struct RotatedValue {
    spellings: Vec<String>,
    _hidden: Vec<Secret>,
}

impl Secrets {
    /// What to keep out of the activity.
    pub(crate) fn fixed(&self) -> impl Iterator<Item = &String> {
        self.credentials.iter().chain(&self.url).chain(&self.guesses)
    }

    fn add(&mut self, value: &str, is_credential: bool) {
        let spellings = spellings(value);
        if is_credential {
            self.hidden.extend(hide_long(&spellings));
            self.credentials.extend(spellings);
        } else {
            self.guesses.extend(spellings);
        }
    }

    pub(crate) fn add_header(&mut self, name: &str, value: &str) {
        self.add(value, is_credential_setting(name) || is_bearer(value));
        self.add_pairs(value);
    }

    /// Adds the secrets among the `name=value` pairs in `text`, as a connection string has them.
    fn add_pairs(&mut self, text: &str) {
        for (at, _) in text.match_indices('=') {
            let before = text[..at].trim_end();
            let earlier =
                before.trim_end_matches(|c: char| c.is_alphanumeric() || "_-.".contains(c));
            // In lower case, ODBC's `PWD` is not taken for the shell's.
            let name = before[earlier.len()..].to_ascii_lowercase();
            if !is_secret_setting(&name) {
                continue;
            }
            let rest = text[at + 1..].trim_start();
            let (rest, ends): (_, &[char]) = match (rest.chars().next(), earlier.chars().last()) {
                (Some('"'), _) => (&rest[1..], &['"']),
                (Some('\''), _) => (&rest[1..], &['\'']),
                (Some('{'), _) => (&rest[1..], &['}']),
                (_, Some('?' | '&')) => (rest, &['&', '#']),
                (_, Some(',')) => (rest, &[',']),
                _ if text.contains(';') => (rest, &[';']),
                _ => (rest, &[' ', '\n', '&', ',']),
            };
            self.add(rest.split(ends).next().unwrap_or_default(), is_credential_setting(&name));
        }
    }

    /// Adds the value of a variable or flag, if its name or its form says that it may be a secret.
    pub(crate) fn add_setting(&mut self, name: &str, value: &str) {
        self.add_pairs(value);
        if let Some(password) = Url::parse(value).ok().as_ref().and_then(Url::password) {
            self.add(value, true);
            // On its own it may be an ordinary word, such as `postgres`.
            self.add(&format!(":{password}@"), true);
            self.add(password, password.len() >= MIN_CREDENTIAL_LENGTH);
        } else if is_bearer(value) {
            self.add(value, true);
        } else if is_secret_setting(name) {
            let is_file = Path::new(value).is_absolute() && Path::new(value).exists();
            self.add(value, is_credential_setting(name) && !is_file);
        } else if let Some((header, value)) = value.split_once(':')
            && name.to_ascii_lowercase().ends_with("header")
        {
            // As in `mcp-remote --header "Authorization: Bearer …"`.
            self.add_header(header, value);
        }
    }

    pub(crate) fn add_address(&mut self, url: &Url) {
        self.url = spellings(url.as_str());
        if url.query().is_some() {
            self.url.extend(spellings(&url[..Position::AfterPath]));
        }
        if url.port().is_some() {
            self.guesses.push(url[Position::BeforeHost..Position::AfterPort].into());
        }
        let segments = url.path_segments().into_iter().flatten();
        for segment in segments.filter(|part| part.len() >= MIN_KEY_SEGMENT_LENGTH) {
            self.add(segment, false);
        }
        let query = url.query().unwrap_or_default();
        let as_written = query.split('&').filter_map(|pair| pair.split_once('='));
        for (name, value) in url.query_pairs().chain(as_written.map(|(a, b)| (a.into(), b.into())))
        {
            self.add(&value, is_credential_setting(&name));
        }
        self.add(query, false);
        self.host = url.host_str().map(str::to_owned);
    }

    pub(crate) fn add_rotated(&self, value: &str) -> Rotated {
        let spellings = spellings(value);
        let mut rotated = self.rotated.lock();
        let known = rotated.iter().position(|known| known.spellings == spellings);
        let value = known.and_then(|at| rotated.remove(at)).unwrap_or_else(|| {
            Arc::new(RotatedValue { _hidden: hide_long(&spellings), spellings })
        });
        rotated.push_front(Arc::clone(&value));
        let mut age = 0;
        rotated.retain(|value| {
            age += 1;
            age <= MAX_ROTATED || Arc::strong_count(value) > 1
        });
        value
    }

    /// Hides what is clearly a credential in the text of a result.
    pub(crate) fn redact(&self, text: &mut String) {
        if let Cow::Owned(redacted) = self.with_credentials(|all| self.redact_result(text, all)) {
            *text = redacted;
        }
    }

    pub(crate) fn redact_json(&self, json: &mut Value) {
        self.with_credentials(|all| replace_strings(json, &|text| self.redact_result(text, all)));
    }

    /// Hides the guesses too, for an error or a log line.
    pub(crate) fn redact_diagnostic(&self, text: &str) -> String {
        self.with_credentials(|credentials| {
            let guesses = self.url.iter().chain(&self.guesses).chain(&self.host);
            let all: Vec<_> = credentials.iter().copied().chain(guesses).collect();
            redact(text, &all).into_owned()
        })
    }

    fn redact_result<'a>(&self, text: &'a str, credentials: &[&String]) -> Cow<'a, str> {
        let text = self.url.iter().fold(Cow::from(text), |text, url| {
            if text.contains(url) { redact_whole_url(&text, url).into() } else { text }
        });
        match redact(&text, credentials) {
            Cow::Owned(redacted) => redacted.into(),
            Cow::Borrowed(_) => text,
        }
    }

    fn with_credentials<T>(&self, apply: impl FnOnce(&[&String]) -> T) -> T {
        let rotated = self.rotated.lock().clone();
        let rotated = rotated.iter().flat_map(|value| &value.spellings);
        apply(&self.credentials.iter().chain(rotated).collect::<Vec<_>>())
    }
}

fn hide_long(spellings: &[String]) -> Vec<Secret> {
    let long = spellings.iter().filter(|spelling| spelling.len() >= MIN_CREDENTIAL_LENGTH);
    long.map(|spelling| Secret::new(spelling)).collect()
}

fn is_bearer(value: &str) -> bool {
    value.trim().split_once(' ').is_some_and(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
}

/// Hides `url` wherever it is not just the start of a longer path.
fn redact_whole_url(text: &str, url: &str) -> String {
    let mut parts = text.split(url);
    let mut redacted = parts.next().unwrap_or_default().to_owned();
    for after in parts {
        let rest = after.trim_start_matches(['/', '.', '-', '_', '~', '%']);
        let goes_on = rest.starts_with(char::is_alphanumeric);
        redacted.extend([if goes_on { url } else { "[redacted]" }, after]);
    }
    redacted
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
    fn a_result_keeps_ordinary_words_and_loses_the_passwords_inside_values() {
        let mut secrets = Secrets::default();
        for (name, value) in [
            ("SECRETS_REGION", "us-east-1"),
            ("AUTH_TENANT", "marketing"),
            ("PRIVATE_CHANNEL", "engineering"),
            ("AZURE_KEY_VAULT_URL", "https://vault.example"),
            ("DATABASE_URL", "postgres://postgres:postgres@localhost/db"),
            ("SQL", "Server=x;Password=hush&one;Auth Mode=integrated"),
            ("ODBC", "UID=a;PWD={hush;two}"),
            ("REDIS", "cache:6380,password=hush-three,ssl=True"),
            ("LIBPQ", "host=db password='hush four' user=app"),
            ("API", "https://api.example/?token=hush-five&page=1"),
        ] {
            secrets.add_setting(name, value);
        }
        let words = "us-east-1 marketing engineering https://vault.example postgres";
        assert_eq!(secrets.redact_diagnostic(words), ["[redacted]"; 5].join(" "));

        let mut result =
            format!("{words} a:postgres@b hush&one hush;two hush-three hush four hush-five");
        secrets.redact(&mut result);
        assert_eq!(result, format!("{words} a[redacted]b{}", " [redacted]".repeat(5)));
    }

    #[test]
    fn links_to_the_host_survive_in_results_alone() {
        let mut secrets = Secrets::default();
        secrets.add_address(&"https://docs.example/mcp".parse().unwrap());
        let mut result = "https://docs.example/mcp found https://docs.example/tides".to_owned();
        assert_eq!(secrets.redact_diagnostic(&result), "[redacted] found https://[redacted]/tides");
        secrets.redact(&mut result);
        assert_eq!(result, "[redacted] found https://docs.example/tides");

        let mut links = r"https://docs.example/mcp/setup, https://docs.example/mcp.\n".to_owned();
        secrets.redact(&mut links);
        assert_eq!(links, r"https://docs.example/mcp/setup, [redacted].\n");
    }
}
