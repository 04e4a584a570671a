//! Agents on Band's SDK, to measure a host beside.

use std::path::Path;

use tokio::process::Command;

use crate::world::World;

const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../xtask/interop/python/band-sdk");

/// `peer` is the Python server, whose environment holds the SDK.
pub(super) fn command(world: &World, peer: &Path, script: &str) -> Command {
    let mut python = world.command(peer.with_file_name("python"));
    python.env("BAND_REST_URL", world.band.url()).env("BAND_WS_URL", world.band.socket_url());
    python.env("BAND_AGENT_ID", world.agent.id()).env("BAND_API_KEY", world.agent.key());
    python.arg("-B").arg(Path::new(SCRIPTS).join(script));
    python
}
