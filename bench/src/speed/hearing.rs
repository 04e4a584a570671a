//! How soon an agent hears a mention in any of its rooms, and what listening costs Band.

use std::{
    convert::Infallible,
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use band_mcp_sandbox::Fault;
use futures::future::try_join_all;
use serde_json::json;
use tokio::time::sleep;

use super::{
    ROUND_TRIP,
    figure::{Figure, Target},
};
use crate::{
    client::Client,
    process::Process,
    stats::{Samples, ms_since},
    world::World,
};

/// The command's default.
const POLL_RATE: f64 = 20.0;
/// Long enough for 1,000 rooms to catch up with their joins, within the budget.
const SETTLING: Duration = Duration::from_secs(65);
/// Two sweeps of every room, and one of the list of rooms.
const IDLING: Duration = Duration::from_secs(270);
const MENTIONS: usize = 21;

/// A number of rooms, and the names of its figures.
macro_rules! size {
    ($rooms:literal, $label:literal) => {
        (
            $rooms,
            [
                concat!("Hearing a mention by push, in ", $label, " rooms"),
                concat!("Idle requests with push, in ", $label, " rooms"),
                concat!("Polls without push, in ", $label, " rooms"),
                concat!("A send beside those polls, in ", $label, " rooms"),
            ],
        )
    };
}

const SIZES: [(usize, [&str; 4]); 3] = [size!(10, "10"), size!(100, "100"), size!(1_000, "1,000")];

pub(super) async fn measure(command: &Path) -> Result<Vec<Figure>> {
    let start = |flags| try_join_all(SIZES.map(|(rooms, _)| Agent::start(rooms, command, flags)));
    let (pushed, polling) = (start(&["--push"]).await?, start(&[]).await?);
    // All idle at once, which takes minutes and next to no CPU. What is timed runs alone.
    let rates =
        try_join_all(pushed.iter().chain(&polling).map(Agent::idle_requests_a_second)).await?;

    let (mut figures, round_trip) = (Vec::new(), ROUND_TRIP.as_secs_f64() * 1e3);
    for (index, (rooms, [hearing, idle, polls, send])) in SIZES.into_iter().enumerate() {
        let each_room = rates[index] * 120.0 / rooms as f64;
        let (alone, beside) = polling[index].sends().await?;
        figures.extend([
            Figure::new(hearing, pushed[index].hear().await?.median(), "ms")
                .target(Target::AtMost(round_trip + 10.0)),
            Figure::new(idle, each_room, "a room in 2 min").target(Target::AtMost(1.0)),
            Figure::new(polls, rates[SIZES.len() + index], "a second")
                // Beside the budget come its one saved second, and a look at the profile now and then.
                .target(Target::AtMost(POLL_RATE + 0.1)),
            Figure::new(send, beside.median(), "ms")
                .beside("Alone", alone.median())
                .target(Target::AtMostMore(1.0)),
        ]);
    }
    let peaks = pushed.iter().chain(&polling).map(|agent| agent.server.peak_mib());
    let peak = Samples(peaks.collect::<Result<_>>()?).percentile(100);
    figures.push(
        Figure::new("Peak memory listening in 1,000 rooms", peak, "MiB")
            .target(Target::AtMost(20.0)),
    );
    Ok(figures)
}

struct Agent {
    world: World,
    client: Client,
    server: Process,
}

impl Agent {
    async fn start(rooms: usize, command: &Path, flags: &[&str]) -> Result<Self> {
        let world = World::with_rooms(rooms).await?;
        world.band.inject(Fault::delay(ROUND_TRIP));
        let mut command = world.command(command);
        let (server, client) =
            Process::on_stdio(command.args(["--tools", "inbox"]).args(flags)).await?;
        Ok(Self { world, client, server })
    }

    async fn wait(&self) -> Result<String> {
        self.client.call("band_check_inbox", json!({"timeout_seconds": 45})).await
    }

    /// Runs `work` while the agent waits again and again, as an idle one does.
    async fn while_waiting<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let waiting = async {
            loop {
                self.wait().await?;
            }
        };
        tokio::select! {
            failed = waiting => Result::map(failed, |never: Infallible| match never {}),
            outcome = work => outcome,
        }
    }

    async fn idle_requests_a_second(&self) -> Result<f64> {
        let requests = || self.world.band.requests("*", "");
        let rate = self.while_waiting(async {
            sleep(SETTLING).await;
            let before = requests();
            sleep(IDLING).await;
            Ok((requests() - before) as f64 / IDLING.as_secs_f64())
        });
        let rate = rate.await?;
        // The last wait is still running in the server, and must have ended before anything is timed.
        sleep(Duration::from_secs(46)).await;
        Ok(rate)
    }

    /// The time from each mention, in one room after another, to the result that holds it.
    async fn hear(&self) -> Result<Samples> {
        let mut times = Samples::default();
        for turn in 0..MENTIONS {
            let room = self.world.room(turn * 7);
            let mention = async {
                sleep(Duration::from_millis(400)).await;
                Ok((room.post(&self.world.colleague, "Now", [&self.world.agent]), Instant::now()))
            };
            let (heard, (id, posted)) = tokio::try_join!(self.wait(), mention)?;
            times.push(ms_since(posted));
            ensure!(heard.contains(&id), "the mention was not heard: {heard}");
            self.client
                .call("band_mark_message", json!({"chat_id": room.id(), "message_id": id}))
                .await?;
        }
        Ok(times)
    }

    /// The time of each send, first alone and then beside a wait.
    async fn sends(&self) -> Result<(Samples, Samples)> {
        let send = async || {
            let mut times = Samples::default();
            for _ in 0..51 {
                let (message, began) =
                    (self.world.message(self.world.room(0), "Here"), Instant::now());
                self.client.call("band_send_message", message).await?;
                times.push(ms_since(began));
            }
            Ok(times)
        };
        Ok((send().await?, self.while_waiting(send()).await?))
    }
}
