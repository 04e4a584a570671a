//! The embedded door, as an adapter would set it up.

use std::{collections::HashMap, env, time::Duration};

use anyhow::Result;
use band_mcp_api::{Client, Key};
use band_mcp_engine::{EmbeddedResolver, Engine, RoomId};
use band_mcp_local_server::LocalServer;
use band_mcp_tools::{Band, Catalogue, Group, Scope};
use serde::{Deserialize, Serialize};

use crate::client::Address;

/// Short, so that a run sees many calls reach it.
pub(crate) const DEADLINE: Duration = Duration::from_secs(5);

#[derive(Deserialize, Serialize)]
pub(crate) struct Endpoints {
    pub(crate) shared: Address,
    /// In the order in which the rooms were given.
    pub(crate) rooms: Vec<Address>,
}

pub(super) async fn serve(rooms: &[String]) -> Result<()> {
    let rooms = rooms.iter().map(|id| id.parse()).collect::<Result<Vec<RoomId>, _>>()?;
    let engine = engine(&env::var("BAND_BASE_URL")?, &env::var("BAND_AGENT_KEY")?, &rooms)?;
    let server = LocalServer::start(&engine).await?;
    let rooms = rooms.iter().map(|room| server.open_room(room).into()).collect();
    super::announce(&Endpoints { shared: server.endpoint().into(), rooms }).await
}

/// Every tool of an agent that works in `rooms`.
pub(crate) fn engine(base_url: &str, key: &str, rooms: &[RoomId]) -> Result<Engine> {
    let band = Band::new([(Scope::Agent, Client::new(base_url.parse()?, Key::new(key)?))]);
    let rooms: HashMap<_, _> = rooms.iter().map(|id| (id.clone(), band.room(id))).collect();
    Ok(Engine::builder("band", EmbeddedResolver::new(move |id| rooms.get(id).cloned()))
        .tools(Catalogue::embedded().groups(Group::ALL.iter().copied()).tools())
        .instructions(band_mcp_tools::instructions)
        .timeout(DEADLINE)
        .build()?)
}
