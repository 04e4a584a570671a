//! What the filter for secrets adds to a send.

use std::{
    hint::black_box,
    path::Path,
    time::{Duration, Instant},
};

use anyhow::Result;
use band_mcp_sanitize::{Secret, filter, holds_secret};

use super::{
    figure::{Figure, Target},
    load::keep_calling,
};
use crate::{process::Process, world::World};

const SECRETS: usize = 100;
const ROUNDS: u32 = 100_000;

pub(super) async fn measure(command: &Path) -> Result<Vec<Figure>> {
    let world = World::with_rooms(200).await?;
    let text = "The band's new release is ready for your review. ".repeat(20);
    let (server, client) = Process::on_stdio(&mut world.command(command)).await?;
    let cpu_before = server.cpu_seconds()?;
    let sends = keep_calling([&client; 8], Duration::from_secs(4), async |client, turn| {
        let message = world.message(world.room(turn), &format!("{turn}: {text}"));
        client.call("band_send_message", message).await.map(drop)
    });
    let sends = sends.await?;
    let send_us = (server.cpu_seconds()? - cpu_before) * 1e6 / sends;

    let request = world.message(world.room(0), &text);
    let result = client.call("band_send_message", request.clone()).await?;
    let filter_us = time_filter(&request.to_string(), &result);
    let figure = Figure::new("Keeping secrets out of a message", filter_us, "µs");
    Ok(vec![figure.beside("The CPU of its send", send_us).target(Target::AtMostPercent(10.0))])
}

/// The microseconds that it takes to search a send's request and its result.
fn time_filter(request: &str, result: &str) -> f64 {
    let _secrets: Vec<_> =
        (0..SECRETS).map(|n| Secret::new(&format!("band_a_{n}_0123456789abcdef"))).collect();
    let began = Instant::now();
    for _ in 0..ROUNDS {
        black_box((holds_secret(black_box(request.as_bytes())), filter(black_box(result))));
    }
    began.elapsed().as_secs_f64() * 1e6 / f64::from(ROUNDS)
}
