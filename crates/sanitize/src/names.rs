//! Recognizing a secret by its name or its prefix.

/// What the API key of a Band agent starts with.
pub const AGENT_KEY_PREFIXES: &[&str] = &["band_a_", "thnv_a_"];
/// What the API key of a Band user starts with.
pub const USER_KEY_PREFIXES: &[&str] = &["band_u_", "thnv_u_"];

/// The words that name a secret anywhere.
#[rustfmt::skip]
const SECRET_NAMES: [&str; 14] = [
    "accesskey", "apikey", "privatekey", "secretkey", "passphrase", "passwd", "password",
    "authorization", "cookie", "credential", "credentials", "dsn", "secret", "token",
];
/// These name one too in a setting, but are ordinary as a tool's argument, like a store's `key`.
const ONLY_IN_SETTINGS: [&str; 5] = ["auth", "key", "pass", "private", "pwd"];

/// Whether a JSON field holds a secret: its name ends in a secret name, in any case and with any
/// separators. Plurals do not count, or `max_tokens` would.
pub(crate) fn is_secret_field(name: &str) -> bool {
    let name = name.replace(|c: char| !c.is_ascii_alphabetic(), "").to_ascii_lowercase();
    SECRET_NAMES.iter().any(|end| name.ends_with(end))
}

/// Whether a variable or flag holds a secret: any of its words ends in a secret name or its plural,
/// as in `PGPASSWORD` and `--api-keys`, or is `pat` (a personal access token).
pub fn is_secret_setting(name: &str) -> bool {
    name.to_ascii_lowercase().split(|c: char| !c.is_ascii_alphabetic()).any(|word| {
        let singular = word.strip_suffix('s').unwrap_or(word);
        let mut names = SECRET_NAMES.iter().chain(&ONLY_IN_SETTINGS);
        word == "pat" || names.any(|end| word.ends_with(end) || singular.ends_with(end))
    })
}

/// A setting whose name ends in one of these says something about a secret, and is not the secret.
#[rustfmt::skip]
const ABOUT_A_SECRET: [&str; 27] = [
    "dir", "directory", "file", "folder", "path", "sock", "domain", "endpoint", "host", "server",
    "header", "id", "name", "prefix", "user", "username", "email", "audience", "scope", "scopes",
    "format", "method", "mode", "provider", "scheme", "store", "type",
];
/// These make `key`, `pass`, `auth` or `token` an ordinary word, as in `PROJECT_KEY` and `MAX_TOKENS`.
#[rustfmt::skip]
const ORDINARY_WORDS: [&str; 14] = [
    "projectkey", "spacekey", "issuekey", "partitionkey", "sortkey", "cachekey", "publickey", "hotkey",
    "monkey", "bypass", "compass", "maxtoken", "authurl", "tokenurl",
];

/// Whether a variable, flag or header is named as a credential itself. Unlike [`is_secret_setting`],
/// it leaves out what merely mentions one, such as `TOKEN_FILE` and `AUTH_MODE`.
pub fn is_credential_setting(name: &str) -> bool {
    let letters = name.replace(|c: char| !c.is_ascii_alphabetic(), "").to_ascii_lowercase();
    let last_word = name.rsplit(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default();
    let singular = letters.strip_suffix('s').unwrap_or(&letters);
    is_secret_setting(name)
        && name != "PWD"
        && !ABOUT_A_SECRET.iter().any(|word| last_word.eq_ignore_ascii_case(word))
        && !ORDINARY_WORDS.iter().any(|word| letters.ends_with(word) || singular.ends_with(word))
}
