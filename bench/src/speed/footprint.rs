//! What it costs to have a server at all, and to have many rooms or keys.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use band_mcp_local_server::LocalServer;
use band_mcp_sandbox::{Account, Room};
use futures::{TryStreamExt, future::try_join_all, stream};
use serde_json::json;
use tokio::time::sleep;

use super::figure::{Figure, Target};
use crate::{
    client::{Address, Answer, Connection},
    process::Process,
    serve::adapter,
    stats::{Samples, ms_since},
    world::{ON_HTTP, World},
};

/// The same for every number of rooms or keys, so that only that number differs.
const SENDS: usize = 10_000;
/// How many keys the command keeps the state of.
const CACHED_KEYS: usize = 2_304;
const WAITING_KEYS: usize = 5_000;
const TIME_BETWEEN_WAITS: Duration = Duration::from_millis(2);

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

pub(super) async fn memory_by_keys(command: &Path) -> Result<Vec<Figure>> {
    const CLIENTS: usize = 8;
    let peak_mib = async |keys: usize| {
        let world = World::with_rooms(0).await?;
        let agents = agents_with_rooms(&world, keys);
        let mut command = world.command(command);
        let (server, address): (_, Address) =
            Process::listening(command.args(ON_HTTP).arg("--key-per-request")).await?;
        let client = async |first| {
            let mut connection = Connection::open(&address.url, None).await?;
            for n in (first..SENDS).step_by(CLIENTS) {
                let (agent, room) = &agents[n % keys];
                connection.headers.insert("x-api-key", agent.key().parse()?);
                let message = world.message(room, &format!("Message {n}"));
                let answer = Answer::read(connection.call("band_send_message", &message).await?);
                let Answer { failed, text } = answer.await?;
                ensure!(!failed, "a send failed: {text}");
            }
            Ok(())
        };
        try_join_all((0..CLIENTS).map(client)).await?;
        server.peak_mib()
    };
    let (many, bound) = (peak_mib(1_000).await?, peak_mib(CACHED_KEYS).await?);
    Ok(vec![
        Figure::new("Peak memory at 1,000 keys", many, "MiB").target(Target::AtMost(32.0)),
        Figure::new("Peak memory at 10,000 keys", peak_mib(10_000).await?, "MiB")
            .beside("2,304 keys", bound)
            .target(Target::AtMostPercent(120.0)),
    ])
}

/// The most memory that the command takes while each of many keys holds an open wait.
pub(super) async fn memory_by_waiting_keys(command: &Path) -> Result<Vec<Figure>> {
    // Each connection takes a descriptor at both ends, and the command uses only half of its own.
    rlimit::increase_nofile_limit(u64::MAX)?;
    let world = World::with_rooms(0).await?;
    let agents = agents_with_rooms(&world, WAITING_KEYS);
    let mut command = world.command(command);
    command.args(ON_HTTP).args(["--key-per-request", "--tools", "inbox", "--timeout", "120"]);
    let (server, address): (_, Address) = Process::listening(&mut command).await?;

    let wait = async |(n, (agent, room)): (u32, &(Account, Room))| {
        sleep(TIME_BETWEEN_WAITS * n).await;
        let mut connection = Connection::open(&address.url, None).await?;
        connection.headers.insert("x-api-key", agent.key().parse()?);
        let arguments = json!({"chat_id": room.id(), "timeout_seconds": 40});
        let answer = Answer::read(connection.call("band_wait_for_messages", &arguments).await?);
        let Answer { failed, text } = answer.await?;
        ensure!(!failed, "a wait failed: {text}");
        Ok(())
    };
    try_join_all((0..).zip(&agents).map(wait)).await?;
    let figure = Figure::new("Peak memory at 5,000 waiting keys", server.peak_mib()?, "MiB");
    Ok(vec![figure.target(Target::AtMost(200.0))])
}

fn agents_with_rooms(world: &World, count: usize) -> Vec<(Account, Room)> {
    let join = |n| {
        let agent = world.band.agent(&format!("agent{n}"), &world.owner);
        let room = world.band.room("Work", [&agent, &world.owner, &world.colleague]);
        (agent, room)
    };
    (0..count).map(join).collect()
}
