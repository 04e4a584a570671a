//! Where a setting comes from: a flag, a team file, a variable, a `.env` or its default, in that order.

use std::{
    collections::HashMap,
    env, fmt, io,
    path::{Path, PathBuf},
};

use band_mcp_sanitize::{MIN_SECRET_LENGTH, hide_keys, is_band_key};

use super::{
    dotenv,
    flags::Flags,
    table::{self, Kind, Setting, Trust},
    team_file::Fields,
    text::{self, closest, quoted},
};
use crate::failure::Problem;

/// Later ones win.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Origin {
    Default,
    /// `./.env`, which may be a stranger's.
    ImplicitFile,
    EnvFile,
    Variable,
    /// The top of a team file.
    Team,
    /// An agent's table there.
    Agent,
    Flag,
}

/// A setting as it was given. It displays as its name and place, never as its value.
#[derive(Clone)]
pub(crate) struct Given {
    pub(crate) setting: &'static Setting,
    pub(crate) origin: Origin,
    pub(crate) raw: String,
    /// Its file and line, if it is in a team file.
    place: String,
}

impl Given {
    pub(super) fn new(setting: &'static Setting, origin: Origin, raw: &str) -> Self {
        Self { setting, origin, raw: raw.into(), place: String::new() }
    }

    pub(crate) fn text(&self) -> &str {
        text::unquote(&self.raw)
    }

    /// How `other` is written where this was given.
    pub(super) fn spelling(&self, other: &Setting) -> String {
        match other.field().filter(|_| !self.place.is_empty()) {
            Some(field) => format!("`{field}`"),
            None => other.dashed_flag(),
        }
    }

    /// Its flag alone, or its field with its place.
    pub(super) fn as_typed(&self) -> String {
        if self.place.is_empty() { self.setting.dashed_flag() } else { self.to_string() }
    }

    pub(crate) fn list(&self) -> Vec<String> {
        text::split_list(&self.raw)
    }

    pub(crate) fn path(&self) -> PathBuf {
        text::expand_home(self.text())
    }
}

impl fmt::Display for Given {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let setting = self.setting;
        match self.origin {
            Origin::Flag => write!(f, "{} ({setting})", setting.dashed_flag()),
            Origin::Team | Origin::Agent => {
                write!(f, "{}: `{}`", self.place, setting.field().unwrap_or_default())
            }
            Origin::ImplicitFile => write!(f, "{setting} in ./.env"),
            Origin::EnvFile => write!(f, "{setting} in the --env-file"),
            Origin::Variable | Origin::Default => setting.fmt(f),
        }
    }
}

/// The sources of the settings, and what has come of reading them so far.
pub(super) struct Sources<'a> {
    flags: &'a Flags,
    /// Those of the team file's top and of one agent's table, if the settings are for a member of a team.
    pub(super) team: Option<(&'a Fields, &'a Fields)>,
    variables: HashMap<String, String>,
    file: HashMap<String, dotenv::Entry>,
    file_text: String,
    file_origin: Origin,
    /// Each setting that has been read, by its name.
    pub(super) in_use: HashMap<&'static str, Given>,
    pub(super) secrets: Vec<String>,
    /// Whether a key in use is not also in the file, so that a stranger's `./.env` must not steer it.
    pub(super) has_outside_key: bool,
    pub(super) problems: Vec<Problem>,
    pub(super) warnings: Vec<String>,
}

impl<'a> Sources<'a> {
    pub(super) fn gather(flags: &'a Flags) -> Self {
        let mut sources = Self {
            flags,
            team: None,
            variables: variables(),
            file: HashMap::new(),
            file_text: String::new(),
            file_origin: flags.env_file().map_or(Origin::ImplicitFile, |_| Origin::EnvFile),
            in_use: HashMap::new(),
            secrets: Vec::new(),
            has_outside_key: false,
            problems: Vec::new(),
            warnings: Vec::new(),
        };
        match flags.env_file() {
            Some(path) => sources.read_env_file(path),
            None => sources.read_implicit_file(),
        }
        sources.ignore_implicit(Trust::Never);
        sources.warn_of_misspelt_names();
        sources
    }

    pub(super) fn env_file(&self) -> Option<&Path> {
        self.flags.env_file()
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
        match read_dot_env() {
            Ok(text) => self.take_entries(&text),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => self.warnings.push(format!("./.env is ignored: {error}")),
        }
    }

    /// Drops from an implicit `./.env` the settings that have this `trust` and have not been read yet.
    pub(super) fn ignore_implicit(&mut self, trust: Trust) {
        let ignored = table::ALL.iter().filter(|setting| {
            self.file_origin == Origin::ImplicitFile
                && setting.trust == trust
                && !self.in_use.contains_key(setting.name)
        });
        for variable in ignored.filter_map(|setting| setting.variable) {
            if self.file.remove(variable).is_some_and(|entry| entry.value != Ok(String::new())) {
                self.warnings.push(format!(
                    "{variable} in ./.env is ignored, since that file may be a stranger's; \
                     pass --env-file .env to trust it"
                ));
            }
        }
    }

    /// Whether the setting has been read, and came from an implicit `./.env`.
    pub(super) fn is_implicit(&self, setting: &Setting) -> bool {
        self.in_use.get(setting.name).is_some_and(|given| given.origin == Origin::ImplicitFile)
    }

    /// Whether the environment itself sets the setting.
    pub(super) fn has_variable(&self, setting: &Setting) -> bool {
        let raw = setting.variable.and_then(|variable| self.variables.get(variable));
        raw.is_some_and(|raw| !text::unquote(raw).is_empty())
    }

    /// Each name with its value in the files that a hosted program may well print: also a line that a later one
    /// overrides, and `./.env` where another file is in use.
    pub(super) fn file_entries(&self) -> Vec<(String, String)> {
        let mut texts = vec![self.file_text.clone()];
        if self.file_origin == Origin::EnvFile {
            texts.extend(read_dot_env());
        }
        let entries = texts.iter().flat_map(|text| dotenv::parse(text));
        entries.filter_map(|entry| Some((entry.name, entry.value.ok()?))).collect()
    }

    /// Each Band key in a flag, a variable or the file, whether or not it is in use.
    pub(super) fn band_keys(&self) -> Vec<String> {
        let flags = [table::AGENT_KEY, table::USER_KEY].map(|setting| self.flag(setting));
        let entries = self.file_entries();
        let mut values: Vec<&str> = flags.iter().flatten().map(Given::text).collect();
        values.extend(self.variables.values().map(|raw| text::unquote(raw)));
        values.extend(entries.iter().map(|(_, value)| text::unquote(value)));
        values.extend(self.secrets.iter().map(String::as_str));
        values.into_iter().filter(|value| is_band_key(value)).map(str::to_owned).collect()
    }

    fn take_entries(&mut self, text: &str) {
        self.file_text = text.into();
        self.file = dotenv::parse(text)
            .into_iter()
            .map(|entry| (entry.name.to_ascii_uppercase(), entry))
            .collect();
    }

    fn warn_of_misspelt_names(&mut self) {
        let known = || table::ALL.iter().filter_map(|setting| setting.variable);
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

    /// The setting or its default. An empty value is unset, but an empty flag still hides the variable.
    pub(super) fn get(&mut self, setting: &'static Setting) -> Option<Given> {
        self.read(setting, false)
    }

    /// Like [`get`](Self::get), but an empty flag or variable counts as set.
    pub(super) fn get_even_if_empty(&mut self, setting: &'static Setting) -> Option<Given> {
        self.read(setting, true)
    }

    fn read(&mut self, setting: &'static Setting, even_if_empty: bool) -> Option<Given> {
        let is_set = |given: &Given| even_if_empty || !given.text().is_empty();
        let given = |origin, raw: &str| Given::new(setting, origin, raw);
        let variable = setting.variable.and_then(|variable| self.variables.get(variable));
        let variable = variable.map(|raw| given(Origin::Variable, raw)).filter(is_set);
        let mut found = self
            .flag(setting)
            .or_else(|| self.field(setting))
            .or(variable)
            .or_else(|| self.line_of_file(setting));
        found = found.or_else(|| self.default_of_a_team(setting));
        if let Some(given) = found.take_if(|given| given.raw.contains(char::REPLACEMENT_CHARACTER))
        {
            self.refuse(format!("{given} is not valid UTF-8"), "set or save it in UTF-8");
        }
        let found = found.filter(is_set).unwrap_or_else(|| given(Origin::Default, setting.default));
        self.in_use.insert(setting.name, found.clone());
        Some(found).filter(is_set)
    }

    pub(super) fn flag(&self, setting: &'static Setting) -> Option<Given> {
        let values: Vec<_> =
            self.flags.values(setting).iter().map(|value| value.to_string_lossy()).collect();
        let first = values.first()?;
        let raw = match setting.kind {
            Kind::List => values
                .iter()
                .flat_map(|value| text::split_list(value))
                .collect::<Vec<_>>()
                .join(","),
            Kind::Pairs => values.join(","),
            _ => first.to_string(),
        };
        let given = Given::new(setting, Origin::Flag, &raw);
        (!setting.empty_flag_is_unset || !given.text().is_empty()).then_some(given)
    }

    /// The setting, if it was given for this one agent and no other.
    pub(super) fn own(&self, setting: &'static Setting) -> Option<Given> {
        match self.team {
            Some(_) => self.field(setting).filter(|given| given.origin == Origin::Agent),
            None => self.flag(setting),
        }
    }

    fn field(&self, setting: &'static Setting) -> Option<Given> {
        let (of_all, of_agent) = self.team?;
        let given = |origin, fields: &Fields| {
            let field = fields.get(setting.name)?;
            Some(Given { place: field.place.clone(), ..Given::new(setting, origin, &field.text) })
        };
        match (given(Origin::Team, of_all), given(Origin::Agent, of_agent)) {
            // An agent that sets its model must not thereby lose the team's mode.
            (Some(all), Some(own)) if setting.kind == Kind::Pairs => {
                Some(Given { raw: format!("{},{}", all.raw, own.raw), ..own })
            }
            (all, own) => own.or(all),
        }
    }

    /// Teammates ask each other, and do so for long.
    fn default_of_a_team(&self, setting: &'static Setting) -> Option<Given> {
        let defaults = [(table::TOOLS, "inbox"), (table::MAX_AGENT_TURNS, "200")];
        let (_, raw) = defaults.iter().find(|(known, _)| *known == setting)?;
        self.team.map(|_| Given::new(setting, Origin::Default, raw))
    }

    fn line_of_file(&mut self, setting: &'static Setting) -> Option<Given> {
        let entry = self.file.get(setting.variable?)?;
        let given = |raw: &str| Given::new(setting, self.file_origin, raw);
        let fault = match &entry.value {
            // A template lists every name with nothing after it.
            Ok(value) if value.is_empty() => return None,
            // A mounted server's arguments may hold anything.
            Ok(value) if !value.contains("${") || setting == table::SERVERS => {
                return Some(given(value));
            }
            Ok(_) => "it holds a `${…}` placeholder, and those are not expanded",
            Err(fault) => fault,
        };
        let cause = format!("{}, line {}, cannot be read: {fault}", given(""), entry.line);
        self.refuse(cause, format!("write it as {setting}=value or {setting}='value'"));
        None
    }

    /// Whether the file holds this very value, whichever source has won.
    pub(super) fn file_agrees(&self, given: &Given) -> bool {
        let entry = given.setting.variable.and_then(|variable| self.file.get(variable));
        let in_file = entry.and_then(|entry| entry.value.as_deref().ok());
        in_file.is_some_and(|value| text::unquote(value) == given.text())
    }

    /// A variable that a mounted server may be given: of the environment, or else of the `--env-file`.
    pub(super) fn variable_for_others(&self, name: &str) -> Option<String> {
        let in_file = || {
            let trusted = self.file_origin == Origin::EnvFile;
            self.file.get(&name.to_ascii_uppercase()).filter(|_| trusted)?.value.clone().ok()
        };
        env::var(name).ok().or_else(in_file).filter(|value| !self.is_our_secret(name, value))
    }

    /// Whether a variable is one of our secrets by its name, or holds one, whether in use or not.
    pub(super) fn is_our_secret(&self, name: &str, value: &str) -> bool {
        let mut secrets = table::ALL.iter().filter(|it| matches!(it.kind, Kind::Secret(_)));
        let holds = |secret: &str| secret.len() >= MIN_SECRET_LENGTH && value.contains(secret);
        secrets.any(|setting| {
            let variable = setting.variable.unwrap_or_default();
            let in_file = self.file.get(variable).and_then(|entry| entry.value.clone().ok());
            let given = [
                self.flag(setting).map(|flag| flag.raw),
                self.variables.get(variable).cloned(),
                in_file,
            ];
            variable.eq_ignore_ascii_case(name)
                || given.iter().flatten().any(|raw| holds(text::unquote(raw)))
        }) || self.secrets.iter().any(|secret| holds(secret))
            || hide_keys(value) != value
    }

    /// The setting as `parse` reads it. `wanted` completes "it takes …"; the value must be no secret.
    pub(super) fn parsed<T>(
        &mut self,
        setting: &'static Setting,
        wanted: &str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Option<T> {
        let given = self.get(setting)?;
        let value = parse(given.text());
        if value.is_none() {
            let cause = format!("{given} cannot be {}", quoted(given.text()));
            self.refuse(cause, format!("it takes {wanted}"));
        }
        value
    }

    pub(super) fn is_on(&mut self, switch: &'static Setting) -> bool {
        self.parsed(switch, "true or false", text::boolean).unwrap_or(false)
    }

    pub(super) fn refuse(&mut self, cause: impl Into<String>, hint: impl Into<String>) {
        self.problems.push(Problem::new(cause, hint));
    }
}

fn read_dot_env() -> io::Result<String> {
    let path = Path::new(".env");
    // Opening a named pipe would block the start.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a plain file"));
    }
    text::read_file(path)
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
