//! What it costs to have a server at all, and to have many rooms.

use std::{path::Path, time::Instant};

use anyhow::Result;
use band_mcp_local_server::LocalServer;
use futures::{TryStreamExt, stream};

use super::figure::{Figure, Target};
use crate::{
    process::Process,
    serve::adapter,
    stats::{Samples, ms_since},
    world::World,
};

/// The same for every number of rooms, so that only that number differs.
const SENDS: usize = 10_000;

pub(super) async fn embedded_start_and_stop() -> Result<Vec<Figure>> {
    let world = World::with_rooms(0).await?;
    let (mut builds, mut cycles) = (Samples::default(), Samples::default());
    for _ in 0..200 {
        let began = Instant::now();
        let engine = adapter::engine(world.band.url(), world.agent.key(), &[])?;
        builds.push(ms_since(began));

        let began = Instant::now();
        LocalServer::start(&engine).await?.shutdown().await;
        cycles.push(ms_since(began));
    }
    Ok(vec![
        Figure::new("Building an engine", builds.median(), "ms"),
        Figure::new("Embedded start plus stop", cycles.median(), "ms").target(Target::AtMost(2.0)),
    ])
}

pub(super) async fn memory_by_rooms(command: &Path) -> Result<Vec<Figure>> {
    let peak_mib = async |rooms| {
        let world = World::with_rooms(rooms).await?;
        let (server, client) = Process::on_stdio(&mut world.command(command)).await?;
        let send = async |n| {
            let message = world.message(world.room(n), &format!("Message {n}"));
            client.call("band_send_message", message).await.map(drop)
        };
        stream::iter((0..SENDS).map(Ok)).try_for_each_concurrent(8, send).await?;
        server.peak_mib()
    };
    let (few, many, most) = (peak_mib(100).await?, peak_mib(1_000).await?, peak_mib(10_000).await?);
    Ok(vec![
        Figure::new("Peak memory at 100 rooms", few, "MiB"),
        Figure::new("Peak memory at 10,000 rooms", most, "MiB")
            .beside("1,000 rooms", many)
            .target(Target::AtMostPercent(120.0)),
    ])
}
