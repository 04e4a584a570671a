//! A child process that is never waited on for ever, and never left behind.

use std::{
    fmt::Display,
    fs::{self, File},
    io::{BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use serde_json::Value;

/// How long anything may take. It is only ever reached by a fault, so it allows for a busy machine.
pub(super) const TIMEOUT: Duration = Duration::from_mins(2);
/// The pause between two attempts.
pub(super) const PAUSE: Duration = Duration::from_millis(10);
const TIME_FOR_SLOW_WORK: Duration = Duration::from_mins(15);
const TIME_TO_EXIT: Duration = Duration::from_secs(10);
const LINES_IN_AN_ERROR: usize = 30;

/// Its output goes to files, so it never blocks on a pipe. Dropping it ends it.
pub(super) struct Process {
    name: String,
    child: Child,
    stdout: PathBuf,
    stderr: PathBuf,
    unread: BufReader<File>,
}

impl Process {
    pub(super) fn spawn(name: &str, command: &mut Command, log: &Path) -> Result<Self> {
        let (stdout, stderr) = (log.with_extension("out"), log.with_extension("err"));
        command.stdin(Stdio::piped()).stdout(File::create(&stdout)?).stderr(File::create(&stderr)?);
        let unread = BufReader::new(File::open(&stdout)?);
        let child = (command.spawn())
            .with_context(|| format!("cannot start {}", command.get_program().display()))?;
        Ok(Self { name: name.into(), child, stdout, stderr, unread })
    }

    pub(super) fn id(&self) -> u32 {
        self.child.id()
    }

    pub(super) fn write_line(&mut self, line: &str) -> Result<()> {
        let written = writeln!(self.child.stdin.as_mut().context("stdin is closed")?, "{line}");
        written.map_err(|cause| self.fault(format_args!("takes no input: {cause}")))
    }

    pub(super) fn read_line(&mut self) -> Result<String> {
        let mut line = String::new();
        let read = poll(TIMEOUT, || {
            let exit = self.child.try_wait()?;
            self.unread.read_line(&mut line)?;
            match exit {
                _ if line.ends_with('\n') => Ok(Some(line.trim_end().to_owned())),
                Some(status) => bail!("it ended with {status}"),
                None => Ok(None),
            }
        });
        read.map_err(|cause| self.fault(format_args!("printed no line: {cause}")))
    }

    pub(super) fn read_json(&mut self) -> Result<Value> {
        let line = self.read_line()?;
        serde_json::from_str(&line).with_context(|| format!("{} printed {line:?}", self.name))
    }

    pub(super) fn stderr(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(&fs::read(&self.stderr)?).into_owned())
    }

    /// All that it has written so far, to stdout and then to stderr.
    pub(super) fn output(&self) -> String {
        [&self.stdout, &self.stderr]
            .map(|file| fs::read_to_string(file).unwrap_or_default())
            .join("\n")
    }

    /// Waits until `done` holds, as long as the process lives.
    pub(super) fn until(&mut self, what: &str, done: impl Fn(&Self) -> bool) -> Result<()> {
        let waited = poll(TIMEOUT, || match self.child.try_wait()? {
            _ if done(self) => Ok(Some(())),
            Some(status) => bail!("it ended with {status}"),
            None => Ok(None),
        });
        waited.map_err(|cause| self.fault(format_args!("did not {what}: {cause}")))
    }

    /// Sends the signal called `name`, such as `TERM`.
    pub(super) fn signal(&mut self, name: &str) -> Result<()> {
        ensure!(self.child.try_wait()?.is_none(), self.fault("has ended already"));
        ensure!(signal(self.child.id(), name), "{} cannot be signalled", self.name);
        Ok(())
    }

    /// Closes its stdin, waits for it to exit with status 0, and returns its stdout.
    pub(super) fn finish(&mut self) -> Result<String> {
        self.finish_within(TIMEOUT)
    }

    /// Like [`finish`](Self::finish), for an install or a first type check.
    pub(super) fn finish_slow_work(&mut self) -> Result<String> {
        self.finish_within(TIME_FOR_SLOW_WORK)
    }

    fn finish_within(&mut self, limit: Duration) -> Result<String> {
        let status =
            self.wait(limit).map_err(|cause| self.fault(format_args!("did not exit: {cause}")))?;
        ensure!(status.success(), self.fault(format_args!("ended with {status}")));
        Ok(fs::read_to_string(&self.stdout)?)
    }

    fn wait(&mut self, limit: Duration) -> Result<ExitStatus> {
        self.child.stdin.take();
        poll(limit, || Ok(self.child.try_wait()?))
    }

    /// An error that ends with the last lines of its output.
    fn fault(&self, what: impl Display) -> Error {
        let tail = |file| {
            let text = fs::read_to_string(file).unwrap_or_default();
            let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
            let last = &lines[lines.len().saturating_sub(LINES_IN_AN_ERROR)..];
            last.iter().flat_map(|line| "\n| ".chars().chain(line.chars().take(300))).collect()
        };
        let (stdout, stderr): (String, String) = (tail(&self.stdout), tail(&self.stderr));
        anyhow!("{} {what}{stdout}{stderr}", self.name)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // SIGTERM comes first, so that it can end its own children.
        if self.signal("TERM").is_ok() && self.wait(TIME_TO_EXIT).is_err() {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}

/// Whether the signal was delivered. The signal `0` only asks whether the process exists.
pub(super) fn signal(pid: u32, name: &str) -> bool {
    // The shell's own `kill` is there even where the program is not.
    let kill = Command::new("sh").args(["-c", &format!("kill -s {name} {pid}")]).output();
    kill.is_ok_and(|kill| kill.status.success())
}

/// Repeats `attempt` until it has something.
pub(super) fn poll<T>(
    limit: Duration,
    mut attempt: impl FnMut() -> Result<Option<T>>,
) -> Result<T> {
    let started = Instant::now();
    loop {
        if let Some(found) = attempt()? {
            return Ok(found);
        }
        ensure!(started.elapsed() < limit, "gave up after {} seconds", limit.as_secs());
        thread::sleep(PAUSE);
    }
}
