//! Holding each library to the API that it had in the released commit.
//!
//! cargo-semver-checks is handed rustdoc's JSON. Left to make that itself, it would ignore the lock file
//! and build the dependencies twice for every library.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::workspace::{self, cached};

const RELEASED_COMMIT: &str = "9d0d8c29220916f90097cf0e9ba61f8ca430075d";
const RELEASED_LIBRARIES: [&str; 6] = [
    "band-mcp-api",
    "band-mcp-engine",
    "band-mcp-local-server",
    "band-mcp-sandbox",
    "band-mcp-tools",
    "band-mcp-transport",
];
const CHECKER: &str = "cargo-semver-checks@0.51.0";
const JSON_FLAGS: &str = "-Zunstable-options --output-format=json --document-private-items \
    --document-hidden-items --cap-lints=allow";

pub(crate) fn run() -> Result<()> {
    let shell = workspace::shell()?;
    let rustdoc = unstable_rustdoc(&shell)?;
    let released = released_api(&shell, &rustdoc)?;
    let target = workspace::root().join(shell.var("CARGO_TARGET_DIR").unwrap_or("target".into()));
    document(&shell, &rustdoc, &target, &["--workspace".into(), "--all-features".into()])?;

    let (checker, mut broken) = (checker(&shell)?, Vec::new());
    for library in RELEASED_LIBRARIES {
        let (before, now) =
            (released.join(json_name(library)), target.join("doc").join(json_name(library)));
        let check = cmd!(
            shell,
            "{checker} semver-checks --release-type minor --baseline-rustdoc {before} --current-rustdoc {now}"
        );
        broken.extend(check.run().is_err().then_some(library));
    }
    ensure!(
        broken.is_empty(),
        "the check against {RELEASED_COMMIT} failed for {}",
        broken.join(", ")
    );
    Ok(())
}

/// Unoptimised, against its own profile: building it takes far longer than running it.
fn checker(shell: &Shell) -> Result<PathBuf> {
    let folder = cached(shell, CHECKER, "crates.io", |folder| {
        let install = cmd!(shell, "nice cargo install --locked --debug --root {folder} {CHECKER}");
        let install = install.args(["--config", r#"profile.dev.package."*".opt-level=0"#]);
        Ok(install.env("CARGO_PROFILE_DEV_DEBUG", "false").run()?)
    })?;
    Ok(folder.join("bin/cargo-semver-checks"))
}

/// The folder that holds the JSON of the released libraries.
///
/// Their features stay off. All that those added has moved to another crate, where the checker cannot
/// follow it; `xtask/tests/moved_items.rs` holds that part.
fn released_api(shell: &Shell, rustdoc: &Path) -> Result<PathBuf> {
    let version = cmd!(shell, "rustdoc --version").read()?;
    let version = version.split(' ').nth(1).context("rustdoc gave no version")?;
    cached(shell, &format!("api-{RELEASED_COMMIT}-{version}"), "git's full history", |folder| {
        let scratch = tempfile::tempdir_in(folder)?;
        let (source, target) = (scratch.path(), scratch.path().join("target"));
        cmd!(shell, "git archive --output {source}/source.tar {RELEASED_COMMIT}").run()?;
        let _inside = shell.push_dir(source);
        cmd!(shell, "tar -xf source.tar").run()?;
        document(
            shell,
            rustdoc,
            &target,
            &RELEASED_LIBRARIES.map(|name| format!("--package={name}")),
        )?;
        for library in RELEASED_LIBRARIES {
            shell.copy_file(target.join("doc").join(json_name(library)), folder)?;
        }
        Ok(())
    })
}

fn document(shell: &Shell, rustdoc: &Path, target: &Path, selection: &[String]) -> Result<()> {
    let doc =
        cmd!(shell, "cargo doc --locked --lib --no-deps --target-dir {target} {selection...}");
    Ok(doc.env("RUSTDOC", rustdoc).env("RUSTDOCFLAGS", JSON_FLAGS).run()?)
}

/// JSON output needs `RUSTC_BOOTSTRAP`. Set for all of Cargo, it would rebuild the dependencies.
fn unstable_rustdoc(shell: &Shell) -> Result<PathBuf> {
    let script = workspace::cache()?.join("unstable-rustdoc");
    shell.write_file(&script, "#!/bin/sh\nRUSTC_BOOTSTRAP=1 exec rustdoc \"$@\"\n")?;
    cmd!(shell, "chmod +x {script}").quiet().run()?;
    Ok(script)
}

fn json_name(library: &str) -> String {
    format!("{}.json", library.replace('-', "_"))
}
