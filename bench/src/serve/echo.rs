//! A tool that does nothing, so that what a call costs is the engine and the transport.

use anyhow::Result;
use band_mcp_engine::{Context, Engine, InRoom, Reply, Tool, ToolError};
use band_mcp_local_server::LocalServer;

use crate::client::Address;

pub(super) async fn serve() -> Result<()> {
    let engine = Engine::builder("echo", ()).tool(Tool::reads("echo", echo)).build()?;
    let server = LocalServer::start(&engine).await?;
    super::announce(&Address::from(server.endpoint())).await
}

/// Repeat a text.
#[derive(serde::Deserialize, schemars::JsonSchema, validator::Validate)]
struct Echo {
    /// What to repeat
    text: String,
}

async fn echo(input: Echo, _: Context<(), InRoom>) -> Result<Reply, ToolError> {
    Ok(Reply::text(input.text))
}
