//! Recognizing a secret by its name or its prefix.

/// What the API key of a Band agent starts with.
pub const AGENT_KEY_PREFIXES: &[&str] = &["band_a_", "thnv_a_"];
/// What the API key of a Band user starts with.
pub const USER_KEY_PREFIXES: &[&str] = &["band_u_", "thnv_u_"];

/// Whether `text` is one Band key, and nothing else.
pub fn is_band_key(text: &str) -> bool {
    let mut prefixes = AGENT_KEY_PREFIXES.iter().chain(USER_KEY_PREFIXES);
    let rest = prefixes.find_map(|prefix| text.strip_prefix(prefix));
    rest.is_some_and(|rest| !rest.is_empty() && rest.bytes().all(|byte| byte.is_ascii_graphic()))
}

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

/// These make `key`, `pass` or `token` an ordinary word, as in `PROJECT_KEY` and `MAX_TOKENS`.
#[rustfmt::skip]
const ORDINARY_WORDS: [&str; 12] = [
    "projectkey", "spacekey", "issuekey", "partitionkey", "sortkey", "cachekey", "publickey", "hotkey",
    "monkey", "bypass", "compass", "maxtoken",
];

/// Whether a variable, flag or header is named as a credential itself: its last word is a secret's
/// name. Unlike [`is_secret_setting`], it leaves out `TOKEN_FILE` and `AUTH_TENANT`.
pub fn is_credential_setting(name: &str) -> bool {
    let letters = name.replace(|c: char| !c.is_ascii_alphabetic(), "").to_ascii_lowercase();
    let last_word = name.rsplit(|c: char| !c.is_ascii_alphabetic()).find(|word| !word.is_empty());
    let singular = letters.strip_suffix('s').unwrap_or(&letters);
    last_word.is_some_and(is_secret_setting)
        && name != "PWD"
        && !ORDINARY_WORDS.iter().any(|word| letters.ends_with(word) || singular.ends_with(word))
}
