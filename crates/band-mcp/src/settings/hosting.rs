//! How `band-mcp run` hosts its program.

use std::{env, ffi::OsString, time::Duration};

use band_mcp_host::{Approve, Input};
use band_mcp_tools::Scope;

use super::{
    sources::Sources,
    table::{
        ACP, APPROVE, ATTEMPTS, HOST, INPUT, KEY_PER_REQUEST, MAX_AGENT_TURNS, MAX_TURNS, PORT,
        SCOPE, TRANSPORT, TURN_TIMEOUT,
    },
    text::{SECONDS, seconds},
};

#[derive(Default)]
pub(crate) struct Hosting {
    /// `None` for a plain program.
    pub(crate) acp: Option<Approve>,
    pub(crate) input: Input,
    pub(crate) max_turns: usize,
    pub(crate) max_agent_turns: usize,
    pub(crate) turn_timeout: Duration,
    pub(crate) attempts: usize,
    /// The variables that hold our secrets, which the program must not inherit.
    pub(crate) secret_variables: Vec<OsString>,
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
        let for_a_server = [TRANSPORT, HOST, PORT, KEY_PER_REQUEST].map(|it| sources.flag(it));
        for given in for_a_server.into_iter().flatten() {
            sources
                .warnings
                .push(format!("{given} is not used by `run`, which serves only its program"));
        }
        let is_acp = sources.is_on(ACP);
        if is_acp && sources.flag(INPUT).is_some() {
            sources.refuse("--input is for a plain program, not for --acp", "leave it out");
        }
        if !is_acp && sources.flag(APPROVE).is_some() {
            let cause = "--approve needs --acp: a plain program has no way to ask for permission";
            sources.refuse(cause, "add --acp if the program speaks it, or leave out --approve");
        }
        let approve = sources.parsed(APPROVE, "`owner`, `none` or `all`", |text| {
            choose(
                text,
                [("owner", Approve::Owner), ("none", Approve::None), ("all", Approve::All)],
            )
        });
        let input = sources.parsed(INPUT, "`prompt`, `text` or `json`", |text| {
            choose(text, [("prompt", Input::Prompt), ("text", Input::Text), ("json", Input::Json)])
        });
        let mut count = |setting, least: usize| {
            let wanted = format!("a whole number from {least} to 10000");
            let parse = |text: &str| text.parse().ok().filter(|it| (least..=10_000).contains(it));
            sources.parsed(setting, &wanted, parse).unwrap_or_default()
        };
        let (max_turns, max_agent_turns, attempts) =
            (count(MAX_TURNS, 1), count(MAX_AGENT_TURNS, 0), count(ATTEMPTS, 1));
        let turn_timeout = sources.parsed(TURN_TIMEOUT, SECONDS, seconds);
        let secrets = env::vars_os().filter(|(name, value)| {
            sources.is_our_secret(&name.to_string_lossy(), &value.to_string_lossy())
        });
        Self {
            acp: approve.filter(|_| is_acp),
            input: input.unwrap_or_default(),
            max_turns,
            max_agent_turns,
            turn_timeout: turn_timeout.unwrap_or_default(),
            attempts,
            secret_variables: secrets.map(|(name, _)| name).collect(),
        }
    }
}

fn choose<T>(text: &str, choices: [(&str, T); 3]) -> Option<T> {
    choices.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|(_, choice)| choice)
}
