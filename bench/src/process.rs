//! A server in a process of its own, and what it costs.

use std::{
    env,
    ffi::OsStr,
    fs::{self, File},
    process::Stdio,
    time::Duration,
};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

use crate::client::{Address, Client};

/// The unit of times in `/proc`, which Linux fixes whatever its own tick.
const TICKS_PER_SECOND: f64 = 100.0;

/// With it, glibc gives freed memory back. The image sets it, as the reference advises for a server under load.
pub(crate) const TRIM_MEMORY: [(&str, &str); 1] = [("MALLOC_TRIM_THRESHOLD_", "4194304")];

/// A running server. Dropping it kills it.
pub(crate) struct Process {
    child: Child,
    id: u32,
    /// Its working folder, where no `.env` lies, and where its stderr goes.
    scratch: TempDir,
}

/// A command that inherits no setting, so that it can reach only the platform that it is given.
pub(crate) fn isolated(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(env::var_os("PATH").map(|path| ("PATH", path)));
    command
}

impl Process {
    pub(crate) fn spawn(command: &mut Command) -> Result<Self> {
        let scratch = TempDir::new()?;
        let child = command
            .current_dir(&scratch)
            .env("HOME", scratch.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(File::create(scratch.path().join("stderr"))?)
            .kill_on_drop(true)
            .spawn();
        let program = command.as_std().get_program().display();
        let child = child.with_context(|| format!("cannot start {program}"))?;
        Ok(Self { id: child.id().context("the server has ended")?, child, scratch })
    }

    /// Starts a server on stdio, and shakes hands with it.
    pub(crate) async fn on_stdio(command: &mut Command) -> Result<(Self, Client)> {
        let mut process = Self::spawn(command)?;
        let pipes = process.child.stdin.take().zip(process.child.stdout.take());
        let (stdin, stdout) = pipes.context("the server has no pipes")?;
        let client = Client::stdio(stdin, stdout).await.with_context(|| process.last_words())?;
        Ok((process, client))
    }

    /// Starts a server that prints a line of JSON once it listens, and returns that line.
    pub(crate) async fn listening<T: DeserializeOwned>(command: &mut Command) -> Result<(Self, T)> {
        let mut process = Self::spawn(command)?;
        let stdout = process.child.stdout.as_mut().context("the server has no pipes")?;
        let mut lines = BufReader::new(stdout).lines();
        let line = tokio::time::timeout(Duration::from_secs(30), lines.next_line()).await;
        let line = line.context("the server never said where it listens")??;
        let ready = serde_json::from_str(&line.with_context(|| process.last_words())?)?;
        Ok((process, ready))
    }

    pub(crate) async fn kill(&mut self) -> Result<()> {
        Ok(self.child.kill().await?)
    }

    /// Sends SIGTERM, after which it must exit with status 0.
    pub(crate) async fn terminate(&mut self) -> Result<()> {
        Command::new("sh").args(["-c", "kill $0", &self.id.to_string()]).status().await?;
        let status = tokio::time::timeout(Duration::from_mins(1), self.child.wait()).await??;
        anyhow::ensure!(status.success(), "it ended with {status}; {}", self.last_words());
        Ok(())
    }

    /// The most memory that has been resident at once.
    pub(crate) fn peak_mib(&self) -> Result<f64> {
        self.status_mib("VmHWM:")
    }

    /// Resident memory without the program's own pages, which come in as rare paths first run.
    pub(crate) fn heap_mib(&self) -> Result<f64> {
        self.status_mib("RssAnon:")
    }

    pub(crate) fn descriptors(&self) -> Result<usize> {
        let folder = format!("/proc/{}/fd", self.id);
        // Only root may list those of a host. Since Linux 6.2, the folder's size is their number.
        match usize::try_from(fs::metadata(&folder)?.len())? {
            0 => Ok(fs::read_dir(folder)?.count()),
            count => Ok(count),
        }
    }

    /// How many of its connections at `address` hold much that their clients have not taken.
    pub(crate) fn stalled_sockets(&self, address: &Address) -> Result<usize> {
        let port = address.url.parse::<http::Uri>()?.port_u16().context("the URL has no port")?;
        let table = fs::read_to_string(format!("/proc/{}/net/tcp", self.id))?;
        let is_stalled = |row: &str| {
            let mut fields = row.split_whitespace();
            let (local, queues) = (fields.nth(1)?, fields.nth(2)?);
            let unsent = usize::from_str_radix(queues.split_once(':')?.0, 16).ok()?;
            Some(local.ends_with(&format!(":{port:04X}")) && unsent > 64 * 1024)
        };
        Ok(table.lines().filter(|row| is_stalled(row) == Some(true)).count())
    }

    /// User and system time, over all its threads.
    pub(crate) fn cpu_seconds(&self) -> Result<f64> {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.id))?;
        let (_, fields) = stat.rsplit_once(')').context("/proc has an unknown format")?;
        let ticks = fields.split_whitespace().skip(11).take(2).map(str::parse::<f64>);
        Ok(ticks.sum::<Result<f64, _>>()? / TICKS_PER_SECOND)
    }

    /// The end of its log, to explain a failure.
    pub(crate) fn last_words(&self) -> String {
        let log = fs::read_to_string(self.scratch.path().join("stderr")).unwrap_or_default();
        let last = log.lines().rfind(|line| !line.is_empty() && !line.starts_with("note:"));
        format!("the server last said: {:.200}", last.unwrap_or("nothing"))
    }

    fn status_mib(&self, field: &str) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.id)).unwrap_or_default();
        let line = status.lines().find_map(|line| line.strip_prefix(field));
        let line = line.with_context(|| format!("the server has ended; {}", self.last_words()))?;
        Ok(line.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
    }
}
