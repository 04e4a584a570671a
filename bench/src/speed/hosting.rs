//! `band-mcp run` beside an agent on Band's SDK that gives the same answer.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use band_mcp_sandbox::Fault;
use tokio::{
    process::Command,
    sync::mpsc,
    time::{sleep, timeout},
};

use super::{
    ROUND_TRIP,
    figure::{Figure, Target},
};
use crate::{process::Process, stats::Samples, world::World};

const SDK: &str = "Band's SDK";
const SDK_AGENT: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../xtask/interop/python/band-sdk/agent.py");
const STARTS: usize = 5;
const BACKLOG: usize = 10_000;
const MENTIONS: usize = 6;
/// Either agent has finished its marks by then.
const TIME_TO_FALL_IDLE: Duration = Duration::from_millis(500);

#[derive(Default)]
struct Times {
    first_answer: Samples,
    answer: Samples,
    requests: Samples,
    peak_mib: Samples,
}

/// `peer` is the Python server, whose environment holds the SDK.
pub(super) async fn measure(command: &Path, peer: &Path) -> Result<Vec<Figure>> {
    let hosted = |input, script| {
        move |world: &World| {
            let mut host = world.command(command);
            host.args(["run", "--input", input, "--", "sed", "-n", script]);
            host
        }
    };
    let sdk = |world: &World| {
        let mut agent = world.command(peer.with_file_name("python"));
        agent.env("BAND_REST_URL", world.band.url()).env("BAND_WS_URL", world.band.socket_url());
        agent.env("BAND_AGENT_ID", world.agent.id()).env("BAND_API_KEY", world.agent.key());
        agent.args([SDK_AGENT, "It"]);
        agent
    };
    let with_prompt = hosted("prompt", "$s/.*/It heard this/p");
    let [mut ours, mut prompted, mut behind, mut theirs] = <[Times; 4]>::default();
    for _ in 0..STARTS {
        run(hosted("text", "s/^/It heard /p"), 0, &mut ours).await?;
        run(with_prompt, 0, &mut prompted).await?;
        run(with_prompt, BACKLOG, &mut behind).await?;
        run(sdk, 0, &mut theirs).await?;
    }
    let beside = |name, unit, of: fn(&Times) -> &Samples| {
        Figure::new(name, of(&ours).median(), unit).beside(SDK, of(&theirs).median())
    };
    Ok(vec![
        beside("A host's start to its first answer", "ms", |it| &it.first_answer)
            .target(Target::TimesLess(2.0)),
        beside("A mention to a host's answer", "ms", |it| &it.answer)
            .target(Target::AtMostMore(0.0)),
        Figure::new("The same, with the history in a prompt", prompted.answer.median(), "ms")
            .beside(SDK, theirs.answer.median())
            .target(Target::AtMostMore(0.0)),
        Figure::new("The same, behind 10,000 unmarked messages", behind.answer.median(), "ms")
            .beside("Behind none", prompted.answer.median())
            .target(Target::AtMostPercent(200.0)),
        beside("Requests to Band in a turn", "requests", |it| &it.requests)
            .target(Target::AtMost(6.0)),
        beside("Peak memory of a host", "MiB", |it| &it.peak_mib).target(Target::TimesLess(4.0)),
    ])
}

/// Starts an agent with one mention waiting behind a stranger's `backlog`, and mentions it a few more times.
async fn run(command: impl Fn(&World) -> Command, backlog: usize, times: &mut Times) -> Result<()> {
    let world = World::with_rooms(1).await?;
    let stranger = world.band.user("bo");
    world.room(0).add(&stranger);
    for n in 0..backlog {
        world.room(0).post(&stranger, &format!("Message {n}"), [&world.agent]);
    }
    world.band.inject(Fault::delay(ROUND_TRIP));
    let (stored, mut answers) = mpsc::unbounded_channel();
    world.band.watch(move |line| {
        if line.contains("It heard this") {
            let _ = stored.send(Instant::now());
        }
    });
    let mention = || {
        world.room(0).post(&world.owner, "this", [&world.agent]);
        Instant::now()
    };
    let began = mention();
    let agent = Process::spawn(&mut command(&world))?;
    let mut ms_to_answer = async |since: Instant| {
        let answered = timeout(Duration::from_mins(1), answers.recv()).await.ok().flatten();
        anyhow::Ok((answered.with_context(|| agent.last_words())? - since).as_secs_f64() * 1e3)
    };
    times.first_answer.push(ms_to_answer(began).await?);
    sleep(TIME_TO_FALL_IDLE).await;
    for _ in 0..MENTIONS {
        let requests_before = world.band.requests("*", "");
        times.answer.push(ms_to_answer(mention()).await?);
        sleep(TIME_TO_FALL_IDLE).await;
        times.requests.push((world.band.requests("*", "") - requests_before) as f64);
    }
    times.peak_mib.push(agent.peak_mib()?);
    Ok(())
}
