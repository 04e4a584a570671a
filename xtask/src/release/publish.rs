//! Publishing what crates.io does not have yet.

use anyhow::{Result, ensure};
use xshell::cmd;

use super::members::Member;
use crate::workspace;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// More arguments for `cargo publish`, such as `--dry-run`
    #[arg(last = true)]
    cargo: Vec<String>,
}

/// Cargo orders the crates and waits for each, but refuses them all if one version exists.
pub(crate) fn run(Args { cargo }: &Args) -> Result<()> {
    let mut packages = Vec::new();
    for Member { name, version, .. } in Member::all()?.into_iter().filter(Member::is_published) {
        if exists(&name, &version)? {
            println!("{name} {version} is already published");
        } else {
            packages.push(format!("--package={name}"));
        }
    }
    if !packages.is_empty() {
        let shell = workspace::shell()?;
        cmd!(shell, "cargo publish --locked {packages...} {cargo...}").run()?;
    }
    Ok(())
}

fn exists(name: &str, version: &str) -> Result<bool> {
    let shell = workspace::shell()?;
    // Without `--registry`, Cargo would describe the workspace's own crate.
    let info = cmd!(shell, "cargo info --registry crates-io {name}@{version}");
    let output = info.ignore_status().output()?;
    let (found, why) = (output.status.success(), String::from_utf8_lossy(&output.stderr));
    ensure!(found || why.contains("could not find"), "cannot ask crates.io about {name}:\n{why}");
    Ok(found)
}
