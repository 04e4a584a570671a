//! Which Band to talk to, and with which keys.

use std::{io, path::PathBuf};

use band_mcp_api::{BaseUrl, Key};
use band_mcp_sanitize::Secret;
use band_mcp_tools::Scope;
use parking_lot::Mutex;

use super::{
    Purpose, SandboxSettings,
    sources::{Given, Origin, Sources},
    table::{AGENT_KEY, AGENT_KEY_FILE, BASE_URL, Setting, Trust, USER_KEY, USER_KEY_FILE},
    text::{is_placeholder, read_secret},
};

pub(crate) enum Platform {
    Live { base_url: BaseUrl, keys: Vec<(Scope, Key)> },
    Sandbox(SandboxSettings),
}

/// The settings that belong to one scope's key.
#[derive(Clone, Copy)]
struct KeyKind {
    key: &'static Setting,
    file: &'static Setting,
    /// The other scope's prefixes, and what such a key is.
    foreign: (&'static [&'static str], &'static str),
}

impl KeyKind {
    fn of(scope: Scope) -> Self {
        if scope == Scope::Agent {
            let foreign = (band_mcp_sanitize::USER_KEY_PREFIXES, "a user's key, not an agent's");
            Self { key: AGENT_KEY, file: AGENT_KEY_FILE, foreign }
        } else {
            let foreign = (band_mcp_sanitize::AGENT_KEY_PREFIXES, "an agent's key, not a user's");
            Self { key: USER_KEY, file: USER_KEY_FILE, foreign }
        }
    }

    /// The key, or what `text` holds instead.
    fn check(self, text: &str) -> Result<Key, &'static str> {
        let (prefixes, other_kind) = self.foreign;
        if is_placeholder(text) {
            return Err("a placeholder that nothing has filled in");
        }
        if prefixes.iter().any(|prefix| text.starts_with(prefix)) {
            return Err(other_kind);
        }
        let key = Key::new(text).ok().filter(|_| !text.contains(['"', '\'']));
        key.ok_or("a space, a quote or another character that no key has")
    }
}

impl Platform {
    /// The variable that holds `scope`'s key.
    pub(crate) fn key_variable(scope: Scope) -> &'static Setting {
        KeyKind::of(scope).key
    }

    pub(super) fn read(sources: &mut Sources, scopes: &[Scope], purpose: Purpose) -> Self {
        let (mut base_url, mut keys) = (BaseUrl::default(), Vec::new());
        if purpose == Purpose::List {
            return Self::Live { base_url, keys };
        }

        for &scope in scopes {
            if let Some((given, key)) = read_key(sources, scope, purpose) {
                sources.has_outside_key |= !sources.file_agrees(&given);
                keys.push((scope, key));
            }
        }
        // `config` may run without a key, and the client would then supply one from elsewhere.
        let keys_belong = !sources.has_outside_key && keys.len() == scopes.len();
        // This one is refused rather than ignored, since ignoring it would send the key to another platform.
        if let Some(given) = sources.get(BASE_URL) {
            match given.text().parse() {
                Ok(url) if url == base_url => {}
                Ok(_) if given.origin == Origin::ImplicitFile && !keys_belong => sources.refuse(
                    format!("{given} is trusted only with keys from that same file, which may be a stranger's"),
                    "if the file is yours, pass --env-file .env",
                ),
                Ok(url) => base_url = url,
                Err(error) => sources.refuse(
                    format!("{given} cannot work: {error}"),
                    format!("leave it unset for {base_url}"),
                ),
            }
        }
        if !keys_belong {
            sources.ignore_implicit(Trust::WithItsKeys);
        }
        Self::Live { base_url, keys }
    }
}

/// The agent's key that the file at `path` holds, which is read again for each request.
pub(crate) fn agent_key_in(path: PathBuf) -> io::Result<(Key, Secret)> {
    let mut read = Vec::new();
    let key = rotating_key(KeyKind::of(Scope::Agent), path, &mut read)?;
    Ok((key, Secret::new(&read.concat())))
}

/// The user's key, if one is set.
pub(super) fn optional_user_key(sources: &mut Sources) -> Option<(Given, Key)> {
    let is_set = [USER_KEY, USER_KEY_FILE].iter().any(|setting| sources.get(setting).is_some());
    is_set.then(|| read_key(sources, Scope::Human, Purpose::Run)).flatten()
}

fn read_key(sources: &mut Sources, scope: Scope, purpose: Purpose) -> Option<(Given, Key)> {
    let kind = KeyKind::of(scope);
    let problems = sources.problems.len();
    let (direct, file) = (sources.get(kind.key), sources.get(kind.file));
    let fix = format!("set {} to the {} key itself", kind.key, scope.name());
    match (direct, file) {
        (Some(direct), Some(file)) if direct.origin == file.origin => {
            sources.refuse(format!("both {direct} and {file} are set"), "unset one of them");
            None
        }
        (Some(direct), file) if file.as_ref().is_none_or(|file| file.origin < direct.origin) => {
            sources.secrets.push(direct.text().into());
            sources.in_use.remove(kind.file.name);
            let key = kind.check(direct.text());
            let key = key.map_err(|held| sources.refuse(format!("{direct} holds {held}"), fix));
            Some((direct, key.ok()?))
        }
        (_, Some(file)) => {
            sources.in_use.remove(kind.key.name);
            let key = rotating_key(kind, file.path(), &mut sources.secrets).map_err(|error| {
                let hint =
                    format!("it takes the path of a file that holds only the {} key", scope.name());
                sources.refuse(format!("the file that {file} names cannot be used: {error}"), hint);
            });
            Some((file, key.ok()?))
        }
        _ if purpose == Purpose::Describe => {
            // The client will have to set it.
            let awaited = Given::new(kind.key, Origin::Variable, "");
            sources.in_use.insert(kind.key.name, awaited);
            None
        }
        _ => {
            if std::env::var_os("BAND_MCP_CONFIG").is_some() {
                sources.refuse(
                    "a program under `band-mcp run` gets no key",
                    "post the call to $BAND_MCP_URL with $BAND_MCP_TOKEN, as the page on hosting shows",
                );
            } else if sources.problems.len() == problems {
                sources.refuse(
                    format!("the {} scope has no key: {} is not set", scope.name(), kind.key),
                    format!(
                        "set it or {}, pass {}, or try --sandbox, which needs none; BAND_API_KEY is not read",
                        kind.file, kind.key.dashed_flag()
                    ),
                );
            }
            None
        }
    }
}

/// Reads the file for each request. While it is being replaced, the last good key serves.
fn rotating_key(kind: KeyKind, path: PathBuf, secrets: &mut Vec<String>) -> io::Result<Key> {
    let may_change = path.is_file();
    let read = move || {
        let key = read_secret(&path)?;
        kind.check(&key).map_err(|held| io::Error::other(format!("it holds {held}")))?;
        io::Result::Ok(key)
    };
    let first = read()?;
    secrets.push(first.clone());
    if !may_change {
        // A pipe, as from `<(…)`, gives its key once, and opening it again would block.
        return Key::new(&first).map_err(io::Error::other);
    }
    let last_good = Mutex::new((first, true));
    Ok(Key::rotating(move || {
        let (key, was_readable) = &mut *last_good.lock();
        match read() {
            Ok(fresh) => (*key, *was_readable) = (fresh, true),
            Err(error) if std::mem::take(was_readable) => {
                tracing::warn!(
                    "{} cannot be used, so its last key stays in use: {error}",
                    kind.file
                );
            }
            Err(_) => {}
        }
        Ok(key.clone())
    }))
}
