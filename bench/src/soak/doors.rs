//! The servers under load, and the ways into them.

use std::{env, path::Path, sync::Arc};

use anyhow::Result;
use band_mcp_sandbox::Room;
use serde_json::json;

use crate::{
    client::{Address, Client},
    process::{Process, TRIM_MEMORY},
    serve::adapter::{DEADLINE, Endpoints},
    world::{ON_HTTP, World},
};

pub(super) struct Doors {
    pub(super) processes: [(&'static str, Process); 3],
    stdio: Arc<Client>,
    command: Address,
    embedded: Endpoints,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Route {
    CommandStdio,
    CommandHttp,
    CommandSse,
    EmbeddedHttp,
    EmbeddedSse,
    /// The embedded server's endpoint for one room.
    EmbeddedRoom,
}

impl Route {
    pub(super) const ALL: [Self; 6] = [
        Self::CommandStdio,
        Self::CommandHttp,
        Self::CommandSse,
        Self::EmbeddedHttp,
        Self::EmbeddedSse,
        Self::EmbeddedRoom,
    ];
}

impl Doors {
    pub(super) async fn open(world: &World, command: &Path) -> Result<Self> {
        let settings = ["--tools", "inbox", "--timeout", &DEADLINE.as_secs().to_string()];
        let (on_stdio, stdio) =
            Process::on_stdio(world.command(command).envs(TRIM_MEMORY).args(settings)).await?;
        let (on_http, command) = Process::listening(
            world.command(command).envs(TRIM_MEMORY).args(settings).args(ON_HTTP),
        )
        .await?;
        let mut adapter = world.command(env::current_exe()?);
        adapter.envs(TRIM_MEMORY);
        adapter.args(["serve", "adapter"]).args(world.rooms.iter().map(Room::id));
        let (adapter, embedded) = Process::listening(&mut adapter).await?;
        let processes = [
            ("the command on stdio", on_stdio),
            ("the command on HTTP", on_http),
            ("the embedded server", adapter),
        ];
        Ok(Self { processes, stdio: stdio.into(), command, embedded })
    }

    /// A new session, except on stdio, which has only one. `room` picks among the rooms' endpoints.
    pub(super) async fn connect(&self, route: Route, room: usize) -> Result<Arc<Client>> {
        Ok(Arc::new(match route {
            Route::CommandStdio => return Ok(Arc::clone(&self.stdio)),
            Route::CommandHttp => Client::streamable(&self.command).await?,
            Route::CommandSse => Client::sse(&self.command).await?,
            Route::EmbeddedHttp => Client::streamable(&self.embedded.shared).await?,
            Route::EmbeddedSse => Client::sse(&self.embedded.shared).await?,
            Route::EmbeddedRoom => Client::streamable(&self.embedded.rooms[room]).await?,
        }))
    }

    /// Fills the caches, whose growth would otherwise look like a leak in a short run.
    pub(super) async fn visit_every_room(&self, world: &World) -> Result<()> {
        for route in [Route::CommandStdio, Route::CommandHttp, Route::EmbeddedHttp] {
            let client = self.connect(route, 0).await?;
            for room in &world.rooms {
                client.call("band_get_participants", json!({"chat_id": room.id()})).await?;
            }
        }
        Ok(())
    }
}
