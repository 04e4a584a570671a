//! Publishing what crates.io does not have yet.

#[cfg(test)]
mod tests;

use std::{thread, time::Duration};

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use super::members::Member;
use crate::workspace;

/// crates.io takes five new crates at once, and then one every ten minutes. The rest is a margin.
const RATE_LIMIT_WAIT: Duration = Duration::from_secs(10 * 60 + 15);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// More arguments for `cargo publish`, such as `--dry-run`
    #[arg(last = true)]
    cargo: Vec<String>,
}

pub(crate) fn run(Args { cargo }: &Args) -> Result<()> {
    publish(&workspace::shell()?, "crates-io", cargo, thread::sleep)
}

/// Cargo orders the crates and waits for each. But it refuses them all if one version exists, and it
/// gives up at a rate limit.
fn publish(
    shell: &Shell,
    registry: &str,
    cargo: &[String],
    mut wait: impl FnMut(Duration),
) -> Result<()> {
    let (mut missing, mut has_waited) = (unpublished(shell, registry)?, false);
    while !missing.is_empty() {
        let packages = missing.iter().map(|name| format!("--package={name}"));
        let upload =
            cmd!(shell, "cargo publish --locked --registry {registry} {packages...} {cargo...}");
        let output = upload.ignore_status().output()?;
        let log = String::from_utf8_lossy(&output.stderr);
        print!("{log}");
        if output.status.success() {
            break;
        }
        ensure!(log.contains("status 429"), "cargo publish failed");
        println!("{registry} limits our rate; waiting {} seconds", RATE_LIMIT_WAIT.as_secs());
        wait(RATE_LIMIT_WAIT);
        // Only now, since the index takes a while to show an upload.
        let left = unpublished(shell, registry)?;
        ensure!(
            !has_waited || left.len() < missing.len(),
            "{registry} took no crate even after a wait; run this again later"
        );
        (missing, has_waited) = (left, true);
    }
    Ok(())
}

/// The names of the crates whose version the registry lacks.
fn unpublished(shell: &Shell, registry: &str) -> Result<Vec<String>> {
    let mut missing = Vec::new();
    for Member { name, version, .. } in Member::of(shell)?.into_iter().filter(Member::is_published)
    {
        // Without `--registry`, Cargo would describe the workspace's own crate.
        let info = cmd!(shell, "cargo info --registry {registry} {name}@{version}");
        let output = info.ignore_status().output()?;
        if output.status.success() {
            println!("{name} {version} is published");
        } else {
            let why = String::from_utf8_lossy(&output.stderr);
            ensure!(why.contains("could not find"), "cannot ask {registry} about {name}:\n{why}");
            missing.push(name);
        }
    }
    Ok(missing)
}
