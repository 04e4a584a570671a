//! The `band-mcp` command, which serves Band's tools over MCP and hosts agents.
//!
//! `cli` reads the flags, `settings` parses them into types, and `commands` has the subcommands.

mod app;
mod cli;
mod commands;
mod failure;
mod logging;
mod output;
mod prometheus;
mod sandbox;
mod settings;
mod signals;

use std::process::ExitCode;

use crate::{cli::Cli, failure::Failure};

fn main() -> ExitCode {
    let status = match Cli::read().and_then(run) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(),
    };
    output::flush_stderr();
    status
}

fn run(cli: Cli) -> Result<(), Failure> {
    // One thread starts fastest, and outruns what Band allows one key. Serving HTTP adds more.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(commands::run(cli));
    // A blocking read of stdin cannot be cancelled, and would hold up an orderly drop.
    runtime.shutdown_background();
    outcome
}
