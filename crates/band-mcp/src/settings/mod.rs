//! Everything that the user can set, read and checked before anything starts.

mod dotenv;
mod flags;
mod hosting;
mod http;
mod key_per_request;
mod log;
mod mounted;
mod platform;
mod sandbox;
mod selection;
mod servers;
mod sources;
mod state_dir;
pub(crate) mod table;
mod team;
mod team_file;
mod text;
mod token;

use std::{collections::HashMap, path::PathBuf, time::Duration};

use band_mcp_api::Id;
use band_mcp_engine::RoomId;
use band_mcp_sanitize::{Secret, credentials_in};
use band_mcp_tools::{Options, Scope, Senders};
use tracing::level_filters::LevelFilter;

pub(crate) use self::{
    flags::Flags,
    hosting::{AcpSettings, Hosting, State},
    http::Http,
    log::LogSettings,
    mounted::MountedServers,
    platform::{Platform, agent_key_in},
    sandbox::{Port, SandboxCommand, SandboxSettings},
    selection::Selection,
    sources::{Given, Origin},
    state_dir::create_private_folder,
    team::{Member, Team, TeamPlatform},
    text::boolean,
    token::Token,
};
use self::{
    http::Keys,
    sources::Sources,
    table::{
        ACTIVITY_LOG, FROM, LOG_FORMAT, NARRATE, POLL_RATE, PUSH, ROOM_ID, SANDBOX, TIMEOUT, WORLD,
    },
};
use crate::failure::Problem;

/// A page that is open finds the sandbox there again after a restart.
const PORT_OF_RUN: u16 = 4000;

pub(crate) struct Settings {
    pub(crate) purpose: Purpose,
    pub(crate) platform: Platform,
    /// Whether the server holds no key, and acts with that of each request.
    pub(crate) key_per_request: bool,
    pub(crate) selection: Selection,
    pub(crate) room: Option<RoomId>,
    pub(crate) timeout: Duration,
    pub(crate) hearing: Options,
    /// Whose messages `watch` prints, and `run` answers.
    pub(crate) senders: Senders,
    pub(crate) hosting: Hosting,
    /// `None` for stdio.
    pub(crate) http: Option<Http>,
    pub(crate) mounted_servers: MountedServers,
    pub(crate) activity_log: Option<PathBuf>,
    pub(crate) narrate: bool,
    pub(crate) log: LogSettings,
    pub(crate) env_file: Option<PathBuf>,
    /// What must stay out of the activity.
    pub(crate) secrets: Vec<String>,
    /// What must stay out of all that we send to Band or log, beside the keys and tokens in use.
    _hidden: Vec<Secret>,
    /// Each setting that was read, by its name. `config` passes these on.
    pub(crate) in_use: HashMap<&'static str, Given>,
}

impl Settings {
    /// The variable from which a client should take the key for its requests, if it must bring one.
    pub(crate) fn client_key(&self) -> Option<&'static str> {
        let scope = self.selection.scopes.first().filter(|_| self.key_per_request)?;
        Platform::key_variable(*scope).variable
    }
}

/// What a command does with the settings. One that is not in use cannot stop it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Serve,
    Call,
    Watch,
    Run,
    List,
    Check,
    Describe,
}

/// The settings, usable only if there are no problems.
pub(crate) struct Loaded<T = Settings> {
    pub(crate) settings: T,
    pub(crate) problems: Vec<Problem>,
    pub(crate) warnings: Vec<String>,
}

pub(crate) fn load(flags: &Flags, purpose: Purpose) -> Loaded {
    read(Sources::gather(flags), purpose)
}

fn read(mut sources: Sources, purpose: Purpose) -> Loaded {
    let selection = Selection::read(&mut sources);
    let key_per_request = key_per_request::read(&mut sources, purpose);
    let mut platform = if sources.is_on(SANDBOX) {
        Platform::Sandbox(SandboxSettings::read(&mut sources))
    } else {
        if sources.flag(WORLD).is_some() {
            sources.refuse("--world is for the sandbox, not the live platform", "add --sandbox");
        }
        let has_no_key = key_per_request || sources.team.is_some();
        let scopes = if has_no_key { &[] } else { &*selection.scopes };
        Platform::read(&mut sources, scopes, purpose)
    };
    let keys = match platform {
        _ if key_per_request => Keys::PerRequest,
        Platform::Sandbox(_) => Keys::Sandbox,
        Platform::Live { .. } => Keys::Real,
    };
    let http = match purpose {
        Purpose::Call | Purpose::List | Purpose::Watch | Purpose::Run => None,
        _ => Http::read(&mut sources, keys),
    };
    if let (Platform::Sandbox(sandbox), None) = (&mut platform, &http) {
        let usual = if purpose == Purpose::Run { Port::Preferably(PORT_OF_RUN) } else { Port::Any };
        sandbox.read_port(&mut sources, usual);
    }
    let mounted_servers = match purpose {
        Purpose::Watch => MountedServers::default(),
        _ => MountedServers::read(&mut sources),
    };
    if key_per_request {
        key_per_request::check(&mut sources, http.is_some(), &mounted_servers);
    }
    let room = sources.parsed(ROOM_ID, "a room's id: ASCII letters, digits, `_` and `-`", |id| {
        id.parse::<Id>().ok()?.as_str().parse().ok()
    });
    let timeout = sources.parsed(TIMEOUT, text::SECONDS, text::seconds);
    let poll_rate = sources.parsed(POLL_RATE, "a number from 0.01 to 10000", |text| {
        text.parse().ok().filter(|rate| (0.01..=10_000.0).contains(rate))
    });
    let hearing = Options::default().push(sources.is_on(PUSH));
    let hearing = poll_rate.map_or(hearing, |rate| hearing.poll_rate(rate));
    let (senders, hosting) = match purpose {
        Purpose::Watch => (senders(&mut sources, "anyone"), Hosting::default()),
        Purpose::Run => {
            (senders(&mut sources, "owner"), Hosting::read(&mut sources, &selection.scopes))
        }
        Purpose::Check => (senders(&mut sources, "owner"), Hosting::default()),
        _ => (Vec::new(), Hosting::default()),
    };
    let log = LogSettings::read(&mut sources);
    let (mut activity_log, mut narrate) = (None, false);
    if purpose != Purpose::List {
        activity_log = sources.get(ACTIVITY_LOG).map(|given| given.path());
        narrate = sources.is_on(NARRATE);
    }
    if narrate && !selection.scopes.contains(&Scope::Agent) {
        sources.refuse(
            format!("--narrate ({NARRATE}) needs the agent scope, since only agents post events"),
            "add `agent` to --scope, or leave narration off",
        );
    }

    let hidden = hide_secrets(&sources, purpose);
    let env_file = sources.env_file().map(Into::into);
    let Sources { problems, warnings, secrets, in_use, .. } = sources;
    let settings = Settings {
        purpose,
        platform,
        key_per_request,
        selection,
        room,
        timeout: timeout.unwrap_or_default(),
        hearing,
        senders: Senders::new(senders),
        hosting,
        http,
        mounted_servers,
        activity_log,
        narrate,
        log,
        env_file,
        secrets,
        _hidden: hidden,
        in_use,
    };
    Loaded { settings, problems, warnings }
}

fn hide_secrets(sources: &Sources, purpose: Purpose) -> Vec<Secret> {
    let mut hidden: Vec<_> = sources.band_keys().iter().map(|key| Secret::new(key)).collect();
    if purpose == Purpose::Run {
        for (name, value) in sources.file_entries() {
            hidden.extend(credentials_in(&name, &value));
        }
    }
    hidden
}

pub(crate) fn load_sandbox(flags: &Flags) -> Loaded<SandboxCommand> {
    let mut sources = Sources::gather(flags);
    let settings = SandboxCommand::read(&mut sources, LogSettings::at(LevelFilter::INFO, flags));
    let Sources { problems, warnings, .. } = sources;
    Loaded { settings, problems, warnings }
}

/// `band-mcp embed` gets all its other settings from the adapter.
pub(crate) fn load_embed(flags: &Flags) -> Result<LogSettings, Problem> {
    let mut others = table::ALL.iter().filter(|setting| **setting != LOG_FORMAT);
    if let Some(setting) = others.find(|setting| !flags.values(setting).is_empty()) {
        let cause = format!("`band-mcp embed` takes no {}", setting.dashed_flag());
        return Err(Problem::new(cause, "send the settings with `start`, on stdin"));
    }
    Ok(LogSettings::at(LevelFilter::WARN, flags))
}

/// An empty list is refused, or `--from "$UNSET"` would admit anyone.
fn senders(sources: &mut Sources, default: &str) -> Vec<String> {
    let given = sources.get_even_if_empty(FROM).filter(|given| given.origin != Origin::Default);
    let Some(given) = given else { return vec![default.into()] };
    let senders = given.list();
    if senders.is_empty() {
        sources.refuse(format!("{given} names nobody"), "give handles, globs, `owner` or `anyone`");
    }
    for item in senders.iter().filter(|item| !item.starts_with('@')).map(|item| item.to_lowercase())
    {
        if let Some(word) = text::closest(&item, ["owner", "anyone"]).filter(|word| *word != item) {
            let item = text::quoted(&item);
            sources
                .warnings
                .push(format!("{given}: {item} is taken as a handle; did you mean `{word}`?"));
        }
    }
    senders
}
