//! What one suite works with: a scratch folder, a clean environment, and the list of its checks.

use std::{
    cell::{Cell, OnceCell, RefCell},
    env,
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::Result;
use tempfile::TempDir;

use super::process::Process;
use crate::workspace;

pub(super) struct Harness<'a> {
    /// Shared by all suites, so that the first to need it builds it.
    built: &'a OnceCell<PathBuf>,
    scratch: TempDir,
    entries: Cell<usize>,
    checks: RefCell<Vec<Check>>,
}

pub(super) struct Check {
    pub(super) name: String,
    pub(super) outcome: Result<()>,
}

impl<'a> Harness<'a> {
    pub(super) fn new(built: &'a OnceCell<PathBuf>) -> Result<Self> {
        let scratch = TempDir::with_prefix("band-mcp-interop-")?;
        Ok(Self { built, scratch, entries: Cell::default(), checks: RefCell::default() })
    }

    pub(super) fn check(&self, name: impl Into<String>, check: impl FnOnce() -> Result<()>) {
        let outcome = check();
        self.checks.borrow_mut().push(Check { name: name.into(), outcome });
    }

    pub(super) fn take_checks(&self) -> Vec<Check> {
        self.checks.take()
    }

    /// Leaves the scratch folder on disk.
    pub(super) fn keep(self) -> PathBuf {
        self.scratch.keep()
    }

    /// The debug build of the command.
    pub(super) fn band_mcp(&self) -> Result<&Path> {
        if let Some(built) = self.built.get() {
            return Ok(built);
        }
        let built = workspace::build("band-mcp", &workspace::AS_TESTED)?;
        Ok(self.built.get_or_init(|| built))
    }

    /// Runs an example of the workspace.
    pub(super) fn example(&self, name: &str) -> Result<Command> {
        Ok(self.command(self.band_mcp()?.with_file_name("examples").join(name)))
    }

    /// A command that inherits no key, proxy or setting of whoever runs the suite.
    pub(super) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let inherited = ["PATH", "LD_LIBRARY_PATH"];
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(inherited.into_iter().filter_map(|name| Some((name, env::var_os(name)?))))
            .env("HOME", self.scratch.path())
            .env("LANG", "C.UTF-8")
            .env("NO_COLOR", "1")
            .env("PYTHONDONTWRITEBYTECODE", "1")
            .current_dir(self.scratch.path());
        command
    }

    pub(super) fn spawn(&self, name: &str, command: &mut Command) -> Result<Process> {
        Process::spawn(name, command, &self.entry(name))
    }

    /// Runs a command that must succeed, and returns its stdout.
    pub(super) fn run(&self, name: &str, command: &mut Command) -> Result<String> {
        self.spawn(name, command)?.finish()
    }

    /// A new, empty folder.
    pub(super) fn folder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.entry(name);
        fs::create_dir(&folder)?;
        Ok(folder)
    }

    fn entry(&self, name: &str) -> PathBuf {
        self.entries.update(|entries| entries + 1);
        let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        self.scratch.path().join(format!("{:02}-{name}", self.entries.get()))
    }
}

/// A file or folder in `xtask/interop`.
pub(super) fn asset(path: impl AsRef<Path>) -> PathBuf {
    workspace::root().join("xtask/interop").join(path)
}
