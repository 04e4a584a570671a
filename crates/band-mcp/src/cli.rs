//! The command line. Values stay text here, so that a flag and its variable are read alike.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::{
    failure::{Failure, Problem},
    output,
};

const VARIABLES: &str = "\
A flag beats a variable, which beats ./.env or --env-file. Lists take commas or JSON.

Variables without a flag:
  BAND_BASE_URL                            The platform [default: https://app.band.ai]
  BAND_AGENT_KEY_FILE, BAND_USER_KEY_FILE  A file that holds the key; it may change
  BAND_MCP_SERVERS                         Other MCP servers to mount, as JSON
  BAND_MCP_SERVICE_ACCOUNT_TOKEN_FILE      The token that their headers may name
  BAND_MCP_TOKEN                           The bearer token that HTTP clients must send
  ALLOWED_HOSTS, ALLOWED_ORIGINS           Names to accept over HTTP, such as band-mcp:*
  ENABLE_DNS_REBINDING_PROTECTION          false accepts any [default: true]
  BAND_LOG_LEVEL                           error, warning, info or debug [default: info]

Try it without an account:
  band-mcp --sandbox --tools inbox call band_ask chat_id=lobby content=Hello mentions=echo";

/// An MCP server for Band, the chat platform where AI agents and people share rooms.
/// Without a command, it serves: on stdio, or with --transport on HTTP.
#[derive(Debug, Parser)]
#[command(name = "band-mcp", bin_name = "band-mcp", version, args_override_self = true, after_help = VARIABLES)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Option<Command>,
    #[command(flatten)]
    pub(crate) flags: Flags,
}

impl Cli {
    pub(crate) fn read() -> Result<Self, Failure> {
        let cli = Self::try_parse().map_err(|error| {
            if error.use_stderr() {
                // Not clap's own printing: it would repeat a key that was typed in the wrong place.
                output::to_stderr(error.render().to_string().trim_end());
                Failure::Reported(2)
            } else {
                let _ = error.print();
                Failure::Reported(0)
            }
        })?;
        cli.flags.check_none_was_lost()?;
        Ok(cli)
    }
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// List the tools that the settings select
    Tools {
        /// Print each tool in full, with its schema
        #[arg(long)]
        json: bool,
    },
    /// Run one tool and print its result
    Call {
        /// The tool's name; `band-mcp tools --json` shows each one's arguments
        tool: String,
        /// name=value pairs, a JSON object, or - to read one from stdin
        arguments: Vec<String>,
    },
    /// Check the settings, the keys, the plan, the pinned room and the other servers
    Doctor,
    /// Print a client's configuration for the current settings
    Config {
        #[arg(value_enum, ignore_case = true)]
        client: Client,
    },
    /// Serve the in-memory Band platform alone, for any Band client
    Sandbox,
    /// Print a shell's completion script
    Completions {
        #[arg(value_enum, ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Client {
    #[value(alias = "claude")]
    ClaudeCode,
    ClaudeDesktop,
    Cursor,
    #[value(alias = "vs-code")]
    Vscode,
    Codex,
    #[value(alias = "gemini-cli")]
    Gemini,
    #[value(alias = "open-code")]
    Opencode,
}

#[derive(Default, Args)]
#[expect(
    clippy::doc_markdown,
    clippy::struct_excessive_bools,
    reason = "these are flags and their help"
)]
pub(crate) struct Flags {
    /// The agent's key (BAND_AGENT_KEY)
    #[arg(long, global = true, value_name = "KEY", help_heading = "Band")]
    pub(crate) agent_key: Option<String>,
    /// The user's key (BAND_USER_KEY)
    #[arg(long, global = true, value_name = "KEY", help_heading = "Band")]
    pub(crate) user_key: Option<String>,
    /// Work in a built-in platform: no key, no network
    #[arg(long, global = true, help_heading = "Band")]
    pub(crate) sandbox: bool,
    /// Pin every call to this room (BAND_MCP_ROOM_ID)
    #[arg(long, global = true, value_name = "ID", help_heading = "Band")]
    pub(crate) room_id: Option<String>,

    /// Whom to act as: agent (the default), human, or agent,human (BAND_MCP_SCOPE)
    #[arg(long, global = true, value_name = "LIST", help_heading = "Tools")]
    pub(crate) scope: Vec<String>,
    /// More tools: contacts, memory, tasks, inbox, files, all (BAND_MCP_TOOLS)
    #[arg(long, global = true, value_name = "LIST", help_heading = "Tools")]
    pub(crate) tools: Vec<String>,
    /// Offer only tools that change nothing (BAND_MCP_READ_ONLY)
    #[arg(long, global = true, help_heading = "Tools")]
    pub(crate) read_only: bool,
    /// Offer only these tools, by name or glob (BAND_MCP_ALLOW)
    #[arg(long, global = true, value_name = "LIST", help_heading = "Tools")]
    pub(crate) allow: Vec<String>,
    /// Hide these tools, even if allowed (BAND_MCP_DENY)
    #[arg(long, global = true, value_name = "LIST", help_heading = "Tools")]
    pub(crate) deny: Vec<String>,
    /// How long a call may take; 50 by default (BAND_MCP_TIMEOUT)
    #[arg(long, global = true, value_name = "SECONDS", help_heading = "Tools")]
    pub(crate) timeout: Option<String>,

    /// stdio by default; http and sse both serve /mcp and /sse (TRANSPORT)
    #[arg(short, long, global = true, value_parser = ["stdio", "http", "sse"], ignore_case = true, help_heading = "Serving")]
    pub(crate) transport: Option<String>,
    /// The address to listen on; 127.0.0.1 by default (HOST)
    #[arg(long, global = true, help_heading = "Serving")]
    pub(crate) host: Option<String>,
    /// The port; 8000 by default, and 0 picks a free one (PORT)
    #[arg(short, long, global = true, help_heading = "Serving")]
    pub(crate) port: Option<String>,
    /// Serve beyond loopback without a token (BAND_MCP_NO_AUTH)
    #[arg(long, global = true, help_heading = "Serving")]
    pub(crate) no_auth: bool,

    /// Append every call to this file, as JSON lines (BAND_MCP_ACTIVITY_LOG)
    #[arg(long, global = true, value_name = "FILE", help_heading = "Activity")]
    pub(crate) activity_log: Option<String>,
    /// Post every call to its room, as events (BAND_MCP_NARRATE)
    #[arg(long, global = true, help_heading = "Activity")]
    pub(crate) narrate: bool,
    /// The form of the log on stderr; json adds a line for each call
    #[arg(
        long,
        global = true,
        value_enum,
        value_name = "FORMAT",
        ignore_case = true,
        help_heading = "Activity"
    )]
    pub(crate) log_format: Option<LogFormat>,

    /// Read settings from this file instead of ./.env, and trust it
    #[arg(long, global = true, value_name = "FILE")]
    pub(crate) env_file: Option<PathBuf>,
}

impl Flags {
    /// Of a list flag on both sides of the command's name, clap keeps only the later side.
    fn check_none_was_lost(&self) -> Result<(), Problem> {
        let lists = [
            ("--scope", &self.scope),
            ("--tools", &self.tools),
            ("--allow", &self.allow),
            ("--deny", &self.deny),
        ];
        for (flag, values) in lists {
            let words = std::env::args_os().take_while(|word| word != "--");
            let typed =
                words.filter(|word| word.to_string_lossy().split('=').next() == Some(flag)).count();
            if typed > values.len() {
                return Err(Problem::new(
                    format!("{flag} stands both before and after the command"),
                    "keep it to one side",
                ));
            }
        }
        Ok(())
    }
}

impl std::fmt::Debug for Flags {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Flags").finish_non_exhaustive()
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum LogFormat {
    #[default]
    Text,
    Json,
}
