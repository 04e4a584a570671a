//! The chores of this workspace: `cargo xtask --help`.

#![expect(clippy::print_stdout, reason = "chores report to the terminal")]

mod bench;
mod docs;
mod interop;
mod limits;
mod node_package;
mod release;
mod soak;
mod windows;
mod workspace;

use clap::Parser;

/// The chores of this workspace.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Chore {
    /// Write the references of the tools and the settings
    Docs(docs::Args),
    /// Check band-mcp against real clients, servers and proxies
    Interop(interop::Args),
    /// Take the README's picture of the sandbox's page
    Screenshot,
    /// Measure how the sandbox's page opens and scrolls a room of 10,000 messages
    PageSpeed,
    /// Measure speed and memory against their targets
    Bench(bench::Args),
    /// Keep both front doors busy while Band fails and clients hang up
    Soak(soak::Args),
    /// Try each limit just below and far above, under a cap on memory
    Limits(limits::Args),
    /// Type-check every crate for Windows
    WindowsCheck,
    /// Check the release files, the workflows and the dependencies' licences
    ReleaseCheck,
    /// Write this platform's wheel, npm packages and Claude Desktop bundle to target/dist
    Dist(release::dist::Args),
    /// Pack one Claude Desktop bundle for macOS and Windows, for a release
    Bundle(release::bundle::Args),
    /// Install in each way that users do, and run the result
    InstallCheck(release::install::Args),
    /// Write the repository's address into the manifests and server.json, for a release
    SetRepository(release::address::Args),
    /// Publish each crate whose version is not on crates.io yet
    Publish(release::publish::Args),
}

fn main() -> anyhow::Result<()> {
    match Chore::parse() {
        Chore::Docs(args) => docs::run(&args),
        Chore::Interop(args) => interop::run(&args),
        Chore::Screenshot => interop::screenshot(),
        Chore::PageSpeed => interop::page_speed(),
        Chore::Bench(args) => bench::run(&args),
        Chore::Soak(args) => soak::run(&args),
        Chore::Limits(args) => limits::run(&args),
        Chore::WindowsCheck => windows::run(),
        Chore::ReleaseCheck => release::check::run(),
        Chore::Dist(args) => release::dist::run(&args),
        Chore::Bundle(args) => release::bundle::run(&args),
        Chore::InstallCheck(args) => release::install::run(&args),
        Chore::SetRepository(args) => release::address::run(&args),
        Chore::Publish(args) => release::publish::run(&args),
    }
}
