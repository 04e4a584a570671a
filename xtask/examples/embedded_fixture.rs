//! Every agent tool of Band on `local-server`, for the sandbox that the environment names. It prints
//! the ways into the room `lobby`, and serves until its stdin ends.

#![expect(clippy::print_stdout, reason = "its parent reads the endpoint")]

use std::{env, io};

use band_mcp_api::{Client, Key};
use band_mcp_local_server::{
    LocalServer, Sdk,
    engine::{EmbeddedResolver, Engine},
};
use band_mcp_tools::{Band, Catalogue, Group, Scope};
use serde_json::json;

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let (url, key) = (env::var("BAND_BASE_URL")?.parse()?, Key::new(&env::var("BAND_AGENT_KEY")?)?);
    let band = Band::new([(Scope::Agent, Client::new(url, key))]);
    let engine = Engine::builder("band", EmbeddedResolver::new(move |id| Some(band.room(id))))
        .tools(Catalogue::embedded().groups(Group::ALL.iter().copied()).tools())
        .instructions(band_mcp_tools::instructions)
        .build()?;
    let server = LocalServer::start(&engine).await?;
    let lobby = server.open_room(&"lobby".parse()?);
    let ways_in = json!({
        "url": lobby.url(),
        "sse_url": lobby.sse_url(),
        "token": lobby.token(),
        "tools": engine.tools().len(),
        "claude": lobby.config(Sdk::Claude),
        "gemini": lobby.config(Sdk::GeminiCli),
        "google_adk": lobby.config(Sdk::GoogleAdk),
        "openai_agents": lobby.config(Sdk::OpenAiAgents),
    });
    println!("{ways_in}");
    tokio::task::spawn_blocking(|| io::copy(&mut io::stdin(), &mut io::sink())).await??;
    server.shutdown().await;
    Ok(())
}
