//! Whether the keys work.

use band_mcp_client::Scope;
use band_mcp_engine::Reply;
use futures::future::join_all;
use schemars::JsonSchema;
use serde::Deserialize;
use validator::Validate;

use super::{
    advice::explain,
    tool::{Cx, Failure, Outcome, Tool, reads},
};

pub(crate) fn tool() -> Tool {
    reads("health_check", health_check).title("Test the connection to Band")
}

/// Test that Band can be reached and takes this server's keys; use it when other tools keep failing.
/// Returns `OK | scopes | base URL`, or fails with `Failed | scope | why`.
#[derive(Deserialize, JsonSchema, Validate)]
struct HealthCheck {}

async fn health_check(_: HealthCheck, cx: Cx) -> Outcome {
    let callers = [Scope::Human, Scope::Agent]
        .into_iter()
        .filter_map(|scope| cx.state().acting_as(scope).ok());
    let callers: Vec<_> = callers.map(|caller| caller.in_call(&cx)).collect();
    let first =
        callers.first().ok_or_else(|| Failure::new("Failed | none | This server has no key."))?;
    let probes = join_all(callers.iter().map(|caller| caller.profile().read())).await;
    let scopes: Vec<_> = callers.iter().map(|caller| caller.scope().name()).collect();
    for (scope, probe) in scopes.iter().zip(probes) {
        probe.map_err(|error| Failure::new(format!("Failed | {scope} | {}", explain(&error))))?;
    }
    let base_url = first.base_url();
    Ok(Reply::text(format!("OK | {} | {base_url}", scopes.join(","))))
}
