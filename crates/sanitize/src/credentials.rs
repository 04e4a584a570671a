//! Finding other people's credentials in settings, such as a model provider's key among the variables.

use std::path::Path;

use percent_encoding::percent_decode_str;

use crate::{
    names::{is_credential_setting, is_secret_setting},
    secret::Secret,
};

/// A shorter credential may be an ordinary word, such as the password `postgres`, so it is not hidden.
pub const MIN_CREDENTIAL_LENGTH: usize = 20;
const MIN_RANDOM_RUN: usize = 16;

/// The credentials in a variable: its value if it is named as one and is no path, and a URL's password.
pub fn credentials_in(name: &str, value: &str) -> Vec<Secret> {
    let value = value.trim();
    let mut found = Vec::new();
    // `SECRET_KEY_BASE` holds one and `TOKEN_URL` does not, so for such names the value decides.
    let is_named_so =
        is_credential_setting(name) || (is_secret_setting(name) && looks_random(value));
    if is_named_so && !is_path(value) {
        found.push(value.to_owned());
        // A log shows a key of several lines one line at a time. Its `-----BEGIN` line is no secret.
        let lines = value.lines().map(str::trim).filter(|line| !line.starts_with("-----"));
        found.extend(lines.map(str::to_owned));
        found.extend(after_scheme(value).map(str::to_owned));
    }
    if let Some(password) = password_of_url(value) {
        found.push(password.to_owned());
        found.push(percent_decode_str(password).decode_utf8_lossy().into_owned());
    }
    found.retain(|credential| credential.chars().count() >= MIN_CREDENTIAL_LENGTH);
    found.sort_unstable();
    found.dedup();
    found.iter().map(|credential| Secret::new(credential)).collect()
}

/// Whether it is one word with a long run of letters and digits, which no name, address or UUID has.
fn looks_random(value: &str) -> bool {
    let is_random = |run: &str| {
        let is_mixed = run.contains(char::is_numeric) && run.contains(char::is_alphabetic);
        run.len() >= MIN_RANDOM_RUN && is_mixed
    };
    !value.contains([' ', ':']) && value.split(|c: char| !c.is_ascii_alphanumeric()).any(is_random)
}

/// The token in a value such as `Bearer abc`.
fn after_scheme(value: &str) -> Option<&str> {
    let (scheme, token) = value.split_once(' ')?;
    let is_scheme = ["basic", "bearer", "token"].iter().any(|it| scheme.eq_ignore_ascii_case(it));
    is_scheme.then(|| token.trim())
}

/// A URL parser would refuse the passwords that people leave unescaped, and lists of several hosts.
fn password_of_url(value: &str) -> Option<&str> {
    let (_scheme, rest) = value.split_once("://")?;
    let before_query = rest.split(['?', ' ']).next()?;
    let (user_and_password, _host) = before_query.rsplit_once('@')?;
    let (user, password) = user_and_password.split_once(':')?;
    (!user.contains('/')).then_some(password)
}

fn is_path(value: &str) -> bool {
    let has_drive = value.get(1..3).is_some_and(|after_letter| after_letter == r":\");
    let is_rooted = has_drive || ["/", "~/", "./", "../"].iter().any(|it| value.starts_with(it));
    // One random key in 64 starts with a slash.
    let is_in_base64 = |c: char| c.is_ascii_alphanumeric() || "+/=".contains(c);
    let may_be_a_key = value.chars().all(is_in_base64) && value.contains(char::is_uppercase);
    (is_rooted && !may_be_a_key) || Path::new(value).exists()
}
