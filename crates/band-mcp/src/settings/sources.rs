//! Where a setting comes from: a flag, a variable, or a file, in that order.

use std::{
    collections::HashMap,
    env, fmt, io,
    path::{Path, PathBuf},
};

use super::{
    dotenv,
    text::{self, closest, quoted},
};
use crate::{cli::Flags, failure::Problem};

/// Every variable that the command reads, with its flag.
const VARIABLES: [(&str, &str); 25] = [
    ("BAND_AGENT_KEY", "--agent-key"),
    ("BAND_USER_KEY", "--user-key"),
    ("BAND_AGENT_KEY_FILE", ""),
    ("BAND_USER_KEY_FILE", ""),
    ("BAND_BASE_URL", ""),
    ("BAND_LOG_LEVEL", ""),
    ("BAND_MCP_SCOPE", "--scope"),
    ("BAND_MCP_TOOLS", "--tools"),
    ("BAND_MCP_ROOM_ID", "--room-id"),
    ("BAND_MCP_READ_ONLY", "--read-only"),
    ("BAND_MCP_ALLOW", "--allow"),
    ("BAND_MCP_DENY", "--deny"),
    ("BAND_MCP_TIMEOUT", "--timeout"),
    ("BAND_MCP_TOKEN", ""),
    ("BAND_MCP_NO_AUTH", "--no-auth"),
    ("BAND_MCP_ACTIVITY_LOG", "--activity-log"),
    ("BAND_MCP_NARRATE", "--narrate"),
    ("BAND_MCP_SERVERS", ""),
    ("BAND_MCP_SERVICE_ACCOUNT_TOKEN_FILE", ""),
    ("TRANSPORT", "--transport"),
    ("HOST", "--host"),
    ("PORT", "--port"),
    ("ALLOWED_HOSTS", ""),
    ("ALLOWED_ORIGINS", ""),
    ("ENABLE_DNS_REBINDING_PROTECTION", ""),
];

/// Later ones win.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Origin {
    /// `./.env`, which may be a stranger's.
    ImplicitFile,
    EnvFile,
    Variable,
    Flag,
}

/// A setting as it was given. It displays as its name and place, never as its value.
#[derive(Clone)]
pub(super) struct Given {
    variable: &'static str,
    pub(super) origin: Origin,
    pub(super) raw: String,
}

impl Given {
    pub(super) fn text(&self) -> &str {
        text::unquote(&self.raw)
    }
}

impl fmt::Display for Given {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let flag =
            VARIABLES.iter().find(|(variable, _)| *variable == self.variable).map(|(_, flag)| flag);
        match (self.origin, flag) {
            (Origin::Flag, Some(flag)) => write!(f, "{flag} ({})", self.variable),
            (Origin::ImplicitFile, _) => write!(f, "{} in ./.env", self.variable),
            (Origin::EnvFile, _) => write!(f, "{} in the --env-file", self.variable),
            _ => f.write_str(self.variable),
        }
    }
}

/// The three sources, and everything that was wrong with what has been read from them.
pub(super) struct Sources {
    flags: HashMap<&'static str, String>,
    variables: HashMap<String, String>,
    file: HashMap<String, dotenv::Entry>,
    file_origin: Origin,
    pub(super) problems: Vec<Problem>,
    pub(super) warnings: Vec<String>,
}

impl Sources {
    pub(super) fn gather(flags: &Flags) -> Self {
        let mut sources = Self {
            flags: flag_values(flags),
            variables: variables(),
            file: HashMap::new(),
            file_origin: if flags.env_file.is_some() {
                Origin::EnvFile
            } else {
                Origin::ImplicitFile
            },
            problems: Vec::new(),
            warnings: Vec::new(),
        };
        match &flags.env_file {
            Some(path) => sources.read_env_file(path),
            None => sources.read_implicit_file(),
        }
        sources.warn_of_misspelt_names();
        sources
    }

    fn read_env_file(&mut self, path: &Path) {
        match text::read_file(path) {
            Ok(text) => self.take_entries(&text),
            Err(error) => self.refuse(
                format!("the --env-file {} cannot be read: {error}", path.display()),
                "name a text file of NAME=value lines",
            ),
        }
    }

    fn read_implicit_file(&mut self) {
        let path = Path::new(".env");
        // Opening a named pipe would block the start.
        let read = path.metadata().and_then(|file| {
            if file.is_file() {
                text::read_file(path)
            } else {
                Err(io::Error::other("it is not a plain file"))
            }
        });
        match read {
            Ok(text) => self.take_entries(&text),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => self.warnings.push(format!("./.env is ignored: {error}")),
        }
        let ours = VARIABLES.iter().map(|(variable, _)| variable);
        for variable in ours.filter(|variable| needs_trust(variable)) {
            self.distrust(variable);
        }
    }

    /// Ignores what the implicit file says about `variable`.
    pub(super) fn distrust(&mut self, variable: &str) {
        if self.file.remove(variable).is_some_and(|entry| entry.value != Ok(String::new())) {
            self.warnings.push(format!(
                "{variable} in ./.env is ignored, since that file may be a stranger's; \
                 pass --env-file .env to trust it"
            ));
        }
    }

    pub(super) fn flag(&self, variable: &'static str) -> Option<Given> {
        Some(Given { variable, origin: Origin::Flag, raw: self.flags.get(variable)?.clone() })
    }

    pub(super) fn is_implicit(&mut self, variable: &'static str) -> bool {
        self.get(variable).is_some_and(|given| given.origin == Origin::ImplicitFile)
    }

    fn take_entries(&mut self, text: &str) {
        self.file =
            dotenv::parse(text).into_iter().map(|entry| (entry.name.clone(), entry)).collect();
    }

    fn warn_of_misspelt_names(&mut self) {
        let known = || VARIABLES.iter().map(|(variable, _)| *variable);
        let names = self.variables.keys().chain(self.file.keys());
        for name in
            names.filter(|name| name.starts_with("BAND_MCP_") && !known().any(|ours| ours == *name))
        {
            // Kubernetes makes variables like BAND_MCP_SERVICE_HOST for a service of our name.
            if let Some(meant) =
                closest(name, known()).filter(|meant| strsim::osa_distance(name, meant) <= 2)
            {
                self.warnings.push(format!("{name} is not a setting; did you mean {meant}?"));
            }
        }
    }

    /// The setting, unless it is unset or empty. An empty flag also overrides the other sources.
    pub(super) fn get(&mut self, variable: &'static str) -> Option<Given> {
        self.find(variable, false).filter(|given| !given.text().is_empty())
    }

    /// Like [`get`](Self::get), but an empty flag or variable counts as set.
    pub(super) fn get_even_if_empty(&mut self, variable: &'static str) -> Option<Given> {
        self.find(variable, true)
    }

    fn find(&mut self, variable: &'static str, even_if_empty: bool) -> Option<Given> {
        let is_set = |value: &&String| even_if_empty || !text::unquote(value).is_empty();
        let (origin, raw) = if let Some(value) = self.flags.get(variable) {
            (Origin::Flag, value)
        } else if let Some(value) = self.variables.get(variable).filter(is_set) {
            (Origin::Variable, value)
        } else {
            // A template lists every name with nothing after it.
            let entry = self.file.get(variable).filter(|entry| entry.value != Ok(String::new()))?;
            // Other servers' arguments may hold anything.
            let unexpanded = |value: &str| value.contains("${") && variable != "BAND_MCP_SERVERS";
            let value = match &entry.value {
                Ok(value) if unexpanded(value) => {
                    Err("it holds a `${…}` placeholder, and those are not expanded")
                }
                value => value.as_ref().map_err(|fault| *fault),
            };
            match value {
                Ok(value) => (self.file_origin, value),
                Err(fault) => {
                    let given = Given { variable, origin: self.file_origin, raw: String::new() };
                    let cause = format!("{given}, line {}, cannot be read: {fault}", entry.line);
                    self.refuse(
                        cause,
                        format!("write it as {variable}=value or {variable}='value'"),
                    );
                    return None;
                }
            }
        };
        let given = Given { variable, origin, raw: raw.clone() };
        if given.raw.contains(char::REPLACEMENT_CHARACTER) {
            self.refuse(format!("{given} is not valid UTF-8"), "set or save it in UTF-8");
            return None;
        }
        Some(given)
    }

    /// Whether the file gives `variable` this very value, whichever source has won.
    pub(super) fn file_agrees(&self, given: &Given) -> bool {
        let in_file = self.file.get(given.variable).and_then(|entry| entry.value.as_deref().ok());
        in_file.is_some_and(|value| text::unquote(value) == given.text())
    }

    /// The setting as `parse` reads it. `wanted` completes "it takes …"; the value must be no secret.
    pub(super) fn parsed<T>(
        &mut self,
        variable: &'static str,
        wanted: &str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Option<T> {
        let given = self.get(variable)?;
        let value = parse(given.text());
        if value.is_none() {
            self.refuse(
                format!("{given} cannot be {}", quoted(given.text())),
                format!("it takes {wanted}"),
            );
        }
        value
    }

    pub(super) fn switch(&mut self, variable: &'static str) -> Option<bool> {
        self.parsed(variable, "true or false", |text| match text.to_ascii_lowercase().as_str() {
            "true" | "t" | "yes" | "y" | "on" | "1" => Some(true),
            "false" | "f" | "no" | "n" | "off" | "0" => Some(false),
            _ => None,
        })
    }

    pub(super) fn refuse(&mut self, cause: impl Into<String>, hint: impl Into<String>) {
        self.problems.push(Problem::new(cause, hint));
    }
}

/// A path with its leading `~/` expanded, since no shell stands between a client and us.
pub(super) fn path(given: &Given) -> PathBuf {
    let in_home =
        given.text().strip_prefix("~/").and_then(|rest| Some(env::home_dir()?.join(rest)));
    in_home.unwrap_or_else(|| given.text().into())
}

/// Whether the variable starts a program, names a file or drops the token.
fn needs_trust(variable: &str) -> bool {
    variable.ends_with("_FILE")
        || ["BAND_MCP_SERVERS", "BAND_MCP_NO_AUTH", "BAND_MCP_ACTIVITY_LOG"].contains(&variable)
}

/// Names count in any case, as they do for the Python server; the one in upper case wins.
fn variables() -> HashMap<String, String> {
    let mut variables = HashMap::new();
    for (name, value) in env::vars_os() {
        let Some(name) = name.to_str() else { continue };
        let upper = name.to_ascii_uppercase();
        if upper == name || !variables.contains_key(&upper) {
            variables.insert(upper, value.to_string_lossy().into_owned());
        }
    }
    variables
}

fn flag_values(flags: &Flags) -> HashMap<&'static str, String> {
    let list = |values: &[String]| {
        let items: Vec<_> = values.iter().flat_map(|value| text::split_list(value)).collect();
        (!values.is_empty()).then(|| items.join(","))
    };
    let switch = |on: bool| on.then(|| "true".to_owned());
    // The Python server reads an empty key or room as one that was not given.
    let filled =
        |value: &Option<String>| value.clone().filter(|value| !text::unquote(value).is_empty());
    let values = [
        ("BAND_AGENT_KEY", filled(&flags.agent_key)),
        ("BAND_USER_KEY", filled(&flags.user_key)),
        ("BAND_MCP_ROOM_ID", filled(&flags.room_id)),
        ("BAND_MCP_SCOPE", list(&flags.scope)),
        ("BAND_MCP_TOOLS", list(&flags.tools)),
        ("BAND_MCP_ALLOW", list(&flags.allow)),
        ("BAND_MCP_DENY", list(&flags.deny)),
        ("BAND_MCP_READ_ONLY", switch(flags.read_only)),
        ("BAND_MCP_NO_AUTH", switch(flags.no_auth)),
        ("BAND_MCP_NARRATE", switch(flags.narrate)),
        ("BAND_MCP_TIMEOUT", flags.timeout.clone()),
        ("BAND_MCP_ACTIVITY_LOG", flags.activity_log.clone()),
        ("TRANSPORT", flags.transport.clone()),
        ("HOST", flags.host.clone()),
        ("PORT", flags.port.clone()),
    ];
    values.into_iter().filter_map(|(variable, value)| Some((variable, value?))).collect()
}
