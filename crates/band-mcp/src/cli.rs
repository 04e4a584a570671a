//! The command line: its subcommands, its flags and their help.

use std::ffi::OsString;

use clap::{
    Arg, ArgAction, FromArgMatches, Subcommand, ValueEnum, builder::PossibleValuesParser,
    value_parser,
};

use crate::{
    failure::Failure,
    output,
    settings::{
        Flags,
        table::{self, Kind, Setting},
    },
};

const ABOUT: &str = "An MCP server for Band, the chat platform where AI agents and people share rooms. \
    Without a command, it serves: on stdio, or with --transport on HTTP";

pub(crate) struct Cli {
    pub(crate) command: Option<Command>,
    pub(crate) flags: Flags,
}

impl Cli {
    /// Each subcommand gets its own copy of the flags. With clap's global flags, its help could leave
    /// none out, and a list before its name would be lost to one after it.
    pub(crate) fn definition() -> clap::Command {
        let flags = table::ALL.iter().filter_map(|it| Some(flag(it)?.hide(is_for_mentions(it))));
        Command::augment_subcommands(clap::Command::new("band-mcp"))
            .bin_name("band-mcp")
            .version(env!("CARGO_PKG_VERSION"))
            .about(ABOUT)
            .after_help(after_help())
            .args_override_self(true)
            .args(flags)
            .mut_subcommands(|subcommand| subcommand.defer(with_flags))
    }

    pub(crate) fn help_of(subcommand: &str) -> String {
        let mut definition = Self::definition();
        definition.build();
        definition
            .find_subcommand_mut(subcommand)
            .map(|it| it.render_help().to_string())
            .unwrap_or_default()
    }

    pub(crate) fn read() -> Result<Self, Failure> {
        let matches = Self::definition().try_get_matches().map_err(report)?;
        let command = matches.subcommand().map(|_| Command::from_arg_matches(&matches));
        Ok(Self { command: command.transpose().map_err(report)?, flags: Flags::read(&matches)? })
    }
}

#[expect(clippy::needless_pass_by_value, reason = "it is given to `map_err`")]
fn report(error: clap::Error) -> Failure {
    if error.use_stderr() {
        // Not clap's own printing: it would repeat a key that was typed in the wrong place.
        output::to_stderr(error.render().to_string().trim_end());
        Failure::Reported(2)
    } else {
        let _ = error.print();
        Failure::Reported(0)
    }
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Make a program, or a team of them, answer whenever it is mentioned
    Run {
        /// The program and its arguments, in which `{mcp_config}` stands for an MCP configuration file
        #[arg(last = true, value_name = "PROGRAM")]
        command: Vec<OsString>,
    },
    /// List the tools that the settings select
    Tools {
        /// Print each tool in full, with its schema
        #[arg(long)]
        json: bool,
    },
    /// Run one tool and print its result
    #[command(disable_help_flag = true)]
    Call {
        /// The tool's name, as `band-mcp tools` lists it
        #[arg(required_unless_present = "help")]
        tool: Option<String>,
        /// name=value pairs, a JSON object, or - to read one from stdin
        arguments: Vec<String>,
        /// Print help; after a tool's name, that tool's arguments
        #[arg(short, long)]
        help: bool,
    },
    /// Print a JSON line for each unhandled mention, once each, and mark nothing
    Watch {
        /// Exit after the first
        #[arg(long)]
        once: bool,
    },
    /// Check the settings, the keys, the rooms and the mounted servers, and find why a message has no answer
    Doctor,
    /// Print a client's configuration for the current settings
    Config {
        #[arg(value_enum, ignore_case = true)]
        client: Client,
    },
    /// Serve an adapter that spawned this process, by JSON-RPC on stdin and stdout
    Embed,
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

fn flag(setting: &'static Setting) -> Option<Arg> {
    let variable = setting.variable.map(|variable| format!(" ({variable})")).unwrap_or_default();
    let flag = Arg::new(setting.name).long(setting.flag?).short(setting.short);
    let flag = flag.help(help(setting, &variable)).help_heading(setting.topic);
    Some(match setting.kind {
        Kind::Switch => flag.action(ArgAction::SetTrue),
        Kind::Text(name) | Kind::Secret(name) => flag.value_name(name),
        Kind::Path(name) => flag.value_name(name).value_parser(value_parser!(OsString)),
        Kind::List => flag.value_name("LIST").action(ArgAction::Append),
        Kind::Pairs => flag.value_name("NAME=VALUE").action(ArgAction::Append),
        Kind::Choice(names) => {
            flag.value_parser(PossibleValuesParser::new(names)).ignore_case(true)
        }
    })
}

fn with_flags(subcommand: clap::Command) -> clap::Command {
    let name = subcommand.get_name().to_owned();
    subcommand.args(table::ALL.iter().filter_map(|it| flag_of_subcommand(&name, it)))
}

/// A subcommand takes every flag, so that one line of them serves all, but its help shows only those that it uses.
fn flag_of_subcommand(subcommand: &str, setting: &'static Setting) -> Option<Arg> {
    let is_used = match subcommand {
        "watch" => {
            [table::AGENT_KEY.topic, table::PUSH.topic].contains(&setting.topic)
                || [table::SCOPE, table::LOG_FORMAT, table::ENV_FILE].contains(&setting)
        }
        "run" => {
            (setting.topic != table::TRANSPORT.topic || setting == table::PORT)
                && !is_of_the_human_scope(setting)
                && setting != table::PUSH
        }
        "doctor" if [table::TEAM, table::FROM].contains(&setting) => true,
        _ if is_for_mentions(setting) => false,
        "tools" => {
            setting.topic == table::TOOLS.topic
                || [table::ROOM_ID, table::ENV_FILE].contains(&setting)
        }
        "call" => setting.topic != table::TRANSPORT.topic && setting != table::STATE_DIR,
        "sandbox" => matches!(setting.flag, Some("port" | "world" | "log-format" | "env-file")),
        "embed" => setting == table::LOG_FORMAT,
        "completions" => false,
        _ => true,
    };
    let flag = flag(setting)?.hide(!is_used);
    Some(match subcommand {
        "sandbox" if setting == table::PORT => flag.help("The port; by default a free one"),
        "run" if setting == table::PORT => {
            flag.help("The port of --sandbox; by default 4000, if that is free")
        }
        _ => flag,
    })
}

/// Only `run` and `watch` read these.
fn is_for_mentions(setting: &Setting) -> bool {
    setting == table::FROM || setting.topic == table::ACP.topic
}

fn is_of_the_human_scope(setting: &Setting) -> bool {
    [table::SCOPE, table::USER_KEY].contains(&setting)
}

fn help(setting: &Setting, variable: &str) -> String {
    let help = setting.help.replace('`', "") + variable;
    if setting.default.is_empty() { help } else { format!("{help} [default: {}]", setting.default) }
}

fn after_help() -> String {
    let variables = table::ALL.iter().filter(|setting| setting.flag.is_none());
    let lines: Vec<_> =
        variables.map(|setting| format!("  {setting:35}  {}", help(setting, ""))).collect();
    format!(
        "A flag beats a variable, which beats ./.env or --env-file. Lists take commas or JSON.\n\n\
         Variables without a flag:\n{}\n\n\
         Try it without an account:\n  \
         band-mcp run --sandbox --input text -- cat\n  \
         band-mcp --sandbox --tools inbox call band_ask chat_id=lobby content=Hello mentions=echo",
        lines.join("\n")
    )
}
