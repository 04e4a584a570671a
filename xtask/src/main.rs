//! The chores of this workspace: `cargo xtask --help`.

#![expect(clippy::print_stdout, reason = "chores report to the terminal")]

mod workspace;

use clap::Parser;

/// The chores of this workspace.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Chore {
    // One variant a chore, holding that module's `Args`.
}

fn main() -> anyhow::Result<()> {
    match Chore::parse() {}
}
