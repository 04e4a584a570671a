//! `band-mcp tools`: what a client would be offered.

use band_mcp_engine::{Effect, ToolInfo};
use serde_json::{Value, json};

use crate::{app::App, failure::Failure, output};

pub(super) async fn run(app: &App, as_json: bool) -> Result<(), Failure> {
    app.engine.settled().await;
    let tools = app.engine.tools();
    for mount in app.engine.mounts().iter().filter(|mount| !mount.up) {
        let why = app.mounts.problem(&mount.name).unwrap_or_default();
        tracing::warn!("the tools of the server {:?} are missing: {why}", mount.name);
    }

    if as_json {
        let listing: Value = tools.iter().map(|tool| in_full(tool)).collect();
        return Ok(output::to_stdout(&format!("{listing:#}"))?);
    }
    let width = tools.iter().map(|tool| tool.name.len()).max().unwrap_or(0);
    for tool in tools {
        output::to_stdout(&format!(
            "{:width$}  {:8}  {}",
            tool.name,
            effect(&tool),
            summary(&tool)
        ))?;
    }
    Ok(())
}

fn in_full(tool: &ToolInfo) -> Value {
    json!({"name": tool.name, "effect": effect(tool), "description": tool.description, "inputSchema": tool.input_schema})
}

fn effect(tool: &ToolInfo) -> &'static str {
    match tool.effect {
        Effect::Reads => "reads",
        Effect::Writes => "writes",
        _ => "destroys",
    }
}

/// The first sentence. Control characters go, so that a mounted server cannot drive the terminal.
fn summary(tool: &ToolInfo) -> String {
    let line = tool.description.trim().lines().next().unwrap_or_default();
    line.split_inclusive(". ").next().unwrap_or_default().trim_end().replace(char::is_control, " ")
}
