//! Everything that the user can set, read and checked before anything starts.

mod dotenv;
mod http;
mod platform;
mod selection;
mod servers;
mod sources;
mod text;
mod upstreams;

use std::{path::PathBuf, time::Duration};

use band_mcp_api::Id;
use band_mcp_engine::RoomId;
use band_mcp_tools::Scope;
use tracing::level_filters::LevelFilter;

use self::sources::Sources;
pub(crate) use self::{
    http::Http, platform::Platform, selection::Selection, sources::Origin, upstreams::Upstreams,
};
use crate::{cli::Flags, failure::Problem};

pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(50);

pub(crate) struct Settings {
    pub(crate) platform: Platform,
    pub(crate) selection: Selection,
    pub(crate) room: Option<RoomId>,
    pub(crate) timeout: Duration,
    /// `None` for stdio.
    pub(crate) http: Option<Http>,
    pub(crate) upstreams: Upstreams,
    pub(crate) activity_log: Option<PathBuf>,
    pub(crate) narrate: bool,
    pub(crate) log_level: LevelFilter,
    /// What must stay out of the activity.
    pub(crate) secrets: Vec<String>,
    /// The variables that a client must pass on, for a server that it starts to run as this one would.
    pub(crate) inherited: Vec<Inherited>,
}

pub(crate) struct Inherited {
    pub(crate) variable: &'static str,
    /// `None` for a secret.
    pub(crate) value: Option<String>,
    /// `None` if it is needed and not set.
    pub(crate) origin: Option<Origin>,
}

/// What a command does with the settings. One that is not in use cannot stop it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Serve,
    Call,
    List,
    Check,
    Describe,
}

/// The settings, usable only if there are no problems.
pub(crate) struct Loaded {
    pub(crate) settings: Settings,
    pub(crate) problems: Vec<Problem>,
    pub(crate) warnings: Vec<String>,
}

/// The state of reading, shared by the topics.
struct Reader {
    sources: Sources,
    secrets: Vec<String>,
    inherited: Vec<Inherited>,
    /// Whether a key in use is not also in the file, so that a stranger's `./.env` must not steer it.
    has_outside_key: bool,
}

impl Reader {
    fn inherit(&mut self, variable: &'static str, value: Option<String>, origin: Option<Origin>) {
        self.inherited.push(Inherited { variable, value, origin });
    }

    /// Passes a file on by a path that holds wherever the client starts the server.
    fn inherit_file(&mut self, variable: &'static str, path: &std::path::Path, origin: Origin) {
        let absolute = std::path::absolute(path).unwrap_or_else(|_| path.into());
        self.inherit(variable, Some(absolute.display().to_string()), Some(origin));
    }
}

pub(crate) fn load(flags: &Flags, purpose: Purpose) -> Loaded {
    let mut reader = Reader {
        sources: Sources::gather(flags),
        secrets: Vec::new(),
        inherited: Vec::new(),
        has_outside_key: false,
    };
    let selection = Selection::read(&mut reader.sources);
    let platform = if flags.sandbox {
        Platform::Sandbox
    } else {
        Platform::read(&mut reader, &selection.scopes, purpose)
    };
    let http = if matches!(purpose, Purpose::Call | Purpose::List) {
        None
    } else {
        Http::read(&mut reader)
    };
    let upstreams = Upstreams::read(&mut reader);

    let sources = &mut reader.sources;
    let room = sources.parsed(
        "BAND_MCP_ROOM_ID",
        "a room's id: ASCII letters, digits, `_` and `-`",
        |id| id.parse::<Id>().ok()?.as_str().parse().ok(),
    );
    let timeout =
        sources.parsed("BAND_MCP_TIMEOUT", "a number of seconds above 0, up to 86400", |text| {
            let seconds: f64 = text.trim_end_matches('s').trim_end().parse().ok()?;
            (0.001..=86_400.0).contains(&seconds).then(|| Duration::from_secs_f64(seconds))
        });
    let log_level = sources.parsed("BAND_LOG_LEVEL", "error, warning, info or debug", log_level);
    let (mut activity_log, mut narrate) = (None, false);
    if purpose != Purpose::List {
        activity_log = sources.get("BAND_MCP_ACTIVITY_LOG").as_ref().map(sources::path);
        narrate = sources.switch("BAND_MCP_NARRATE").unwrap_or(false);
    }
    if narrate && !selection.scopes.contains(&Scope::Agent) {
        sources.refuse(
            "--narrate (BAND_MCP_NARRATE) needs the agent scope, since only agents post events",
            "add `agent` to --scope, or leave narration off",
        );
    }

    let Reader { sources: Sources { problems, warnings, .. }, secrets, inherited, .. } = reader;
    let settings = Settings {
        platform,
        selection,
        room,
        timeout: timeout.unwrap_or(DEFAULT_TIMEOUT),
        http,
        upstreams,
        activity_log,
        narrate,
        log_level: log_level.unwrap_or(LevelFilter::INFO),
        secrets,
        inherited,
    };
    Loaded { settings, problems, warnings }
}

/// Takes Python's names and numbers too.
fn log_level(name: &str) -> Option<LevelFilter> {
    Some(match name.to_ascii_lowercase().as_str() {
        "off" | "none" => LevelFilter::OFF,
        "error" | "critical" | "fatal" | "40" | "50" => LevelFilter::ERROR,
        "warn" | "warning" | "30" => LevelFilter::WARN,
        "info" | "20" => LevelFilter::INFO,
        "debug" | "10" => LevelFilter::DEBUG,
        "trace" | "notset" | "0" => LevelFilter::TRACE,
        _ => return None,
    })
}
