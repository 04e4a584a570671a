//! Running the command in a scratch folder, with only the variables that a test gives it.

use std::{
    ffi::{OsStr, OsString},
    path::PathBuf,
    process::{Command, Stdio},
};

use band_mcp_sandbox::{Demo, Sandbox};
use serde_json::Value;
use tempfile::TempDir;
use tokio::runtime::Runtime;

/// A folder to run in, beside a sandbox with the demo world.
pub(crate) struct Shell {
    pub(crate) band: Sandbox,
    pub(crate) demo: Demo,
    folder: TempDir,
    variables: Vec<(String, OsString)>,
    _runtime: Runtime,
}

impl Shell {
    /// With no variables at all: the test must name the sandbox before it runs anything that connects.
    pub(crate) fn bare() -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        let band = runtime.block_on(Sandbox::start()).unwrap();
        Self {
            demo: band.demo(),
            band,
            folder: TempDir::new().unwrap(),
            variables: Vec::new(),
            _runtime: runtime,
        }
    }

    /// With the sandbox's address, and no key.
    pub(crate) fn keyless() -> Self {
        let mut shell = Self::bare();
        let url = shell.band.url().to_owned();
        shell.set("BAND_BASE_URL", url);
        shell
    }

    /// With the sandbox's address and both keys.
    pub(crate) fn new() -> Self {
        let mut shell = Self::keyless();
        let (agent, user) = (shell.demo.agent.clone(), shell.demo.user.clone());
        shell.set("BAND_AGENT_KEY", agent.key()).set("BAND_USER_KEY", user.key());
        shell
    }

    pub(crate) fn set(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.variables.push((name.into(), value.as_ref().into()));
        self
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::write(&path, content).unwrap();
        path
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Runs the command with `line` as its arguments, split as a shell would.
    pub(crate) fn run(&self, line: &str) -> Ran {
        let output = self.command(line).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran {
            status: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_band-mcp"));
        // Windows opens no socket without it.
        command.env_clear().envs(std::env::var_os("SYSTEMROOT").map(|root| ("SYSTEMROOT", root)));
        command
            .env("HOME", self.folder.path())
            .envs(self.variables.iter().cloned())
            .current_dir(self.folder.path())
            .stdin(Stdio::null());
        command.args(shlex::split(line).unwrap());
        command
    }

    /// The names of the tools that `flags` select.
    pub(crate) fn tools(&self, flags: &str) -> Vec<String> {
        let listing = self.run(&format!("{flags} tools"));
        listing.success().lines().map(|line| line.split(' ').next().unwrap().to_owned()).collect()
    }
}

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ran {
    #[track_caller]
    pub(crate) fn success(&self) -> &str {
        assert_eq!(self.status, 0, "{self:#?}");
        &self.stdout
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(self.success()).unwrap()
    }

    /// Asserts that the command stopped over a setting, and said all of `words`.
    #[track_caller]
    pub(crate) fn refused(&self, words: &[&str]) -> &Self {
        assert!(self.status == 2 && self.stdout.is_empty(), "{self:#?}");
        assert!(words.iter().all(|word| self.stderr.contains(word)), "{words:?} in {self:#?}");
        self
    }

    #[track_caller]
    pub(crate) fn hides(&self, secret: &str) {
        assert!(!self.stdout.contains(secret) && !self.stderr.contains(secret), "{self:#?}");
    }
}
