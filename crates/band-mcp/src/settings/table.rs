//! Every setting, declared once. The flags, the help, the variables, the defaults, the trust in an
//! implicit `./.env` and the output of `config` all follow from this table.
//!
//! `cargo xtask docs` compiles this file too, to write `docs/reference/settings.md`, so it uses `std` alone.

use std::fmt;

use Kind::{Choice, List, Pairs, Path, Secret, Switch, Text};
use Trust::{Always, UnlessItExposesAKey, WithItsKeys};

/// Makes a constant of each entry, and [`ALL`].
///
/// An entry is `NAME: kind`, followed by any fields of [`Setting`]. Unless those say otherwise, it has no flag,
/// its variable is `BAND_MCP_NAME`, and an implicit `./.env` cannot set it. The first line of its comment is
/// its help; further lines appear in the manual alone.
macro_rules! settings {
    ($($topic:literal { $(
        #[doc = $help:literal] $(#[doc = $details:literal])*
        $name:ident: $kind:expr $(, $field:ident: $value:expr)*;
    )* })*) => {
        $($(pub(crate) const $name: &Setting = &Setting { $($field: $value,)* ..Setting {
            name: stringify!($name),
            topic: $topic,
            kind: $kind,
            help: $help.trim_ascii(),
            details: concat!($($details),*),
            flag: None,
            short: None,
            variable: Some(concat!("BAND_MCP_", stringify!($name))),
            default: "",
            trust: Trust::Never,
            empty_flag_is_unset: false,
        }};)*)*

        pub(crate) const ALL: &[&Setting] = &[$($($name,)*)*];
    };
}

settings! {
    "Band" {
        /// The agent's key
        /// Prefer the variable, because other users of the machine can see a flag
        AGENT_KEY: Secret("KEY"), flag: Some("agent-key"), variable: Some("BAND_AGENT_KEY"),
            trust: Always, empty_flag_is_unset: true;
        /// The user's key, for the human scope
        USER_KEY: Secret("KEY"), flag: Some("user-key"), variable: Some("BAND_USER_KEY"),
            trust: Always, empty_flag_is_unset: true;
        /// A file that holds the agent's key
        /// The file is read for each request. While it cannot be read, the last key is used
        AGENT_KEY_FILE: Path("FILE"), variable: Some("BAND_AGENT_KEY_FILE");
        /// A file that holds the user's key
        /// It is read in the same way as the agent's key file
        USER_KEY_FILE: Path("FILE"), variable: Some("BAND_USER_KEY_FILE");
        /// The platform's address
        /// A trailing `/` or `/api/v1` is fine
        BASE_URL: Text("URL"), variable: Some("BAND_BASE_URL"), default: "https://app.band.ai", trust: WithItsKeys;
        /// Work in a built-in platform: no key, no network
        /// No key or base URL is read. See [Sandbox](../sandbox.md)
        SANDBOX: Switch, flag: Some("sandbox"), variable: None;
        /// Fill the sandbox from this TOML file, in place of the demo world
        /// See [Bring your own world](../sandbox.md#bring-your-own-world)
        WORLD: Path("FILE"), flag: Some("world");
        /// Pin every call to this room
        /// The tools then have no `chat_id`
        ROOM_ID: Text("ID"), flag: Some("room-id"), trust: Always, empty_flag_is_unset: true;
    }
    "Tools" {
        /// Whom to act as: `agent`, `human`, or `agent,human`
        SCOPE: List, flag: Some("scope"), default: "agent", trust: Always;
        /// More tools: `contacts`, `memory`, `tasks`, `inbox`, `files`, `all`
        /// See [Tools](tools.md)
        TOOLS: List, flag: Some("tools"), trust: Always;
        /// Offer only tools that change nothing
        READ_ONLY: Switch, flag: Some("read-only"), trust: Always;
        /// Offer only these tools, by name or glob
        /// A glob takes `*` and `?`
        ALLOW: List, flag: Some("allow"), trust: Always;
        /// Hide these tools, even if allowed
        /// A hidden tool cannot be called
        DENY: List, flag: Some("deny"), trust: Always;
        /// How many seconds a call may take
        TIMEOUT: Text("SECONDS"), flag: Some("timeout"), default: "50", trust: Always;
        /// MCP servers to mount, as JSON
        /// See [Mounted servers](../mounted-servers.md)
        SERVERS: Secret("JSON");
        /// A file that lists servers to mount, such as an MCP client's own
        SERVERS_FILE: Path("FILE");
        /// The Kubernetes token that a mounted server's headers may name
        SERVICE_ACCOUNT_TOKEN_FILE: Path("FILE"), default: "/var/run/secrets/kubernetes.io/serviceaccount/token";
    }
    "Hearing" {
        /// Open Band's socket, to hear a mention at once and poll less
        /// It never takes the socket from another program, and polls while it has none. See [Conversations](conversations.md#push)
        PUSH: Switch, flag: Some("push");
        /// How many requests a second all repeated polls of one key may make
        POLL_RATE: Text("RATE"), flag: Some("poll-rate"), default: "20";
        /// Whose messages count: handles, globs, `owner` (the default of `run`) or `anyone` (that of `watch`)
        /// `owner` is the agent's owner and the owner's agents
        FROM: List, flag: Some("from");
    }
    "Hosting" {
        /// Run all the agents that this file describes, in place of one program
        /// See [Teams](../teams.md)
        TEAM: Path("FILE"), flag: Some("team");
        /// Speak the Agent Client Protocol with the program, and keep a session for each room
        /// See [Hosting](../hosting.md)
        ACP: Switch, flag: Some("acp");
        /// Who allows what an ACP agent asks to do: the owner in the room, nobody, or always
        APPROVE: Choice(&["owner", "none", "all"]), flag: Some("approve"), default: "owner";
        /// Set an option of an ACP agent's in each session, such as `model=opus` or `mode=acceptEdits`
        /// The flag may repeat. Setting `mode` replaces the mode that the host would choose
        SET: Pairs, flag: Some("set");
        /// After how many seconds of silence an ACP agent's process ends, if it can resume; 0 for never
        IDLE_TIMEOUT: Text("SECONDS"), flag: Some("idle-timeout"), default: "600";
        /// What a plain program reads on stdin: a prompt for a model, the message alone, or JSON
        INPUT: Choice(&["prompt", "text", "json"]), flag: Some("input"), default: "prompt";
        /// A file of text that gives the agent its role
        /// It is read again for each session. See [A role and a budget](../hosting.md#give-it-a-role-and-a-budget)
        INSTRUCTIONS: Path("FILE"), flag: Some("instructions");
        /// Pause the agent for the rest of the day, by UTC, once it has spent this many dollars
        BUDGET: Text("DOLLARS"), flag: Some("budget");
        /// Where turns work: all in the current folder, or each room in a git worktree of its own
        WORKSPACE: Choice(&["shared", "worktree"]), flag: Some("workspace"), default: "shared";
        /// How many turns may run at once, over all rooms
        /// With `--workspace worktree` the default is 4. In a shared folder, raise it only for a program that changes no files
        MAX_TURNS: Text("COUNT"), flag: Some("max-turns"), default: "1";
        /// How many turns in a row agents may start in one room; 0 for no limit
        MAX_AGENT_TURNS: Text("COUNT"), flag: Some("max-agent-turns"), default: "20";
        /// How many seconds a turn may work
        /// Waiting for an answer, an approval or the end of a pause does not count
        TURN_TIMEOUT: Text("SECONDS"), flag: Some("turn-timeout"), default: "1800";
        /// How many times the program may fail on a message before that is given up
        /// A pause, a crash or a shutdown does not count as a failure
        ATTEMPTS: Text("COUNT"), flag: Some("attempts"), default: "1";
    }
    "Serving" {
        /// How to serve; `http` and `sse` both serve `/mcp` and `/sse`
        /// See [Deploying](../deploying.md)
        TRANSPORT: Choice(&["stdio", "http", "sse"]), flag: Some("transport"), short: Some('t'),
            variable: Some("TRANSPORT"), default: "stdio", trust: Always;
        /// The address to listen on
        HOST: Text("HOST"), flag: Some("host"), variable: Some("HOST"), default: "127.0.0.1", trust: Always;
        /// The port; 0 picks a free one
        /// With `--sandbox` and no MCP server on HTTP, the flag sets the port of the sandbox and its page
        PORT: Text("PORT"), flag: Some("port"), short: Some('p'), variable: Some("PORT"), default: "8000", trust: Always;
        /// The bearer token that HTTP clients must send
        /// Without it, a server that holds a real key makes one. See [The token](../deploying.md#serve-clients-on-your-machine)
        TOKEN: Secret("TOKEN"), trust: UnlessItExposesAKey;
        /// Hold no key: act with the one that each HTTP request brings in `X-API-Key`
        /// See [Many agents on one server](../deploying.md#many-agents-on-one-server)
        KEY_PER_REQUEST: Switch, flag: Some("key-per-request");
        /// Serve HTTP without a token, which lends the key to whoever reaches the port
        NO_AUTH: Switch, flag: Some("no-auth");
        /// Host names to accept beside loopback's, such as `band-mcp:*`
        /// `:*` means any port, or none
        ALLOWED_HOSTS: List, variable: Some("ALLOWED_HOSTS"), trust: Always;
        /// Origins to accept beside loopback's
        ALLOWED_ORIGINS: List, variable: Some("ALLOWED_ORIGINS"), trust: UnlessItExposesAKey;
        /// `false` accepts any host name and origin
        DNS_REBINDING_PROTECTION: Switch, variable: Some("ENABLE_DNS_REBINDING_PROTECTION"), default: "true",
            trust: UnlessItExposesAKey;
    }
    "Activity" {
        /// Append every call to this file, as JSON lines
        /// See [Activity](../activity.md)
        ACTIVITY_LOG: Path("FILE"), flag: Some("activity-log");
        /// Post every call to its room, as events
        NARRATE: Switch, flag: Some("narrate"), trust: WithItsKeys;
        /// `error`, `warning`, `info` or `debug`
        /// The names of Python's other log levels work too
        LOG_LEVEL: Text("LEVEL"), variable: Some("BAND_LOG_LEVEL"), default: "info", trust: Always;
        /// The form of the log on stderr; `json` adds a line for each call
        LOG_FORMAT: Choice(&["text", "json"]), flag: Some("log-format"), variable: None, default: "text";
    }
    "Files" {
        /// The folder for the HTTP token and a host's state; by default `band-mcp` in your state directory
        /// That is `$XDG_STATE_HOME` or `~/.local/state` on Linux. With `--sandbox`, the default is a temporary folder
        STATE_DIR: Path("FOLDER"), flag: Some("state-dir");
        /// Read settings from this file instead of `./.env`, and trust it
        ENV_FILE: Path("FILE"), flag: Some("env-file"), variable: None;
    }
}

/// It displays as its variable, or else as its flag.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Setting {
    /// The name of its constant.
    pub(crate) name: &'static str,
    /// Its heading in the help and the manual.
    pub(crate) topic: &'static str,
    pub(crate) kind: Kind,
    pub(crate) help: &'static str,
    pub(crate) details: &'static str,
    /// Without its dashes.
    pub(crate) flag: Option<&'static str>,
    pub(crate) short: Option<char>,
    pub(crate) variable: Option<&'static str>,
    /// As a user would write it; empty if there is none.
    pub(crate) default: &'static str,
    pub(crate) trust: Trust,
    /// Otherwise an empty flag overrides the variable.
    pub(crate) empty_flag_is_unset: bool,
}

/// What a setting takes. The text in a variant is what the help calls the value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Switch,
    Text(&'static str),
    /// `config` prints the variable's name in place of the value.
    Secret(&'static str),
    /// `config` makes it absolute.
    Path(&'static str),
    /// Its flag may repeat.
    List,
    /// `NAME=VALUE`, separated by commas. Its flag may repeat.
    Pairs,
    Choice(&'static [&'static str]),
}

/// When an implicit `./.env`, which may be a stranger's, can set a variable.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Trust {
    Never,
    /// Only if every key in use is in that file too.
    WithItsKeys,
    /// Not if that file turns HTTP on for a key from elsewhere, with no token from elsewhere.
    UnlessItExposesAKey,
    Always,
}

impl Setting {
    /// Its name in a team file, if it concerns one agent.
    pub(crate) fn field(&self) -> Option<String> {
        let concerns_one_agent =
            [ACP.topic, TOOLS.topic].contains(&self.topic) || [FROM, NARRATE].contains(&self);
        let is_field = concerns_one_agent && ![TEAM, SCOPE].contains(&self);
        self.flag.filter(|_| is_field).map(|flag| flag.replace('-', "_"))
    }

    /// Its flag as it is typed; empty if it has none.
    pub(crate) fn dashed_flag(&self) -> String {
        self.flag.map(|flag| format!("--{flag}")).unwrap_or_default()
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.variable.unwrap_or(&self.dashed_flag()))
    }
}
