//! Recognizing a secret by its name or its prefix.

/// What the API key of a Band agent starts with.
pub const AGENT_KEY_PREFIXES: [&str; 2] = ["band_a_", "thnv_a_"];
/// What the API key of a Band user starts with.
pub const USER_KEY_PREFIXES: [&str; 2] = ["band_u_", "thnv_u_"];

/// Where a word names a secret.
#[derive(PartialEq)]
enum Scope {
    Anywhere,
    /// As a tool's argument the word is ordinary, like the `key` of a key-value store.
    Settings,
}

const SECRET_NAMES: [(&str, Scope); 19] = [
    ("accesskey", Scope::Anywhere),
    ("apikey", Scope::Anywhere),
    ("auth", Scope::Settings),
    ("authorization", Scope::Anywhere),
    ("cookie", Scope::Anywhere),
    ("credential", Scope::Anywhere),
    ("credentials", Scope::Anywhere),
    ("dsn", Scope::Anywhere),
    ("key", Scope::Settings),
    ("pass", Scope::Settings),
    ("passphrase", Scope::Anywhere),
    ("passwd", Scope::Anywhere),
    ("password", Scope::Anywhere),
    ("private", Scope::Settings),
    ("privatekey", Scope::Anywhere),
    ("pwd", Scope::Settings),
    ("secret", Scope::Anywhere),
    ("secretkey", Scope::Anywhere),
    ("token", Scope::Anywhere),
];

/// Whether a JSON field holds a secret: its name ends in a secret name, in any case and with any
/// separators. Plurals do not count, or `max_tokens` would.
pub(crate) fn is_secret_field(name: &str) -> bool {
    let name = name.replace(|c: char| !c.is_ascii_alphabetic(), "").to_ascii_lowercase();
    SECRET_NAMES.iter().any(|(end, scope)| *scope == Scope::Anywhere && name.ends_with(end))
}

/// Whether a variable or flag holds a secret: any of its words ends in a secret name or its plural,
/// as in `PGPASSWORD` and `--api-keys`, or is `pat` (a personal access token).
pub fn is_secret_setting(name: &str) -> bool {
    name.to_ascii_lowercase().split(|c: char| !c.is_ascii_alphabetic()).any(|word| {
        let singular = word.strip_suffix('s').unwrap_or(word);
        word == "pat"
            || SECRET_NAMES.iter().any(|(end, _)| word.ends_with(end) || singular.ends_with(end))
    })
}
