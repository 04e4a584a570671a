//! `band-mcp run`: a program as an agent that answers when it is mentioned.

use std::{
    ffi::OsString,
    io::{self, IsTerminal},
    time::Duration,
};

use band_mcp_host::{Acp, Error, Host, Program};
use band_mcp_tools::ErrorKind;
use tempfile::TempDir;

use crate::{
    app::App,
    failure::{Failure, Problem},
    settings::{AcpSettings, Hosting, Platform, Settings, State},
    signals::{self, OnHangup},
};

/// One Ctrl-C can arrive twice: from the terminal, and again from a launcher such as `npx`.
const ECHO_TIME: Duration = Duration::from_millis(500);

pub(super) async fn run(settings: &Settings, command: &[OsString]) -> Result<(), Failure> {
    #[cfg(target_os = "linux")]
    hide_from_programs()?;
    let program = program(command, &settings.hosting)?;
    // `nohup` takes every stream off the terminal, and must be able to keep us alive.
    let has_terminal =
        io::stdin().is_terminal() || io::stdout().is_terminal() || io::stderr().is_terminal();
    let on_hangup = if has_terminal { OnHangup::Stop } else { OnHangup::Inherit };
    let (stop, first_stop) =
        (signals::stop_requested(on_hangup)?, signals::stop_requested(on_hangup)?);
    let second_stop = async {
        first_stop.await;
        tokio::time::sleep(ECHO_TIME).await;
        signals::stop_requested(OnHangup::Inherit)?.await;
        Err(Failure::Other("interrupted before the turns had ended".into()))
    };
    let app = App::start(settings).await?;
    if let Platform::Sandbox(sandbox) = &settings.platform {
        let agent = if sandbox.world.is_some() { "the world's first agent" } else { "@dana/scout" };
        tracing::info!("Open that page and mention {agent} to talk to the program");
    }

    let hosting = &settings.hosting;
    let mut host = Host::new(&app.band, &app.engine)
        .senders(settings.senders.clone())
        .max_turns(hosting.max_turns)
        .max_agent_turns(hosting.max_agent_turns)
        .turn_timeout(hosting.turn_timeout)
        .attempts(hosting.attempts);
    if let Some(file) = &hosting.instructions {
        host = host.instructions(file);
    }
    if let Some(dollars) = hosting.budget {
        host = host.budget(dollars);
    }
    let (host, _temporary_state) = with_state(host, &hosting.state);
    let hosted = async {
        match &hosting.acp {
            Some(acp) => host.run(acp_agent(program, acp).narrate(settings.narrate), stop).await,
            None => host.run(program, stop).await,
        }
    };
    let outcome = tokio::select! {
        outcome = hosted => outcome.map_err(|error| explain(&error, settings)),
        failure = second_stop => failure,
    };
    app.close().await;
    outcome
}

/// A process of the same user could otherwise read our variables and our memory, and so the key, in `/proc`.
#[cfg(target_os = "linux")]
fn hide_from_programs() -> io::Result<()> {
    use rustix::process::{DumpableBehavior, set_dumpable_behavior};
    Ok(set_dumpable_behavior(DumpableBehavior::NotDumpable)?)
}

/// Keep the temporary folder, if there is one, for as long as the host runs.
fn with_state(host: Host, state: &State) -> (Host, Option<TempDir>) {
    match state {
        State::In(folder) => (host.state_dir(folder), None),
        State::Temporary => match TempDir::with_prefix("band-mcp-") {
            Ok(folder) => (host.state_dir(folder.path()), Some(folder)),
            Err(_) => (host, None),
        },
        State::Nowhere => {
            tracing::warn!(
                "There is no home folder, so a restart will lose the agent's sessions. Set --state-dir"
            );
            (host, None)
        }
    }
}

fn acp_agent(program: Program, settings: &AcpSettings) -> Acp {
    let agent = Acp::new(program).approve(settings.approve).idle_timeout(settings.idle_timeout);
    settings.choices.iter().fold(agent, |agent, (name, value)| agent.set(name, value))
}

fn explain(error: &Error, settings: &Settings) -> Failure {
    match (error, &settings.room) {
        (Error::Band(error), Some(room)) if error.kind() == ErrorKind::NotFound => Problem::new(
            format!(
                "the room {room} does not exist, or the agent is not in it. {}",
                error.reason()
            ),
            "correct --room-id (BAND_MCP_ROOM_ID), or have the agent added to that room",
        )
        .into(),
        (Error::Band(error), _) if error.kind() == ErrorKind::Unauthorized => {
            let hint = "the agent's key is wrong or revoked: get a current one from Band";
            Failure::Other(Problem::new(error.to_string(), hint).to_string())
        }
        (Error::NoSuchOption(why), _) => Problem::new(why, "correct --set (BAND_MCP_SET)").into(),
        _ => Failure::Other(error.to_string()),
    }
}

fn program(command: &[OsString], hosting: &Hosting) -> Result<Program, Problem> {
    let hint = "give a name on the PATH, or a path such as `./agent.sh`, after `chmod +x`. \
                No shell is involved, so each argument is a word of its own";
    let (name, arguments) =
        command.split_first().ok_or_else(|| Problem::new("no program is named", hint))?;
    let program =
        Program::new(name, arguments).map_err(|error| Problem::new(error.to_string(), hint))?;
    Ok(hosting.secret_variables.iter().fold(program.input(hosting.input), Program::env_remove))
}
