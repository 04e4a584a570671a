//! `band-mcp sandbox`: the in-memory platform alone.

use std::net::Ipv4Addr;

use band_mcp_sandbox::Sandbox;
use tracing::level_filters::LevelFilter;

use crate::{
    cli::Flags,
    failure::{Failure, Problem},
    logging, output,
    settings::table::{HOST, PORT, TRANSPORT},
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
    let stop = signals::stop_requested(OnHangup::Inherit)?;
    let sandbox = Sandbox::bind((Ipv4Addr::LOCALHOST, port).into()).await;
    let sandbox = sandbox
        .map_err(|error| Problem::new(format!("cannot listen on port {port}: {error}"), hint))?;
    let demo = sandbox.demo();
    sandbox.watch(|line| tracing::info!("{line}"));

    let (url, agent, user) = (sandbox.url(), demo.agent.key(), demo.user.key());
    output::to_stdout(&format!(
        "export BAND_BASE_URL={url}\nexport BAND_AGENT_KEY={agent}\nexport BAND_USER_KEY={user}"
    ))?;
    tracing::info!(
        "The sandbox is up, with the room `{}`. Press Ctrl-C to stop and forget it.",
        demo.room.id()
    );
    stop.await;
    sandbox.shutdown().await;
    Ok(())
}
