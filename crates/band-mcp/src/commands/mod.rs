//! What the command does, a file for each job.

mod call;
mod config;
mod doctor;
mod embed;
mod run;
mod sandbox;
mod serve;
mod tool_help;
mod tools;
mod watch;

use crate::{
    app::App,
    cli::{Cli, Command},
    failure::Failure,
    logging::{self, Timestamps},
    output,
    settings::{self, Flags, Loaded, Purpose, Settings, Team},
    signals::{self, OnHangup},
};

pub(crate) async fn run(Cli { command, flags }: Cli) -> Result<(), Failure> {
    match command {
        None => Box::pin(serve::run(settings(&flags, Purpose::Serve)?)).await,
        Some(Command::Run { command }) => match Team::load(&flags) {
            Some((log, team)) => {
                logging::start(log, Timestamps::On);
                let team = usable(team)?.ok_or(Failure::Reported(2))?;
                Box::pin(run::team(&team, &command)).await
            }
            None => Box::pin(run::one(&settings(&flags, Purpose::Run)?, &command)).await,
        },
        Some(Command::Tools { json }) => {
            let settings = settings(&flags, Purpose::List)?;
            with_app(&settings, async |app| tools::run(app, json).await).await
        }
        Some(Command::Call { tool: None, .. }) => {
            Ok(output::to_stdout(Cli::help_of("call").trim_end())?)
        }
        Some(Command::Call { tool: Some(tool), help: true, .. }) => {
            tool_help::run(settings(&flags, Purpose::List)?, &tool).await
        }
        Some(Command::Call { tool: Some(tool), arguments, .. }) => {
            call::run(&settings(&flags, Purpose::Call)?, &tool, &arguments).await
        }
        Some(Command::Watch { once }) => watch::run(&settings(&flags, Purpose::Watch)?, once).await,
        Some(Command::Doctor) => match Team::load(&flags) {
            Some((_, team)) => doctor::team(team).await,
            None => doctor::run(settings::load(&flags, Purpose::Check)).await,
        },
        Some(Command::Config { client }) => {
            config::run(&settings(&flags, Purpose::Describe)?, client)
        }
        Some(Command::Embed) => {
            logging::start(settings::load_embed(&flags)?, Timestamps::Off);
            embed::run().await
        }
        Some(Command::Sandbox) => {
            let loaded = settings::load_sandbox(&flags);
            logging::start(loaded.settings.log, Timestamps::On);
            sandbox::run(usable(loaded)?).await
        }
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::definition(), "band-mcp", &mut script);
            Ok(output::to_stdout(String::from_utf8_lossy(&script).trim_end())?)
        }
    }
}

/// Runs `job` with an app that is closed afterwards, also at a signal, so that no mounted child outlives us.
async fn with_app(
    settings: &Settings,
    job: impl AsyncFnOnce(&App) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let stop = signals::stop_requested(OnHangup::Stop)?;
    let app = App::start(settings).await?;
    let outcome = tokio::select! {
        outcome = job(&app) => outcome,
        () = stop => Err(Failure::Other("interrupted".into())),
    };
    app.close().await;
    outcome
}

/// Reads the settings and starts the log.
fn settings(flags: &Flags, purpose: Purpose) -> Result<Settings, Failure> {
    let loaded = settings::load(flags, purpose);
    let runs_long = matches!(purpose, Purpose::Serve | Purpose::Run);
    logging::start(loaded.settings.log, if runs_long { Timestamps::On } else { Timestamps::Off });
    usable(loaded)
}

/// Warnings come first, since they often explain a problem.
fn usable<T>(Loaded { settings, problems, warnings }: Loaded<T>) -> Result<T, Failure> {
    for warning in warnings {
        tracing::warn!("{warning}");
    }
    if problems.is_empty() { Ok(settings) } else { Err(Failure::Usage(problems)) }
}
