//! How `band-mcp run` hosts its program.

use std::{env, ffi::OsString, path::PathBuf, time::Duration};

use band_mcp_host::{Approve, Input, read_instructions};
use band_mcp_tools::Scope;

use super::{
    sources::{Origin, Sources},
    state_dir,
    table::{
        ACP, APPROVE, ATTEMPTS, BUDGET, HOST, IDLE_TIMEOUT, INPUT, INSTRUCTIONS, KEY_PER_REQUEST,
        MAX_AGENT_TURNS, MAX_TURNS, PORT, SANDBOX, SCOPE, SET, TRANSPORT, TURN_TIMEOUT, WORKSPACE,
    },
    text::{SECONDS, seconds, unquote},
};

const TURNS_WITH_WORKTREES: usize = 4;

#[derive(Default)]
pub(crate) struct Hosting {
    /// `None` for a plain program.
    pub(crate) acp: Option<AcpSettings>,
    pub(crate) input: Input,
    pub(crate) has_worktrees: bool,
    pub(crate) max_turns: usize,
    pub(crate) max_agent_turns: usize,
    pub(crate) turn_timeout: Duration,
    pub(crate) attempts: usize,
    pub(crate) instructions: Option<PathBuf>,
    /// In dollars a day.
    pub(crate) budget: Option<f64>,
    pub(crate) state: State,
    /// The variables that hold our secrets, which the program must not inherit.
    pub(crate) secret_variables: Vec<OsString>,
}

pub(crate) struct AcpSettings {
    pub(crate) approve: Approve,
    /// The name and the value of each of the agent's options to set.
    pub(crate) choices: Vec<(String, String)>,
    /// `None` for never.
    pub(crate) idle_timeout: Option<Duration>,
}

/// Where the host keeps its state.
#[derive(Default)]
pub(crate) enum State {
    In(PathBuf),
    /// The sandbox's world ends with the command, and so does all that there is to keep about it.
    Temporary,
    /// The user has no home folder.
    #[default]
    Nowhere,
}

impl Hosting {
    /// Read it after the keys, which it must know to keep them from the program.
    pub(super) fn read(sources: &mut Sources, scopes: &[Scope]) -> Self {
        if scopes.contains(&Scope::Human) {
            sources.refuse(
                "`run` cannot have the human scope, since the program could then speak as its owner",
                format!("leave out --scope ({SCOPE}), or set it to `agent`"),
            );
        }
        let port = sources.flag(PORT).filter(|_| !sources.is_on(SANDBOX));
        let for_a_server = [TRANSPORT, HOST, KEY_PER_REQUEST].map(|it| sources.flag(it));
        for given in for_a_server.into_iter().chain([port]).flatten() {
            sources
                .warnings
                .push(format!("{given} is not used by `run`, which serves only its program"));
        }
        let is_acp = sources.is_on(ACP);
        if let Some(given) = sources.own(INPUT).filter(|_| is_acp) {
            let cause = format!(
                "{} is for a plain program, not for {}",
                given.as_typed(),
                given.spelling(ACP)
            );
            sources.refuse(cause, "leave it out");
        }
        let has_worktrees = sources.parsed(WORKSPACE, "`shared` or `worktree`", |text| {
            choose(text, [("shared", false), ("worktree", true)])
        });
        let has_worktrees = has_worktrees.unwrap_or_default();
        let acp = AcpSettings::read(sources, is_acp);
        let input = sources.parsed(INPUT, "`prompt`, `text` or `json`", |text| {
            choose(text, [("prompt", Input::Prompt), ("text", Input::Text), ("json", Input::Json)])
        });
        let mut count = |setting, least: usize| {
            let wanted = format!("a whole number from {least} to 10000");
            let parse = |text: &str| text.parse().ok().filter(|it| (least..=10_000).contains(it));
            sources.parsed(setting, &wanted, parse).unwrap_or_default()
        };
        let (mut max_turns, max_agent_turns, attempts) =
            (count(MAX_TURNS, 1), count(MAX_AGENT_TURNS, 0), count(ATTEMPTS, 1));
        if has_worktrees && sources.get(MAX_TURNS).is_some_and(|it| it.origin == Origin::Default) {
            max_turns = TURNS_WITH_WORKTREES;
        }
        let turn_timeout = sources.parsed(TURN_TIMEOUT, SECONDS, seconds);
        let instructions = instructions(sources, input.filter(|_| !is_acp));
        let budget =
            sources.parsed(BUDGET, "an amount of dollars above 0, such as 5 or 0.50", |text| {
                text.trim_start_matches('$')
                    .parse()
                    .ok()
                    .filter(|it| (0.000_001..=1e9).contains(it))
            });
        let state = State::read(sources);
        let secrets = env::vars_os().filter(|(name, value)| {
            sources.is_our_secret(&name.to_string_lossy(), &value.to_string_lossy())
        });
        Self {
            acp,
            input: input.unwrap_or_default(),
            has_worktrees,
            max_turns,
            max_agent_turns,
            turn_timeout: turn_timeout.unwrap_or_default(),
            attempts,
            instructions,
            budget,
            state,
            secret_variables: secrets.map(|(name, _)| name).collect(),
        }
    }
}

impl AcpSettings {
    fn read(sources: &mut Sources, is_acp: bool) -> Option<Self> {
        if !is_acp {
            let only_for_acp = [APPROVE, SET, IDLE_TIMEOUT].map(|setting| sources.own(setting));
            for given in only_for_acp.into_iter().flatten() {
                let (acp, own) = (given.spelling(ACP), given.spelling(given.setting));
                sources.refuse(
                    format!("{} needs {acp}: a plain program has no session, and no way to ask for permission", given.as_typed()),
                    format!("add {acp} if the program speaks it, or leave out {own}"),
                );
            }
            return None;
        }
        let approve = sources.parsed(APPROVE, "`owner`, `none` or `all`", |text| {
            choose(
                text,
                [("owner", Approve::Owner), ("none", Approve::None), ("all", Approve::All)],
            )
        });
        let choices = sources.parsed(SET, "NAME=VALUE, such as `model=opus`", pairs);
        let idle_timeout = sources.parsed(
            IDLE_TIMEOUT,
            "a number of seconds up to 86400, or 0 for never",
            |text| {
                let is_never = text.trim_end_matches('s').parse() == Ok(0.0);
                if is_never { Some(None) } else { seconds(text).map(Some) }
            },
        );
        Some(Self {
            approve: approve?,
            choices: choices.unwrap_or_default(),
            idle_timeout: idle_timeout?,
        })
    }
}

impl State {
    fn read(sources: &mut Sources) -> Self {
        match state_dir::chosen(sources) {
            Some(folder) => Self::In(folder),
            None if sources.is_on(SANDBOX) => Self::Temporary,
            None => state_dir::usual().map_or(Self::Nowhere, Self::In),
        }
    }
}

/// `input` is that of a plain program.
fn instructions(sources: &mut Sources, input: Option<Input>) -> Option<PathBuf> {
    let given = sources.get(INSTRUCTIONS)?;
    let path = given.path();
    if let Err(error) = read_instructions(&path) {
        let cause = format!("{given}: {} cannot be read: {error}", path.display());
        sources.refuse(cause, "name a file of text that says what the agent's job is");
    }
    if input == Some(Input::Text) {
        sources.warnings.push(format!(
            "{given} is not used with --input text, which gives a program the message alone"
        ));
    }
    Some(path)
}

/// The last value for a name wins.
fn pairs(text: &str) -> Option<Vec<(String, String)>> {
    let pair = |item: &str| {
        let (name, value) = unquote(item).split_once('=')?;
        let (name, value) = (name.trim(), unquote(value));
        (!name.is_empty() && !value.is_empty()).then(|| (name.to_owned(), value.to_owned()))
    };
    let mut pairs: Vec<(String, String)> = Vec::new();
    for item in text.split(',').filter(|item| !item.trim().is_empty()) {
        let (name, value) = pair(item)?;
        pairs.retain(|(earlier, _)| !earlier.eq_ignore_ascii_case(&name));
        pairs.push((name, value));
    }
    Some(pairs)
}

fn choose<T, const N: usize>(text: &str, choices: [(&str, T); N]) -> Option<T> {
    choices.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|(_, choice)| choice)
}
