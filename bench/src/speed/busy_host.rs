//! What a person waits for while a host works, and what a large file costs it.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use tokio::time::sleep;

use super::{
    ROUND_TRIP,
    conversation::{Conversation, TIME_TO_FALL_IDLE},
    figure::{Figure, Target},
};
use crate::{stats::Samples, world::World};

const FILE_BYTES: usize = 100_000_000;

pub(super) async fn measure(command: &Path) -> Result<Vec<Figure>> {
    Ok(vec![status(command).await?, large_file(command).await?])
}

async fn status(command: &Path) -> Result<Figure> {
    let world = World::with_rooms(1).await?;
    let mut host = world.command(command);
    let mut conversation =
        Conversation::start(&world, host.args(["run", "--", "sleep", "600"]), ROUND_TRIP)?;
    world.room(0).post(&world.owner, "Take your time", [&world.agent]);
    sleep(Duration::from_secs(1)).await;

    let mut times = Samples::default();
    for _ in 0..15 {
        times.push(conversation.ask(world.room(0), "/status", "I have been working").await?.0);
        sleep(TIME_TO_FALL_IDLE).await;
    }
    // This ends the program too.
    conversation.ask(world.room(0), "/stop", "[band-mcp]").await?;
    conversation.agent.terminate().await?;
    Ok(Figure::new("`/status` during a turn", times.median(), "ms").target(Target::AtMost(160.0)))
}

/// The program sends the file back, a byte longer, since Band keeps equal bytes once.
async fn large_file(command: &Path) -> Result<Figure> {
    let script = r#"for file in "$BAND_ATTACHMENTS"/*; do
        [ -e "$file" ] && { cat "$file"; echo; } >"$BAND_OUTBOX/copy"; done; echo Finished"#;
    let world = World::with_rooms(1).await?;
    let (room, mut host) = (world.room(0), world.command(command));
    let mut conversation =
        Conversation::start(&world, host.args(["run", "--", "sh", "-c", script]), ROUND_TRIP)?;
    conversation.ask(room, "No file yet", "Finished").await?;
    let before = conversation.agent.peak_mib()?;

    room.share_file(&world.owner, "large.bin", vec![7; FILE_BYTES], [&world.agent]);
    conversation.hear(Instant::now(), "Finished").await?;
    ensure!(world.band.requests("PUT", "/files") == 1, "the file did not come back");
    let added = conversation.agent.peak_mib()? - before;
    Ok(Figure::new("What a file of 100 MB adds to a host", added, "MiB")
        .target(Target::AtMost(16.0)))
}
