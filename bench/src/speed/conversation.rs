//! An agent under measurement, as the owner sees it in a room.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use band_mcp_sandbox::{Fault, Room};
use tokio::{process::Command, sync::mpsc, time::timeout};

use super::ROUND_TRIP;
use crate::{process::Process, world::World};

/// An agent has closed its marks by then.
pub(super) const TIME_TO_FALL_IDLE: Duration = Duration::from_millis(500);

/// How many requests follow one another in some work, given its times at the usual round trip and at twice that.
pub(super) fn count_round_trips(near_ms: f64, far_ms: f64) -> f64 {
    let round_trip_ms = ROUND_TRIP.as_secs_f64() * 1e3;
    ((far_ms - near_ms) / round_trip_ms).round()
}

pub(super) struct Conversation<'a> {
    world: &'a World,
    pub(super) agent: Process,
    /// Each line of the transcript, with the time at which Band stored it.
    lines: mpsc::UnboundedReceiver<(Instant, String)>,
}

impl<'a> Conversation<'a> {
    /// From now on, each request to Band takes `round_trip`.
    pub(super) fn start(
        world: &'a World,
        agent: &mut Command,
        round_trip: Duration,
    ) -> Result<Self> {
        world.band.inject(Fault::delay(round_trip));
        let (stored, lines) = mpsc::unbounded_channel();
        world.band.watch(move |line| drop(stored.send((Instant::now(), line.to_owned()))));
        Ok(Self { world, agent: Process::spawn(agent)?, lines })
    }

    /// Mentions the agent. Returns the milliseconds until a message holds `expected`, and what follows that.
    pub(super) async fn ask(
        &mut self,
        room: &Room,
        text: &str,
        expected: &str,
    ) -> Result<(f64, String)> {
        room.post(&self.world.owner, text, [&self.world.agent]);
        self.hear(Instant::now(), expected).await
    }

    pub(super) async fn hear(&mut self, since: Instant, expected: &str) -> Result<(f64, String)> {
        loop {
            let next = timeout(Duration::from_mins(2), self.lines.recv()).await.ok().flatten();
            let (stored, line) = next.with_context(|| self.agent.last_words())?;
            if let Some((_, rest)) = line.split_once(expected) {
                return Ok(((stored - since).as_secs_f64() * 1e3, rest.into()));
            }
        }
    }
}
