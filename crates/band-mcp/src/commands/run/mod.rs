//! `band-mcp run`: a program, or a team of them, as agents that answer when they are mentioned.

mod access;
mod agent;
mod keys;
mod room;
mod team;

use std::{
    ffi::OsString,
    io::{self, IsTerminal},
    time::Duration,
};

use band_mcp_host::Workspace;
use futures::{
    FutureExt,
    future::{BoxFuture, Shared},
};

use self::agent::HostedAgent;
pub(super) use self::{
    access::no_key,
    keys::{replace as replace_key, stored_key},
    team::hosted_agents,
};
use crate::{
    app::App,
    failure::{Failure, Problem},
    settings::{Platform, Settings, Team},
    signals::{self, OnHangup},
};

/// One Ctrl-C can arrive twice: from the terminal, and again from a launcher such as `npx`.
const ECHO_TIME: Duration = Duration::from_millis(500);

/// Completes at the first signal to stop.
type Stop = Shared<BoxFuture<'static, ()>>;

pub(super) async fn one(settings: &Settings, command: &[OsString]) -> Result<(), Failure> {
    let stop = prepare_process()?;
    let program = agent::program(command, &settings.hosting)?;
    let workspace =
        if settings.hosting.has_worktrees { agent::worktrees()? } else { Workspace::default() };
    let app = App::start(settings).await?;
    if let Platform::Sandbox(sandbox) = &settings.platform {
        let agent = if sandbox.world.is_some() { "the world's first agent" } else { "@dana/scout" };
        tracing::info!("Open that page and mention {agent} to talk to the program");
    }
    let hosted = HostedAgent { settings, program, workspace }.run(&app, Vec::new(), stop.clone());
    let outcome = unless_stopped_twice(stop, Box::pin(hosted)).await;
    app.close().await;
    outcome
}

pub(super) async fn team(team: &Team, command: &[OsString]) -> Result<(), Failure> {
    if !command.is_empty() {
        let cause = "a team file names each agent's program, so none can follow `--`";
        return Err(
            Problem::new(cause, "leave out either --team (BAND_MCP_TEAM) or the program").into()
        );
    }
    let stop = prepare_process()?;
    unless_stopped_twice(stop.clone(), team::run(team, stop)).await
}

fn prepare_process() -> io::Result<Stop> {
    #[cfg(target_os = "linux")]
    hide_from_programs()?;
    // `nohup` takes every stream off the terminal, and must be able to keep us alive.
    let has_terminal =
        io::stdin().is_terminal() || io::stdout().is_terminal() || io::stderr().is_terminal();
    let on_hangup = if has_terminal { OnHangup::Stop } else { OnHangup::Inherit };
    Ok(signals::stop_requested(on_hangup)?.boxed().shared())
}

async fn unless_stopped_twice(
    stop: Stop,
    work: impl Future<Output = Result<(), Failure>>,
) -> Result<(), Failure> {
    let second_stop = async {
        stop.await;
        tokio::time::sleep(ECHO_TIME).await;
        signals::stop_requested(OnHangup::Inherit)?.await;
        Err(Failure::Other("interrupted before the turns had ended".into()))
    };
    tokio::select! {
        outcome = work => outcome,
        failure = second_stop => failure,
    }
}

/// A process of the same user could otherwise read our variables and our memory, and so the key, in `/proc`.
#[cfg(target_os = "linux")]
fn hide_from_programs() -> io::Result<()> {
    use rustix::process::{DumpableBehavior, set_dumpable_behavior};
    Ok(set_dumpable_behavior(DumpableBehavior::NotDumpable)?)
}
