//! The benchmark. `docs/performance.md` gives the method of each figure.

mod chart;
mod figure;
mod filter;
mod footprint;
mod hearing;
mod hosting;
mod page;
mod push;
mod python_package;
mod session;
mod throughput;
mod waiting;

use std::{path::PathBuf, time::Duration};

use anyhow::{Result, ensure};
use clap::ValueEnum;

/// What the sandbox adds to each request, where a figure depends on Band being far away.
const ROUND_TRIP: Duration = Duration::from_millis(40);
/// The tools that both servers have.
const SHARED_TOOLS: [&str; 4] = ["--scope", "agent,human", "--tools", "contacts,memory,tasks"];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The band-mcp executable
    #[arg(long)]
    command: PathBuf,
    /// The Python band-mcp's executable
    #[arg(long)]
    peer: PathBuf,
    /// A Python that has Band's SDK, with its MCP server
    #[arg(long)]
    python: PathBuf,
    /// Measure only these
    #[arg(long, value_delimiter = ',', conflicts_with = "write")]
    only: Vec<Part>,
    /// Rewrite the figures in this page, and the chart beside it
    #[arg(long)]
    write: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Session,
    Filter,
    Http,
    Echo,
    Embedded,
    Rooms,
    Keys,
    WaitingKeys,
    Waiting,
    Hearing,
    Hosting,
    Push,
    PythonPackage,
}

pub(crate) async fn run(args: &Args) -> Result<()> {
    let Args { command, peer, python, only, write } = args;
    let mut figures = Vec::new();
    for part in Part::value_variants().iter().filter(|part| only.is_empty() || only.contains(part))
    {
        let measured = match part {
            Part::Session => session::compare(command, peer).await?,
            Part::Filter => filter::measure(command).await?,
            Part::Http => throughput::band_tool(command, peer).await?,
            Part::Echo => throughput::echo().await?,
            Part::Embedded => footprint::embedded_start_and_stop().await?,
            Part::Rooms => footprint::memory_by_rooms(command).await?,
            Part::Keys => footprint::memory_by_keys(command).await?,
            Part::WaitingKeys => footprint::memory_by_waiting_keys(command).await?,
            Part::Waiting => waiting::measure(command).await?,
            Part::Hearing => hearing::measure(command).await?,
            Part::Hosting => hosting::measure(command, peer).await?,
            Part::Push => push::measure().await?,
            Part::PythonPackage => python_package::compare(command, python).await?,
        };
        for figure in &measured {
            println!("{figure}");
        }
        figures.extend(measured);
    }
    if let Some(path) = write {
        page::rewrite(path, &figures)?;
    }
    let missed: Vec<_> = figures.iter().filter(|figure| figure.misses()).map(|f| f.name).collect();
    ensure!(missed.is_empty(), "short of the target: {}", missed.join("; "));
    println!("Every target is met.");
    Ok(())
}
