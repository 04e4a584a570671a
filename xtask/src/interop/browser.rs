//! The browsers, and the scripts of `xtask/interop/node/page` that drive them.

use std::{env, path::PathBuf, process::Command};

use anyhow::Result;

use super::{
    harness::Harness,
    install::{Node, debian_tree},
};
use crate::workspace;

/// The page prefers this font, and a bare machine has none.
const FONT: &str = "fonts-inter";

#[derive(Clone, Copy)]
pub(super) enum Browser {
    Chromium,
    Firefox,
}

impl Browser {
    pub(super) const ALL: [Self; 2] = [Self::Chromium, Self::Firefox];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Chromium => "chromium",
            Self::Firefox => "firefox",
        }
    }

    /// Runs `file`. Its first arguments are the path of `band-mcp`, and this browser's name and path.
    pub(super) fn script(self, harness: &Harness, node: &Node, file: &str) -> Result<Command> {
        let mut command = node.script(harness, &format!("page/{file}"));
        let program = match self.installed() {
            Some(program) => program,
            None => self.unpacked(harness, &mut command)?,
        };
        command.arg(harness.band_mcp()?).arg(self.name()).arg(program);
        Ok(command)
    }

    /// Debian's name for both the package and its program.
    fn package(self) -> &'static str {
        match self {
            Self::Chromium => "chromium-headless-shell",
            Self::Firefox => "firefox-esr",
        }
    }

    fn installed(self) -> Option<PathBuf> {
        let (path, names) = (env::var_os("PATH")?, [self.package(), self.name()]);
        let mut all =
            env::split_paths(&path).flat_map(|folder| names.map(|name| folder.join(name)));
        all.find(|program| program.is_file())
    }

    /// Debian's, whose release decides its version. Tells `command` where its libraries and fonts are.
    fn unpacked(self, harness: &Harness, command: &mut Command) -> Result<PathBuf> {
        let (name, package) = (self.name(), self.package());
        let needs = format!("Debian's apt-get, or else {name} on the PATH");
        let root =
            workspace::cached(&workspace::shell()?, &format!("interop-{name}"), &needs, |root| {
                debian_tree(harness, root, &[package, FONT])
            })?;
        let libraries = format!("lib/{}-linux-gnu", env::consts::ARCH);
        let in_usr = root.join("usr").join(&libraries);
        let folders = [root.join(libraries), in_usr.join("pulseaudio"), in_usr];
        command.env("LD_LIBRARY_PATH", env::join_paths(folders)?);
        // Fontconfig looks for a user's own fonts there, also when it has no configuration.
        command.env("XDG_DATA_HOME", root.join("usr/share"));
        let folder = match self {
            Self::Chromium => "usr/lib/chromium",
            Self::Firefox => "usr/lib/firefox-esr",
        };
        Ok(root.join(folder).join(package))
    }
}
