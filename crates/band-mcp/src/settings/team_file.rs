//! Reading a team file. Its settings stay text here, to be parsed like a flag's.

use std::{
    collections::HashMap,
    ops::Range,
    path::{Path, PathBuf},
};

use band_mcp_sanitize::is_band_key;
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use super::{
    table::{self, Kind, Setting},
    text::{closest, expand_home, quoted, read_file},
};
use crate::failure::Problem;

const VERSION: &str = "1";
const OF_THE_TEAM: [&str; 3] = ["version", "room", "agents"];
const OF_AN_AGENT: [&str; 4] = ["name", "description", "command", "key_file"];
const KEY_HINT: &str =
    "save the key in a file outside your repository, and name that file in `key_file`";
const MAX_AGENTS: usize = 100;
const MAX_NAME_CHARACTERS: usize = 60;
/// These two are Band's limits.
const MAX_DESCRIPTION_CHARACTERS: usize = 500;
const MAX_TITLE_CHARACTERS: usize = 120;

pub(super) struct TeamFile {
    pub(super) room: Option<String>,
    /// What holds for all agents.
    pub(super) fields: Fields,
    pub(super) agents: Vec<AgentEntry>,
}

pub(super) struct AgentEntry {
    pub(super) name: String,
    pub(super) description: Option<String>,
    /// The program, and its arguments.
    pub(super) command: Vec<String>,
    pub(super) command_place: String,
    pub(super) key_file: Option<PathBuf>,
    pub(super) fields: Fields,
}

/// By the name of their setting.
pub(super) type Fields = HashMap<&'static str, Field>;

pub(super) struct Field {
    /// As a flag would have it.
    pub(super) text: String,
    /// Such as "team.toml, line 3".
    pub(super) place: String,
}

type Value<'a> = Spanned<DeValue<'a>>;

/// The entries of one table that are no settings, by their names.
type Others<'a, 'i> = HashMap<&'static str, &'a Value<'i>>;

struct Reader<'a> {
    path: &'a Path,
    text: &'a str,
    /// Paths in the file are relative to this.
    folder: PathBuf,
    problems: Vec<Problem>,
}

/// The error names every mistake, each with its line.
pub(super) fn read(path: &Path) -> Result<TeamFile, Vec<Problem>> {
    let unreadable = |error| {
        let cause = format!("the team file {} cannot be read: {error}", path.display());
        vec![Problem::new(cause, "give --team a file in TOML, as the page on teams shows")]
    };
    let text = read_file(path).map_err(unreadable)?;
    let folder = std::path::absolute(path).map_err(unreadable)?.with_file_name("");
    let mut reader = Reader { path, text: &text, folder, problems: Vec::new() };
    match DeTable::parse(&text) {
        Ok(top) => {
            let team = reader.team(top.get_ref());
            if reader.problems.is_empty() {
                return Ok(team);
            }
        }
        Err(error) => {
            let hint = "the file must be TOML, in which text stands in quotes, and a path with `\\` in single ones";
            reader.refuse(error.span().unwrap_or_default(), error.message(), hint);
        }
    }
    Err(reader.problems)
}

/// A name as Band makes a handle of it. Two agents cannot share one.
pub(super) fn slug_of(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_ascii_lowercase()
}

impl Reader<'_> {
    fn team(&mut self, top: &DeTable<'_>) -> TeamFile {
        let (fields, others) = self.sort_entries(top, &OF_THE_TEAM);
        if let Some(version) =
            others.get("version").filter(|it| scalar(it).as_deref() != Some(VERSION))
        {
            self.refuse(version.span(), "this release reads only version 1", "upgrade band-mcp");
        }
        let room = others
            .get("room")
            .and_then(|title| self.line_of_text(title, "room", MAX_TITLE_CHARACTERS));

        let listed = others.get("agents").and_then(|agents| agents.get_ref().as_array());
        let tables = listed.map_or(&[][..], |tables| &tables[..]);
        if !(1..=MAX_AGENTS).contains(&tables.len()) {
            let at = others.get("agents").map_or(0..0, |agents| agents.span());
            self.refuse(
                at,
                "a team has from 1 to 100 agents",
                "start each with a line `[[agents]]`",
            );
            return TeamFile { room, fields, agents: Vec::new() };
        }
        let mut agents: Vec<AgentEntry> = Vec::new();
        for table in tables {
            let Some(agent) = self.agent(table) else { continue };
            if agents.iter().any(|other| slug_of(&other.name) == slug_of(&agent.name)) {
                let cause = format!("two agents are named {}", quoted(&agent.name));
                self.refuse(table.span(), &cause, "give each a name of its own");
            }
            agents.push(agent);
        }
        TeamFile { room, fields, agents }
    }

    fn agent(&mut self, table: &Value<'_>) -> Option<AgentEntry> {
        let empty = DeTable::default();
        let (fields, others) =
            self.sort_entries(table.get_ref().as_table().unwrap_or(&empty), &OF_AN_AGENT);
        let (Some(name), Some(command)) = (others.get("name"), others.get("command")) else {
            let hint = r#"add such lines as `name = "coder"` and `command = ["codex-acp"]`"#;
            self.refuse(table.span(), "an agent needs a `name` and a `command`", hint);
            return None;
        };
        let description = others.get("description");
        let description = description
            .and_then(|it| self.line_of_text(it, "description", MAX_DESCRIPTION_CHARACTERS));
        let key_file = others.get("key_file").and_then(|path| self.key_file(path));
        let (name, words) = (self.name(name), self.command(command));
        Some(AgentEntry {
            name: name?,
            description,
            command: words?,
            command_place: self.place(command.span()),
            key_file,
            fields,
        })
    }

    fn name(&mut self, value: &Value<'_>) -> Option<String> {
        let name = self.line_of_text(value, "name", MAX_NAME_CHARACTERS)?;
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || " -_".contains(c));
        if !is_plain || slug_of(&name).is_empty() {
            let cause = format!("an agent cannot be named {}", quoted(&name));
            self.refuse(value.span(), &cause, "use ASCII letters, digits, spaces, `-` and `_`");
            return None;
        }
        Some(name)
    }

    fn key_file(&mut self, value: &Value<'_>) -> Option<PathBuf> {
        let path = self.line_of_text(value, "key_file", usize::MAX)?;
        if is_band_key(&path) {
            self.refuse(value.span(), "`key_file` holds a key, and not a path", KEY_HINT);
        }
        Some(self.resolve(&path))
    }

    fn command(&mut self, value: &Value<'_>) -> Option<Vec<String>> {
        let words: Option<Vec<_>> = match value.get_ref() {
            DeValue::Array(words) => words.iter().map(scalar).collect(),
            DeValue::String(program) if !program.contains(' ') => Some(vec![program.to_string()]),
            _ => None,
        };
        let Some(mut words) = words.filter(|words| !words.is_empty()) else {
            let hint = r#"no shell is involved, so write it as `["gemini", "--acp"]`"#;
            self.refuse(value.span(), "`command` must be a list of words", hint);
            return None;
        };
        // A bare name is looked for on the PATH.
        if Path::new(&words[0]).components().count() > 1 {
            words[0] = self.resolve(&words[0]).to_string_lossy().into_owned();
        }
        Some(words)
    }

    /// Divides a table's entries into settings and the `expected` others, and refuses the rest.
    fn sort_entries<'a, 'i>(
        &mut self,
        table: &'a DeTable<'i>,
        expected: &[&'static str],
    ) -> (Fields, Others<'a, 'i>) {
        let (mut fields, mut others) = (Fields::new(), Others::new());
        for (key, value) in table {
            let name = key.get_ref().trim().to_lowercase().replace('-', "_");
            let setting = table::ALL.iter().find(|setting| setting.field().as_ref() == Some(&name));
            let is_repeated = match (setting, expected.iter().find(|known| **known == name)) {
                (Some(setting), _) => {
                    let field = self.field(setting, &name, value);
                    field.and_then(|field| fields.insert(setting.name, field)).is_some()
                }
                (None, Some(known)) => others.insert(known, value).is_some(),
                (None, None) => {
                    self.refuse_unknown(key.span(), &name, expected);
                    false
                }
            };
            if is_repeated {
                self.refuse(key.span(), &format!("`{name}` is set twice"), "delete one of them");
            }
        }
        (fields, others)
    }

    fn refuse_unknown(&mut self, at: Range<usize>, name: &str, expected: &[&str]) {
        let settings: Vec<_> = table::ALL.iter().filter_map(|setting| setting.field()).collect();
        let known = expected.iter().copied().chain(settings.iter().map(String::as_str));
        let hint = match closest(name, known.clone()) {
            _ if OF_THE_TEAM.contains(&name) => "move it above the first `[[agents]]`".into(),
            _ if OF_AN_AGENT.contains(&name) => "move it below a line `[[agents]]`".into(),
            _ if name.ends_with("key") => KEY_HINT.into(),
            Some(meant) => format!("did you mean `{meant}`?"),
            None => format!("the fields here are {}", known.collect::<Vec<_>>().join(", ")),
        };
        self.refuse(at, &format!("there is no field {} here", quoted(name)), &hint);
    }

    fn field(&mut self, setting: &Setting, name: &str, value: &Value<'_>) -> Option<Field> {
        let text = match (setting.kind, value.get_ref()) {
            (Kind::List | Kind::Pairs, DeValue::Array(items)) => joined(items.iter().map(scalar)),
            (Kind::Pairs, DeValue::Table(pairs)) => joined(
                pairs
                    .iter()
                    .map(|(name, value)| Some(format!("{}={}", name.get_ref(), scalar(value)?))),
            ),
            (Kind::Path(_), _) => {
                scalar(value).map(|path| self.resolve(&path).to_string_lossy().into_owned())
            }
            _ => scalar(value),
        };
        if text.is_none() {
            let hint = format!("give it what {} takes", setting.dashed_flag());
            self.refuse(value.span(), &format!("`{name}` cannot be such a list or table"), &hint);
        }
        Some(Field { text: text?, place: self.place(value.span()) })
    }

    /// Its lines are joined.
    fn line_of_text(
        &mut self,
        value: &Value<'_>,
        name: &str,
        max_characters: usize,
    ) -> Option<String> {
        let line = scalar(value).map(|text| {
            text.lines().map(str::trim).collect::<Vec<_>>().join(" ").trim().to_owned()
        });
        let length = line.as_ref().map_or(0, |line| line.chars().count());
        if length == 0 {
            self.refuse(
                value.span(),
                &format!("`{name}` must be text"),
                "put some between quotes, or leave it out",
            );
        } else if length > max_characters {
            self.refuse(
                value.span(),
                &format!("`{name}` is longer than {max_characters} characters"),
                "shorten it",
            );
        }
        line.filter(|_| (1..=max_characters).contains(&length))
    }

    fn resolve(&self, path: &str) -> PathBuf {
        self.folder.join(expand_home(path.trim())).components().collect()
    }

    fn place(&self, at: Range<usize>) -> String {
        let line = 1 + self.text.bytes().take(at.start).filter(|byte| *byte == b'\n').count();
        format!("{}, line {line}", self.path.display())
    }

    fn refuse(&mut self, at: Range<usize>, cause: &str, hint: &str) {
        self.problems.push(Problem::new(format!("{}: {cause}", self.place(at)), hint));
    }
}

/// A value that is no list or table, as text.
fn scalar(value: &Value<'_>) -> Option<String> {
    match value.get_ref() {
        DeValue::String(text) => Some(text.to_string()),
        DeValue::Integer(number) => Some(number.to_string()),
        DeValue::Float(number) => Some(number.to_string()),
        DeValue::Boolean(is_on) => Some(is_on.to_string()),
        DeValue::Datetime(_) | DeValue::Array(_) | DeValue::Table(_) => None,
    }
}

fn joined(items: impl Iterator<Item = Option<String>>) -> Option<String> {
    Some(items.collect::<Option<Vec<_>>>()?.join(","))
}
