//! What `/metrics` shows. The libraries only count; this collects.

use std::time::Duration;

use metrics::{describe_counter, describe_gauge, describe_histogram};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};

use crate::failure::Failure;

const SECONDS: [f64; 11] = [0.005, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 30.0, 60.0];
/// Samples pile up until they are sorted into buckets, which must not depend on anyone scraping.
const UPKEEP_INTERVAL: Duration = Duration::from_secs(2);

pub(crate) fn install() -> Result<PrometheusHandle, Failure> {
    let handle = (PrometheusBuilder::new().set_buckets(&SECONDS))
        .and_then(PrometheusBuilder::install_recorder)
        .map_err(|error| Failure::Other(format!("metrics cannot be collected: {error}")))?;

    describe_counter!("band_mcp_calls_total", "Tool calls that have been answered.");
    describe_histogram!(
        "band_mcp_call_duration_seconds",
        "Time from a call's arrival to its answer."
    );
    describe_gauge!("band_mcp_calls_in_flight", "Calls that run, queue or wait.");
    describe_counter!(
        "band_mcp_band_requests_total",
        "Requests to Band, by the status of the answer."
    );
    describe_counter!("band_mcp_band_retries_total", "Requests to Band that were sent again.");
    describe_counter!("band_mcp_roster_cache_total", "Look-ups of a room's cached roster.");
    describe_counter!("band_mcp_room_cache_total", "Look-ups in the cache of rooms.");
    describe_counter!("band_mcp_activity_missed_total", "Events that a slow listener missed.");
    describe_gauge!("band_mcp_upstream_up", "Whether a mounted server answers.");
    // A series that exists from the start can be alerted on from the start.
    metrics::gauge!("band_mcp_calls_in_flight").set(0);
    metrics::counter!("band_mcp_band_retries_total").increment(0);
    metrics::counter!("band_mcp_activity_missed_total").increment(0);

    let upkeep = handle.clone();
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(UPKEEP_INTERVAL).await;
            upkeep.run_upkeep();
        }
    });
    Ok(handle)
}
