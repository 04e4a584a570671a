//! A team of ten in one process, beside ten agents on Band's SDK in one process.

use std::{env, fmt::Write, fs, path::Path, time::Duration};

use anyhow::Result;
use band_mcp_sandbox::Account;
use serde_json::json;
use tempfile::TempDir;
use tokio::{process::Command, time::sleep};

use super::{
    ROUND_TRIP,
    conversation::{Conversation, TIME_TO_FALL_IDLE, count_round_trips},
    figure::{Figure, SDK, Target},
    sdk,
};
use crate::{serve::asker::TOOK, stats::Samples, world::World};

const AGENTS: usize = 10;
const HAND_OVERS: usize = 20;

struct Costs {
    hand_over_ms: f64,
    peak_mib: f64,
}

pub(super) async fn measure(command: &Path, peer: &Path) -> Result<Vec<Figure>> {
    let folder = TempDir::new()?;
    let ours_at = |round_trip| {
        Costs::of(round_trip, |world, team| hosted(world, team, command, folder.path()))
    };
    let theirs_at = |round_trip| Costs::of(round_trip, |world, team| Ok(on_sdk(world, team, peer)));
    let (ours, ours_far) = (ours_at(ROUND_TRIP).await?, ours_at(2 * ROUND_TRIP).await?);
    let (theirs, theirs_far) = (theirs_at(ROUND_TRIP).await?, theirs_at(2 * ROUND_TRIP).await?);
    let round_trips =
        |near: &Costs, far: &Costs| count_round_trips(near.hand_over_ms, far.hand_over_ms);
    Ok(vec![
        Figure::new("A hand-over in a team", ours.hand_over_ms, "ms")
            .beside(SDK, theirs.hand_over_ms),
        Figure::new("Round trips in that hand-over", round_trips(&ours, &ours_far), "round trips")
            .beside(SDK, round_trips(&theirs, &theirs_far))
            .target(Target::AtMost(6.0)),
        Figure::new("The memory of a team of ten", ours.peak_mib, "MiB")
            .beside(SDK, theirs.peak_mib)
            .target(Target::AtMost(32.0)),
    ])
}

impl Costs {
    /// The team's first agent asks the second whenever it is mentioned, and says how long that took.
    async fn of(
        round_trip: Duration,
        start: impl FnOnce(&World, &[Account]) -> Result<Command>,
    ) -> Result<Self> {
        let world = World::with_rooms(1).await?;
        let (room, mut team) = (world.room(0), vec![world.agent.clone(), world.colleague.clone()]);
        while team.len() < AGENTS {
            let agent = world.band.agent(&format!("agent{}", team.len()), &world.owner);
            room.add(&agent);
            team.push(agent);
        }
        let mut conversation = Conversation::start(&world, &mut start(&world, &team)?, round_trip)?;
        room.post(&world.owner, "Good morning", &team[1..]);

        let mut times = Samples::default();
        for _ in 0..HAND_OVERS {
            let (_, took) = conversation.ask(room, world.colleague.handle(), TOOK).await?;
            times.push(took.trim().parse()?);
            sleep(TIME_TO_FALL_IDLE).await;
        }
        Ok(Self { hand_over_ms: times.median(), peak_mib: conversation.agent.peak_mib()? })
    }
}

fn hosted(world: &World, team: &[Account], command: &Path, folder: &Path) -> Result<Command> {
    let mut file = String::from("input = 'text'\n");
    for (place, agent) in team.iter().enumerate() {
        let program = match place {
            0 => json!([env::current_exe()?, "serve", "asker"]),
            _ => json!(["sed", "s/^/It heard /"]),
        };
        let name = format!("agent{place}");
        fs::write(folder.join(&name), agent.key())?;
        writeln!(file, "[[agents]]\nname = '{name}'\nkey_file = '{name}'\ncommand = {program}")?;
    }
    fs::write(folder.join("team.toml"), file)?;
    let mut host = world.command(command);
    host.env_remove("BAND_AGENT_KEY").args(["run", "--team"]).arg(folder.join("team.toml"));
    Ok(host)
}

fn on_sdk(world: &World, team: &[Account], peer: &Path) -> Command {
    let keys: Vec<_> = team.iter().map(|agent| [agent.id(), agent.key()]).collect();
    let mut python = sdk::command(world, peer, "team.py");
    python.env("TEAM", json!(keys).to_string());
    python
}
