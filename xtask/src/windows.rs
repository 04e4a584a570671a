//! `cargo xtask windows-check`: type-checks every crate, with its tests, for Windows.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::Value;
use xshell::{Shell, cmd};

use crate::workspace;

const TARGET: &str = "x86_64-pc-windows-msvc";
/// The TLS library's C code, which only Microsoft's compiler can build for this target.
const C_LIBRARY: &str = "aws-lc-sys";

pub(crate) fn run() -> Result<()> {
    let shell = workspace::shell()?;
    let flags =
        format!("target.{TARGET}.rustflags=['--sysroot={}']", standard_library(&shell)?.display());
    // A check links nothing. So Cargo can skip that library's build script, if it is told what the script would say.
    let script = format!("target.{TARGET}.{}", links_name(&shell)?);
    let bindings = format!("{script}.rustc-cfg=['universal','aws_lc_has_native_private_seed']");
    let headers = format!("{script}.include=''");

    let check = cmd!(
        shell,
        "cargo check --locked --workspace --all-targets --all-features --target {TARGET}"
    );
    Ok(check.args(["--config", &flags, "--config", &bindings, "--config", &headers]).run()?)
}

/// The folder that holds the target's standard library, in the version of the compiler in use.
fn standard_library(shell: &Shell) -> Result<PathBuf> {
    let compiler = cmd!(shell, "rustc --version").read()?;
    let version = compiler.split(' ').nth(1).context("rustc names no version")?;
    let package = format!("rust-std-{TARGET}={version}");
    let folder = workspace::cached(shell, &package, "micromamba and conda-forge", |folder| {
        let create =
            cmd!(shell, "micromamba create --quiet --yes --no-deps --prefix {folder}/root");
        Ok(create.args(["--override-channels", "--channel", "conda-forge", &package]).run()?)
    })?;
    Ok(folder.join("root"))
}

/// The name by which Cargo's configuration knows the C library. It changes with each version.
fn links_name(shell: &Shell) -> Result<String> {
    let metadata =
        cmd!(shell, "cargo metadata --locked --format-version=1 --filter-platform {TARGET}")
            .read()?;
    let metadata: Value = serde_json::from_str(&metadata)?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let library = packages.find(|package| package["name"] == C_LIBRARY);
    let links = library.and_then(|library| library["links"].as_str());
    Ok(links.with_context(|| format!("the workspace no longer links {C_LIBRARY}"))?.into())
}
