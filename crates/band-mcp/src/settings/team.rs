//! A team: the settings of each of its agents, and what they share.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

use band_mcp_api::{BaseUrl, Key};
use band_mcp_sandbox::WorldFile;
use band_mcp_sanitize::Secret;
use etcetera::{BaseStrategy, base_strategy::choose_native_strategy};

use super::{
    Flags, Loaded, LogSettings, Platform, Purpose, SandboxSettings, Settings,
    platform::optional_user_key,
    sources::Sources,
    table::{SANDBOX, TEAM, WORLD},
    team_file::{self, AgentEntry, TeamFile, slug_of},
};
use crate::failure::Problem;

/// The id of the team's room in the sandbox.
const LOBBY: &str = "lobby";
const MIN_DESCRIPTION_CHARACTERS: usize = 10;

pub(crate) struct Team {
    /// An absolute path.
    pub(crate) file: PathBuf,
    /// The title of its room.
    pub(crate) room: Option<String>,
    /// There is at least one.
    pub(crate) members: Vec<Member>,
    pub(crate) platform: TeamPlatform,
    _hidden: Vec<Secret>,
}

pub(crate) enum TeamPlatform {
    Live { base_url: BaseUrl, user_key: Option<Key> },
    Sandbox(SandboxSettings),
}

pub(crate) struct Member {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) command: Vec<OsString>,
    /// Where the file gives its command.
    pub(crate) command_place: String,
    /// It is not used in the sandbox.
    pub(crate) key_file: PathBuf,
    /// Its platform has no key.
    pub(crate) settings: Settings,
}

impl Team {
    /// `None` unless the settings name a team file. The log's settings come first, since it is needed to say
    /// what is wrong with the rest.
    pub(crate) fn load(flags: &Flags) -> Option<(LogSettings, Loaded<Option<Self>>)> {
        let mut sources = Sources::gather(flags);
        let path = sources.get(TEAM)?.path();
        let log = LogSettings::read(&mut sources);
        let team = match team_file::read(&path) {
            Ok(file) => Self::read(&mut sources, flags, &path, &file),
            Err(problems) => {
                sources.problems.extend(problems);
                None
            }
        };
        let Sources { problems, warnings, .. } = sources;
        // What is wrong for all agents has been found once for each.
        let loaded = Loaded {
            settings: team,
            problems: distinct(problems, |problem| problem.cause.clone()),
            warnings: distinct(warnings, String::clone),
        };
        Some((log, loaded))
    }

    fn read(sources: &mut Sources, flags: &Flags, path: &Path, file: &TeamFile) -> Option<Self> {
        let is_sandbox = sources.is_on(SANDBOX);
        let user_key = if is_sandbox { None } else { optional_user_key(sources) };
        // Only then can a stranger's `./.env` send no key of ours to a platform of theirs.
        let are_keys_from_env_file =
            user_key.as_ref().is_some_and(|(given, _)| sources.file_agrees(given))
                && file.agents.iter().all(|agent| agent.key_file.is_none());

        let mut members = Vec::new();
        for agent in &file.agents {
            let mut own = Sources::gather(flags);
            own.team = Some((&file.fields, &agent.fields));
            own.has_outside_key = !is_sandbox && !are_keys_from_env_file;
            let Loaded { settings, problems, warnings } = super::read(own, Purpose::Run);
            sources.problems.extend(problems);
            sources.warnings.extend(warnings);
            members.extend(
                Member::new(agent, settings).map_err(|problem| sources.problems.push(problem)),
            );
        }

        let platform = match &members.first()?.settings.platform {
            Platform::Live { base_url, .. } => TeamPlatform::Live {
                base_url: base_url.clone(),
                user_key: user_key.map(|(_, key)| key),
            },
            Platform::Sandbox(sandbox) => {
                if let Some(given) = sources.get(WORLD) {
                    sources.refuse(
                        format!("{given} cannot go with a team, which is its own world"),
                        "leave it out",
                    );
                }
                let world = world_of(file.room.as_deref(), &members)
                    .map_err(|problem| sources.problems.push(problem));
                let (allowed_hosts, port) = (sandbox.allowed_hosts.clone(), sandbox.port);
                TeamPlatform::Sandbox(SandboxSettings {
                    world: Some(world.ok()?),
                    allowed_hosts,
                    port,
                })
            }
        };
        Some(Self {
            file: path.canonicalize().unwrap_or_else(|_| path.into()),
            room: file.room.clone(),
            members,
            platform,
            _hidden: sources.secrets.iter().map(|secret| Secret::new(secret)).collect(),
        })
    }
}

impl Member {
    fn new(entry: &AgentEntry, settings: Settings) -> Result<Self, Problem> {
        let key_file = match (&entry.key_file, &settings.platform) {
            (Some(path), _) => path.clone(),
            (None, Platform::Live { base_url, .. }) => usual_key_file(base_url, &entry.name)?,
            (None, Platform::Sandbox(_)) => PathBuf::new(),
        };
        let description = entry.description.clone();
        Ok(Self {
            name: entry.name.clone(),
            description: description.unwrap_or_else(|| format!("The team's {}", entry.name)),
            command: entry.command.iter().map(Into::into).collect(),
            command_place: entry.command_place.clone(),
            key_file,
            settings,
        })
    }

    /// Band refuses a very short one.
    pub(crate) fn description_for_band(&self) -> String {
        let is_short = self.description.chars().count() < MIN_DESCRIPTION_CHARACTERS;
        if is_short {
            format!("{} (in a team)", self.description)
        } else {
            self.description.clone()
        }
    }

    pub(crate) fn handle_in_sandbox(&self) -> String {
        format!("dana/{}", slug_of(&self.name))
    }
}

fn usual_key_file(base_url: &BaseUrl, name: &str) -> Result<PathBuf, Problem> {
    let folders = choose_native_strategy().map_err(|_| {
        Problem::new(
            format!("there is no home folder to keep the key of {name} in"),
            "give the agent a `key_file`",
        )
    })?;
    let address = base_url.to_string();
    let address = address.trim_start_matches("https://").trim_end_matches('/');
    let platform = address.replace(|c: char| !c.is_ascii_alphanumeric() && !".-".contains(c), "_");
    let keys = folders.config_dir().join("band-mcp").join("keys").join(platform);
    Ok(keys.join(format!("{}.key", slug_of(name))))
}

fn world_of(room: Option<&str>, members: &[Member]) -> Result<WorldFile, Problem> {
    let agent = |member: &Member| {
        let (handle, name, description) =
            (member.handle_in_sandbox(), member.name.clone(), member.description.clone());
        toml::toml! {
            handle = handle
            name = name
            description = description
        }
    };
    let agents: Vec<_> = members.iter().map(agent).collect();
    let everyone: Vec<_> =
        ["dana".into()].into_iter().chain(members.iter().map(Member::handle_in_sandbox)).collect();
    let title = room.unwrap_or("Lobby");
    let world = toml::toml! {
        users = [{ handle = "dana" }]
        agents = agents
        rooms = [{ id = LOBBY, title = title, members = everyone }]
    };
    world.to_string().parse().map_err(|error| {
        Problem::new(format!("the sandbox cannot hold this team: {error}"), "simplify its names")
    })
}

fn distinct<T>(mut items: Vec<T>, key: impl Fn(&T) -> String) -> Vec<T> {
    let mut seen = std::collections::HashSet::new();
    items.retain(|item| seen.insert(key(item)));
    items
}
