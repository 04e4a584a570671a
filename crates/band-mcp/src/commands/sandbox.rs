//! `band-mcp sandbox`: the in-memory platform alone.

use crate::{
    failure::Failure,
    output,
    sandbox::{RunningSandbox, introduction},
    settings::SandboxCommand,
    signals::{self, OnHangup},
};

pub(super) async fn run(
    SandboxCommand { sandbox: settings, .. }: SandboxCommand,
) -> Result<(), Failure> {
    let stop = signals::stop_requested(OnHangup::Inherit)?;
    let sandbox = RunningSandbox::start(&settings).await?;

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
