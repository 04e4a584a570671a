//! How soon waiting pays off, and what it costs Band and other calls.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Result, bail, ensure};
use band_mcp_sandbox::{Fault, Room};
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

pub(super) async fn measure(command: &Path) -> Result<Vec<Figure>> {
    // Forty questions at once need more than the default budget, which `hearing` measures.
    let lag =
        Waiters::in_rooms(40, command, &["--poll-rate", "400"]).await?.slowest_answer_ms().await?;
    let polls = Waiters::in_rooms(1, command, &[]).await?.requests_a_second().await?;
    let (alone, crowded) = Waiters::in_rooms(100, command, &[]).await?.sends().await?;
    Ok(vec![
        Figure::new("Seeing an answer that comes within 2 s", lag, "ms")
            .target(Target::AtMost(500.0)),
        Figure::new("Requests of 100 waiters on a quiet room", polls, "a second")
            .target(Target::AtMost(1.0)),
        Figure::new("A send beside 500 waiting calls", crowded.median(), "ms")
            .beside("Alone", alone.median())
            .target(Target::AtMostMore(1.0)),
        Figure::new("p99 of a send beside 500 waiting calls", crowded.percentile(99), "ms")
            .beside("Alone", alone.percentile(99)),
    ])
}

struct Waiters {
    world: World,
    client: Client,
    _server: Process,
}

impl Waiters {
    async fn in_rooms(rooms: usize, command: &Path, flags: &[&str]) -> Result<Self> {
        let world = World::with_rooms(rooms).await?;
        let (server, client) =
            Process::on_stdio(world.command(command).args(["--tools", "inbox"]).args(flags))
                .await?;
        Ok(Self { world, client, _server: server })
    }

    /// Asks in every room. The answers come from 50 ms to 2 s after their questions.
    async fn slowest_answer_ms(&self) -> Result<f64> {
        let Self { world, client, .. } = self;
        world.band.inject(Fault::delay(ROUND_TRIP));
        let ask = async |room: &Room, thinking| {
            let answer = async {
                while room.messages().is_empty() {
                    sleep(Duration::from_millis(1)).await;
                }
                sleep(thinking).await;
                room.post(&world.colleague, "Forty-two", [&world.agent]);
                Ok(Instant::now())
            };
            let question = client.call("band_ask", world.message(room, "How many?"));
            let (heard, answered) = tokio::try_join!(question, answer)?;
            ensure!(heard.contains("Forty-two"), "the answer was not heard: {heard}");
            Ok(ms_since(answered))
        };
        let rooms = world.rooms.iter().zip(1..);
        let lags = try_join_all(rooms.map(|(room, n)| ask(room, n * Duration::from_millis(50))));
        Ok(Samples(lags.await?).percentile(100))
    }

    /// Every request from the first call to the last answer counts.
    async fn requests_a_second(&self) -> Result<f64> {
        let began = Instant::now();
        self.wait(100, 20).await?;
        Ok(self.world.band.requests("*", "") as f64 / began.elapsed().as_secs_f64())
    }

    /// The time of each send, first alone and then beside the waiting calls.
    async fn sends(&self) -> Result<(Samples, Samples)> {
        let send_for_a_while = async || {
            let (start, mut sends) = (Instant::now(), Samples::default());
            while start.elapsed() < Duration::from_secs(4) {
                let message = self.world.message(self.world.room(0), "Still here");
                let began = Instant::now();
                self.client.call("band_send_message", message).await?;
                sends.push(ms_since(began));
                sleep(Duration::from_millis(5)).await;
            }
            anyhow::Ok(sends)
        };
        let alone = send_for_a_while().await?;
        tokio::select! {
            biased;
            ended = self.wait(500, 45) => {
                ended?;
                bail!("the calls stopped waiting before the sends were over")
            }
            crowded = send_for_a_while() => Ok((alone, crowded?)),
        }
    }

    /// Makes `calls` wait, spread over the rooms, until their time is up.
    async fn wait(&self, calls: usize, seconds: u64) -> Result<()> {
        let wait = async |n| {
            let arguments = json!({"chat_id": self.world.room(n).id(), "timeout_seconds": seconds});
            let began = Instant::now();
            let result = self.client.call("band_wait_for_messages", arguments).await?;
            ensure!(began.elapsed().as_secs() + 1 >= seconds, "a wait ended early: {result}");
            Ok(())
        };
        try_join_all((0..calls).map(wait)).await.map(drop)
    }
}
