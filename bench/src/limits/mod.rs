//! Each limit of the command, just below and far above, in a new process with a cap on its memory.

mod cases;
mod crowds;
mod stub;

use std::{
    path::{Path, PathBuf},
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde_json::json;
use tokio::process::Command;

use self::{
    cases::{Case, Expect, Far},
    crowds::Crowd,
    stub::Stub,
};
use crate::{
    client::{Answer, Client},
    process::{Process, TRIM_MEMORY},
    stats::ms_since,
    world::{ON_HTTP, World},
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The band-mcp executable
    #[arg(long)]
    command: PathBuf,
    /// The most memory that the command may allocate (`RLIMIT_DATA`)
    #[arg(long)]
    cap_mib: usize,
    /// Try only the cases with this in their name
    #[arg(long, default_value = "")]
    only: String,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Transport {
    Stdio,
    Http,
    Sse,
}

pub(crate) async fn run(args: &Args) -> Result<()> {
    let crowd_cap_mib = 2 * args.cap_mib;
    println!("The command may allocate {} MiB, and {crowd_cap_mib} for a crowd.", args.cap_mib);
    let (mut tried, mut failed) = (0, 0);
    let mut report = |name: &str, transport: Transport, outcome: Result<String>| {
        let verdict = if outcome.is_ok() { "ok" } else { "FAILED" };
        (tried, failed) = (tried + 1, failed + usize::from(outcome.is_err()));
        let found = outcome.unwrap_or_else(|error| format!("{error:#}"));
        println!("{verdict:8}{name:54}{:7}{found}", format!("{transport:?}"));
    };
    for case in cases::all().iter().filter(|case| case.name.contains(&args.only)) {
        for &transport in Transport::value_variants() {
            report(&case.name, transport, attempt(args, case, transport).await);
        }
    }
    for crowd in Crowd::value_variants().iter().filter(|crowd| crowd.name().contains(&args.only)) {
        report(crowd.name(), Transport::Http, crowd.attempt(&args.command, crowd_cap_mib).await);
    }
    ensure!(tried > 0, "no case has {:?} in its name", args.only);
    ensure!(failed == 0, "{failed} of {tried} tries failed");
    Ok(())
}

/// `program`, started by a shell that first runs `limits`.
fn limited(world: &World, limits: &str, program: &Path) -> Command {
    let mut command = world.command("sh");
    command.envs(TRIM_MEMORY);
    command.args(["-c", &format!(r#"ulimit -c 0 && {limits} && exec "$0" "$@""#)]).arg(program);
    command
}

async fn attempt(args: &Args, case: &Case, transport: Transport) -> Result<String> {
    let world = World::with_rooms(1).await?;
    (case.arrange)(&world);
    let mut command = limited(&world, &format!("ulimit -d {}", args.cap_mib * 1024), &args.command);
    command.args(["--scope", "agent,human", "--tools", "all", "--room-id", world.room(0).id()]);

    let stub = Stub::start(case.far.clone()).await?;
    match case.far {
        Far::Sandbox => &mut command,
        Far::Band(_) => command.env("BAND_BASE_URL", &stub.url),
        Far::Mounted { .. } => {
            command.env("BAND_MCP_SERVERS", json!([{"name": "far", "url": stub.url}]).to_string())
        }
    };

    let (server, client) = if let Transport::Stdio = transport {
        Process::on_stdio(&mut command).await?
    } else {
        let (server, address) = Process::listening(command.args(ON_HTTP)).await?;
        match transport {
            Transport::Sse => (server, Client::sse(&address).await?),
            _ => (server, Client::streamable(&address).await?),
        }
    };

    let began = Instant::now();
    let reply = client.exchange(cases::ID, case.request.clone()).await;
    let reply = reply.with_context(|| server.last_words())?;
    let took = ms_since(began);
    let outcome = match case.expect {
        Expect::Listing(check) => check(&reply["result"]["tools"])?,
        expect => judge(expect, &Answer::of(&reply)?, &world)?,
    };
    client.call("band_no_reply", json!({})).await.context("the next request failed")?;
    Ok(format!("{took:6.0} ms {:5.0} MiB  {outcome}", server.peak_mib()?))
}

fn judge(expect: Expect, answer: &Answer, world: &World) -> Result<String> {
    let Answer { failed, text } = answer;
    let outcome = if *failed { format!("refused: {text:.70}") } else { "taken".into() };
    ensure!(!failed || text.len() < 1_000, "an error of {} bytes", text.len());
    match expect {
        Expect::Taken(check) => {
            ensure!(!failed, "{outcome}");
            check(text, world.room(0))?;
        }
        Expect::Refused(limit) => {
            ensure!(
                *failed && text.contains(limit),
                "no refusal that names {limit}, but {outcome}"
            );
            ensure!(world.room(0).messages().is_empty(), "it was refused and yet stored");
        }
        Expect::Survived | Expect::Listing(_) => {}
    }
    Ok(outcome)
}
