//! Prometheus' own checker accepts `/metrics`.

use anyhow::{Result, ensure};
use serde_json::json;

use crate::interop::{
    band::{self, FrontDoor},
    harness::Harness,
    install::debian_program,
};

/// The checker sees only the families that have a sample, so the calls below must reach all of these.
const FAMILIES: [&str; 7] = [
    "band_mcp_calls_total",
    "band_mcp_call_duration_seconds",
    "band_mcp_calls_in_flight",
    "band_mcp_band_requests_total",
    "band_mcp_band_retries_total",
    "band_mcp_roster_cache_total",
    "band_mcp_upstream_up",
];

pub(super) fn run(harness: &Harness) -> Result<()> {
    // Debian 13 moved it into a package of its own.
    let promtool = debian_program(harness, "usr/bin/promtool", &["promtool", "prometheus"])?;
    let second = json!({"name": "second", "command": harness.band_mcp()?, "args": ["--sandbox"]});
    let mut command = band::serve(harness, 0)?;
    command.arg("--sandbox").env("BAND_MCP_SERVERS", json!([second]).to_string());
    let door = FrontDoor::start(harness, "command", &mut command)?;

    let http = door.http();
    let message = |room| json!({"chat_id": room, "content": "Hello", "mentions": ["@dana"]});
    http.call("band_send_message", &message("lobby"))?;
    http.call("second__band_send_message", &message("lobby"))?;
    for tool in ["band_send_message", "no \"such\" tool"] {
        ensure!(http.call(tool, &message("nowhere")).is_err(), "{tool} should have failed");
    }
    let metrics = http.get("/metrics")?;

    harness.check("/metrics holds every family", || {
        let missing = FAMILIES.iter().find(|family| !metrics.contains(&format!("\n{family}")));
        ensure!(missing.is_none(), "{missing:?} is missing from\n{metrics}");
        Ok(())
    });
    harness.check("promtool check metrics", || {
        let mut promtool =
            harness.spawn("promtool", harness.command(promtool).args(["check", "metrics"]))?;
        promtool.write_line(&metrics)?;
        promtool.finish().map(drop)
    });
    Ok(())
}
