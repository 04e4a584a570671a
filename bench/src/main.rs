//! Load for band-mcp, on loopback. Run it through `cargo xtask bench`, `soak` or `limits`.

#![expect(clippy::print_stdout, clippy::print_stderr, reason = "the reports go to the terminal")]
#![expect(clippy::cast_precision_loss, reason = "counts stay far below 2^52")]

mod client;
mod limits;
mod payload;
mod process;
mod serve;
mod soak;
mod speed;
mod stats;
mod world;

use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Parser;

#[derive(Parser)]
enum Job {
    /// Measure the command and the embedded server against their targets
    Speed(speed::Args),
    /// Keep both doors busy while Band fails and clients hang up
    Soak(soak::Args),
    /// Try each limit just below and far above, under a cap on memory
    Limits(limits::Args),
    /// Be one of the servers that the other jobs measure
    #[command(subcommand, hide = true)]
    Serve(serve::Role),
}

// One thread, like the command: on two cores, the load and the server under it get one each.
#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let Err(error) = run(Job::parse()).await else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

async fn run(job: Job) -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "memory and CPU are read from /proc, which needs Linux");
    match job {
        Job::Speed(args) => speed::run(&args).await,
        Job::Soak(args) => soak::run(&args).await,
        Job::Limits(args) => limits::run(&args).await,
        Job::Serve(role) => role.serve().await,
    }
}
