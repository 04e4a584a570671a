//! `band-mcp sandbox`: the in-memory platform alone.

use tracing::level_filters::LevelFilter;

use crate::{
    cli::Flags,
    failure::{Failure, Problem},
    logging, output,
    sandbox::{RunningSandbox, introduction},
    settings::{
        self,
        table::{HOST, PORT, TRANSPORT},
    },
    signals::{self, OnHangup},
};

pub(super) async fn run(flags: &Flags) -> Result<(), Failure> {
    let hint = "give --port a free number from 1 to 65535, or leave it out";
    let port =
        flags.values(PORT).first().map_or(Ok(0), |port| port.to_string_lossy().trim().parse());
    let port = port.map_err(|_| Problem::new("--port is not a port", hint))?;
    for (setting, cause, hint) in [
        (TRANSPORT, "`band-mcp sandbox` serves Band's API, not MCP", "for MCP, write --sandbox"),
        (HOST, "the sandbox listens on 127.0.0.1 only, as its keys are public", "leave out --host"),
    ] {
        if !flags.values(setting).is_empty() {
            return Err(Problem::new(cause, hint).into());
        }
    }
    logging::start(LevelFilter::INFO, flags, true);
    let (settings, warnings) = settings::load_sandbox(flags);
    for warning in warnings {
        tracing::warn!("{warning}");
    }
    let settings = settings.map_err(Failure::Usage)?;
    let stop = signals::stop_requested(OnHangup::Inherit)?;
    let sandbox =
        RunningSandbox::start(&settings, port).await.map_err(|error| match error.kind() {
            std::io::ErrorKind::InvalidInput => {
                Problem::new(error.to_string(), "correct it, or leave it out")
            }
            _ => Problem::new(format!("cannot listen on port {port}: {error}"), hint),
        })?;

    output::to_stdout(&exports(&sandbox))?;
    tracing::info!("{} Press Ctrl-C to stop and forget it.", introduction(&settings));
    stop.await;
    sandbox.band.shutdown().await;
    Ok(())
}

/// Scripts read the first three by their place. The rest are for Band's SDK.
fn exports(RunningSandbox { band, user, agent }: &RunningSandbox) -> String {
    let socket_url = band.socket_url();
    let variables = [
        ("BAND_BASE_URL", band.url()),
        ("BAND_AGENT_KEY", agent.key()),
        ("BAND_USER_KEY", user.key()),
        ("BAND_REST_URL", band.url()),
        ("BAND_WS_URL", &socket_url),
        ("BAND_AGENT_ID", agent.id()),
        ("BAND_API_KEY", agent.key()),
    ];
    variables.map(|(name, value)| format!("export {name}={value}")).join("\n")
}
