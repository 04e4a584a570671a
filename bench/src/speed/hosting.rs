//! `band-mcp run` beside an agent on Band's SDK that gives the same answer.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use anyhow::Result;
use tokio::{process::Command, time::sleep};

use super::{
    ROUND_TRIP,
    conversation::{Conversation, TIME_TO_FALL_IDLE, count_round_trips},
    figure::{Figure, SDK, Target},
    sdk,
};
use crate::{stats::Samples, world::World};

const STARTS: usize = 3;
const MENTIONS: usize = 10;
const ANSWER: &str = "It heard this";

/// The Band that the agent meets.
#[derive(Clone, Copy)]
struct Load {
    rooms: usize,
    /// Unmarked messages from a stranger, in the room where the agent is mentioned.
    backlog: usize,
    round_trip: Duration,
}

#[derive(Default)]
struct Costs {
    first_answer: Samples,
    answer: Samples,
    requests: Samples,
    peak_mib: Samples,
}

pub(super) async fn measure(command: &Path, peer: &Path) -> Result<Vec<Figure>> {
    let host = |world: &World| {
        let mut host = world.command(command);
        host.args(["run", "--", "sed", "-n", &format!("$s/.*/{ANSWER}/p")]);
        host
    };
    let on_sdk = |world: &World| {
        let mut agent = sdk::command(world, peer, "agent.py");
        agent.arg("It");
        agent
    };
    let usual = Load { rooms: 1, backlog: 0, round_trip: ROUND_TRIP };
    let far = Load { round_trip: 2 * ROUND_TRIP, ..usual };
    let in_rooms = |rooms| Load { rooms, ..usual };
    let behind = |backlog| Load { backlog, ..usual };

    let (ours, ours_far) = (Costs::of(host, usual).await?, Costs::of(host, far).await?);
    let (theirs, theirs_far) = (Costs::of(on_sdk, usual).await?, Costs::of(on_sdk, far).await?);
    let round_trips =
        |near: &Costs, far: &Costs| count_round_trips(near.answer.median(), far.answer.median());
    let mut figures = vec![
        Figure::new("From a mention to its answer", ours.answer.median(), "ms")
            .beside(SDK, theirs.answer.median())
            .target(Target::Less),
        Figure::new("Round trips to that answer", round_trips(&ours, &ours_far), "round trips")
            .beside(SDK, round_trips(&theirs, &theirs_far)),
        Figure::new("Requests to Band in that turn", ours.requests.median(), "requests")
            .beside(SDK, theirs.requests.median())
            .target(Target::AtMost(7.0)),
        Figure::new("From a host's start to its first answer", ours.first_answer.median(), "ms")
            .beside(SDK, theirs.first_answer.median()),
        Figure::new("An idle host's memory", ours.peak_mib.median(), "MiB")
            .beside(SDK, theirs.peak_mib.median())
            .target(Target::AtMost(20.0)),
    ];

    for (rooms, memory, time) in [
        (100, "A host's memory in 100 rooms", "An answer in one of 100 rooms"),
        (1_000, "A host's memory in 1,000 rooms", "An answer in one of 1,000 rooms"),
    ] {
        let ours = Costs::of(host, in_rooms(rooms)).await?;
        let theirs = Costs::of(on_sdk, in_rooms(rooms)).await?;
        figures.extend([
            Figure::new(memory, ours.peak_mib.median(), "MiB")
                .beside(SDK, theirs.peak_mib.median()),
            Figure::new(time, ours.answer.median(), "ms").beside(SDK, theirs.answer.median()),
        ]);
    }
    for (name, backlog) in [
        ("An answer behind 1,000 unmarked messages", 1_000),
        ("An answer behind 10,000 unmarked messages", 10_000),
    ] {
        let answer = Costs::of(host, behind(backlog)).await?.answer;
        let figure = Figure::new(name, answer.median(), "ms");
        figures.push(
            figure.beside("Behind none", ours.answer.median()).target(Target::AtMostPercent(200.0)),
        );
    }
    Ok(figures)
}

impl Costs {
    async fn of(agent: impl Fn(&World) -> Command, load: Load) -> Result<Self> {
        let mut costs = Self::default();
        for _ in 0..STARTS {
            costs.add_a_start(&agent, load).await?;
        }
        Ok(costs)
    }

    /// Starts the agent with one mention waiting, and then mentions it a few more times.
    async fn add_a_start(&mut self, agent: impl Fn(&World) -> Command, load: Load) -> Result<()> {
        let world = World::with_rooms(load.rooms).await?;
        let (room, stranger) = (world.room(0), world.band.user("bo"));
        room.add(&stranger);
        for n in 0..load.backlog {
            room.post(&stranger, &format!("Message {n}"), [&world.agent]);
            // Band stores no hundreds of a room's messages in one millisecond, as this loop could.
            if n % 10 == 0 {
                sleep(Duration::from_millis(1)).await;
            }
        }
        room.post(&world.owner, "this", [&world.agent]);

        let began = Instant::now();
        let mut conversation = Conversation::start(&world, &mut agent(&world), load.round_trip)?;
        self.first_answer.push(conversation.hear(began, ANSWER).await?.0);
        sleep(TIME_TO_FALL_IDLE).await;
        for _ in 0..MENTIONS {
            let requests_before = world.band.requests("*", "");
            self.answer.push(conversation.ask(room, "this", ANSWER).await?.0);
            sleep(TIME_TO_FALL_IDLE).await;
            self.requests.push((world.band.requests("*", "") - requests_before) as f64);
        }
        self.peak_mib.push(conversation.agent.peak_mib()?);
        Ok(())
    }
}
