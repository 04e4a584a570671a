//! The benchmark. `docs/performance.md` gives the method of each figure.

mod busy_host;
mod chart;
mod conversation;
mod figure;
mod filter;
mod hosting;
mod keys;
mod load;
mod page;
mod python_package;
mod sdk;
mod session;
mod team;

use std::{path::PathBuf, time::Duration};

use anyhow::{Result, ensure};
use clap::ValueEnum;

/// What the sandbox adds to each request, where a figure depends on Band being far away.
const ROUND_TRIP: Duration = Duration::from_millis(40);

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
    Hosting,
    Team,
    BusyHost,
    Session,
    Filter,
    Keys,
    PythonPackage,
}

pub(crate) async fn run(args: &Args) -> Result<()> {
    let Args { command, peer, python, only, write } = args;
    let mut figures = Vec::new();
    for part in Part::value_variants().iter().filter(|part| only.is_empty() || only.contains(part))
    {
        let measured = match part {
            Part::Hosting => hosting::measure(command, peer).await?,
            Part::Team => team::measure(command, peer).await?,
            Part::BusyHost => busy_host::measure(command).await?,
            Part::Session => session::compare(command, peer).await?,
            Part::Filter => filter::measure(command).await?,
            Part::Keys => keys::measure(command).await?,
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
