//! The Python package's stand-in, beside the server in Band's SDK, with the same Python tools.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use serde::Deserialize;
use serde_json::json;

use super::{
    figure::{Figure, SDK},
    load::keep_calling,
};
use crate::{
    client::{Address, Client},
    process::{Process, isolated},
    stats::Samples,
};

const CLIENTS: usize = 16;
const ROUNDS: usize = 5;

/// What `bench_server.py` prints.
#[derive(Deserialize)]
struct Ready {
    milliseconds: Vec<f64>,
    address: Address,
}

pub(super) async fn compare(command: &Path, python: &Path) -> Result<Vec<Figure>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let mut sides = Vec::new();
    for side in ["ours", "sdk"] {
        let mut script = isolated(python);
        script.arg("-B").arg(root.join("xtask/interop/python/embedding/bench_server.py")).arg(side);
        script.env("PYTHONPATH", root.join("packages/python/src"));
        let (server, ready): (_, Ready) =
            Process::listening(script.env("BAND_EMBED_BINARY", command)).await?;
        sides.push((server, Samples(ready.milliseconds).median(), ready.address));
    }
    let [ours, theirs] = rates([&sides[0].2, &sides[1].2]).await?;
    Ok(vec![
        Figure::new("Starting and stopping from Python", sides[0].1, "ms").beside(SDK, sides[1].1),
        Figure::new("Calls of a Python tool", ours, "a second").beside(SDK, theirs),
    ])
}

/// The two servers take turns, so that whatever else the machine does hits both alike.
async fn rates(addresses: [&Address; 2]) -> Result<[f64; 2]> {
    let mut sides = Vec::new();
    for address in addresses {
        sides.push(try_join_all((0..CLIENTS).map(|_| Client::streamable(address))).await?);
    }
    let mut rates = <[Samples; 2]>::default();
    for _ in 0..ROUNDS {
        for (clients, rates) in sides.iter().zip(&mut rates) {
            let began = Instant::now();
            let calls = keep_calling(clients, Duration::from_secs(1), call_echo).await?;
            rates.push(calls / began.elapsed().as_secs_f64());
        }
    }
    Ok(rates.map(|rates| rates.median()))
}

async fn call_echo(client: &Client, turn: usize) -> Result<()> {
    let text = format!("Message {turn}");
    let echoed = client.call("echo", json!({"chat_id": "lobby", "text": text})).await?;
    ensure!(echoed == text, "{text:?} came back as {echoed:?}");
    Ok(())
}
