//! What a client on stdio pays: the same work on the command and on the Python server.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use anyhow::Result;
use band_mcp_sandbox::Fault;
use serde_json::json;

use super::{
    ROUND_TRIP,
    figure::{Figure, PYTHON},
    load::keep_calling,
};
use crate::{
    process::Process,
    stats::{Samples, ms_since},
    world::World,
};

/// The tools that both servers have.
const SHARED_TOOLS: [&str; 4] = ["--scope", "agent,human", "--tools", "contacts,memory,tasks"];

pub(super) async fn compare(command: &Path, peer: &Path) -> Result<Vec<Figure>> {
    let (ours, theirs) = (Costs::of(command).await?, Costs::of(peer).await?);
    let figure = |name, unit, cost: fn(&Costs) -> f64| {
        Figure::new(name, cost(&ours), unit).beside(PYTHON, cost(&theirs))
    };
    Ok(vec![
        figure("Starting the server", "ms", |costs| costs.start_ms),
        figure("Sending a message", "ms", |costs| costs.send_ms),
        figure("The server's memory", "MiB", |costs| costs.peak_mib),
    ])
}

struct Costs {
    start_ms: f64,
    peak_mib: f64,
    send_ms: f64,
}

impl Costs {
    async fn of(program: &Path) -> Result<Self> {
        let world = World::with_rooms(200).await?;
        let start = async || Process::on_stdio(world.command(program).args(SHARED_TOOLS)).await;

        let mut starts = Samples::default();
        for _ in 0..7 {
            let began = Instant::now();
            let (_server, client) = start().await?;
            client.tools().await?;
            starts.push(ms_since(began));
        }

        let (server, client) = start().await?;
        client.tools().await?;

        let load = keep_calling([&client; 8], Duration::from_secs(4), async |client, turn| {
            let room = json!({"chat_id": world.room(turn).id()});
            client.call("band_get_participants", room).await.map(drop)
        });
        load.await?;

        world.band.inject(Fault::delay(ROUND_TRIP));
        let mut sends = Samples::default();
        for n in 0..15 {
            let message = world.message(world.room(0), &format!("Message {n}"));
            let began = Instant::now();
            client.call("band_send_message", message).await?;
            sends.push(ms_since(began));
        }

        Ok(Self {
            start_ms: starts.median(),
            peak_mib: server.peak_mib()?,
            send_ms: sends.median(),
        })
    }
}
