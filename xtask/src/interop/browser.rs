//! Chromium, and the scripts of `xtask/interop/node/page` that drive it.

use std::{env, path::PathBuf, process::Command};

use anyhow::Result;

use super::{
    harness::Harness,
    install::{Node, debian_tree},
};
use crate::workspace;

const PROGRAMS: [&str; 2] = ["chromium-headless-shell", "chromium"];
/// The page prefers this font, and a bare machine has none.
const PACKAGES: [&str; 2] = ["chromium-headless-shell", "fonts-inter"];

/// Runs `file` with the paths of `band-mcp` and of Chromium as its first arguments.
pub(super) fn script(harness: &Harness, file: &str) -> Result<Command> {
    let mut command = Node::install(harness)?.script(harness, &format!("page/{file}"));
    let chromium = match installed() {
        Some(chromium) => chromium,
        None => unpacked(harness, &mut command)?,
    };
    command.arg(harness.band_mcp()?).arg(chromium);
    Ok(command)
}

fn installed() -> Option<PathBuf> {
    let path = env::var_os("PATH")?;
    let mut all = env::split_paths(&path).flat_map(|folder| PROGRAMS.map(|name| folder.join(name)));
    all.find(|program| program.is_file())
}

/// Debian's, whose release decides its version. Tells `command` where its libraries and fonts are.
fn unpacked(harness: &Harness, command: &mut Command) -> Result<PathBuf> {
    let needs = "Debian's apt-get, or else chromium on the PATH";
    let root = workspace::cached(&workspace::shell()?, "interop-chromium", needs, |root| {
        debian_tree(harness, root, &PACKAGES)
    })?;
    let libraries = format!("lib/{}-linux-gnu", env::consts::ARCH);
    let in_usr = root.join("usr").join(&libraries);
    let folders = [root.join(libraries), in_usr.join("pulseaudio"), in_usr];
    command.env("LD_LIBRARY_PATH", env::join_paths(folders)?);
    // Fontconfig looks for a user's own fonts there, also when it has no configuration.
    command.env("XDG_DATA_HOME", root.join("usr/share"));
    Ok(root.join("usr/lib/chromium/chromium-headless-shell"))
}
