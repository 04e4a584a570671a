//! What it costs to serve many agents from one process.

use std::{path::Path, time::Duration};

use anyhow::{Result, ensure};
use band_mcp_sandbox::{Account, Room};
use futures::future::try_join_all;
use serde_json::json;
use tokio::time::sleep;

use super::figure::{Figure, Target};
use crate::{
    client::{Address, Answer, Connection},
    process::Process,
    world::{ON_HTTP, World},
};

/// The same for every number of keys, so that only that number differs.
const SENDS: usize = 10_000;
const WAITING_KEYS: usize = 5_000;
const TIME_BETWEEN_WAITS: Duration = Duration::from_millis(2);

pub(super) async fn measure(command: &Path) -> Result<Vec<Figure>> {
    Ok(vec![while_sending(command).await?, while_waiting(command).await?])
}

async fn while_sending(command: &Path) -> Result<Figure> {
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
    let (many, ten_times) = (peak_mib(1_000).await?, peak_mib(10_000).await?);
    Ok(Figure::new("A server's memory with 10,000 keys", ten_times, "MiB")
        .beside("With 1,000", many))
}

/// The most memory that the command takes while each of many keys holds an open wait.
async fn while_waiting(command: &Path) -> Result<Figure> {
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
    let figure = Figure::new("The same with 5,000 keys that wait", server.peak_mib()?, "MiB");
    Ok(figure.target(Target::AtMost(200.0)))
}

fn agents_with_rooms(world: &World, count: usize) -> Vec<(Account, Room)> {
    let join = |n| {
        let agent = world.band.agent(&format!("agent{n}"), &world.owner);
        let room = world.band.room("Work", [&agent, &world.owner, &world.colleague]);
        (agent, room)
    };
    (0..count).map(join).collect()
}
