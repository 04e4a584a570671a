//! A hosted program while it runs, and what a crashed host has left of one.

use std::{collections::VecDeque, fs, io, process::ExitStatus, sync::Arc, time::Duration};

use band_mcp_process::{Child, Leftover, start_time};
use band_mcp_sanitize::Secret;
use parking_lot::Mutex;
use tempfile::TempPath;
use tokio::process::{ChildStdin, ChildStdout, Command};

use crate::{
    machine::RoomInput,
    reports::Reporter,
    state::ProcessRef,
    text::{cleaned, one_line},
};

/// It names a file that is made for each process.
pub(crate) const CONFIG_VARIABLE: &str = "BAND_MCP_CONFIG";
/// The time to exit after SIGTERM.
const TERM_TIME: Duration = Duration::from_secs(2);
const KEPT_LINES: usize = 10;

/// Dropping it kills the program, and all that it has started.
pub(crate) struct Process {
    child: Child,
    /// How the next host would recognize it.
    reference: Option<ProcessRef>,
    last_lines: Arc<Mutex<VecDeque<String>>>,
    /// Deleted with the process.
    _mcp_config: TempPath,
    /// Its last lines are logged after its endpoint has closed.
    _token: Secret,
}

impl Process {
    /// Its stderr goes to the log.
    pub(crate) fn spawn(
        command: Command,
        mcp_config: TempPath,
        token: &str,
    ) -> io::Result<(Self, ChildStdin, ChildStdout)> {
        let last_lines = Arc::default();
        let kept = Arc::clone(&last_lines);
        let (child, stdin, stdout) =
            Child::spawn(command, move |line| log_and_keep(line.text, &kept))?;
        let reference = child.id().and_then(|id| {
            Some(ProcessRef { id, started: start_time(id)?, config: mcp_config.to_path_buf() })
        });
        let process = Self {
            child,
            reference,
            last_lines,
            _mcp_config: mcp_config,
            _token: Secret::new(token),
        };
        Ok((process, stdin, stdout))
    }

    /// Has it noted as where the room's turn runs, so that the next host can end it after a crash.
    pub(crate) fn report_to(&self, reporter: &Reporter) {
        if let Some(reference) = &self.reference {
            reporter.input(RoomInput::RunsIn(reference.clone()));
        }
    }

    pub(crate) async fn exited(&mut self) -> io::Result<ExitStatus> {
        self.child.exited().await
    }

    /// Ends it with all that it has started, and returns the last lines of its stderr.
    pub(crate) async fn end(&mut self) -> String {
        self.child.end(TERM_TIME).await;
        self.last_lines.lock().make_contiguous().join("\n")
    }
}

fn log_and_keep(line: &str, last_lines: &Mutex<VecDeque<String>>) {
    let line = cleaned(line);
    if line.is_empty() {
        return;
    }
    tracing::info!("stderr: {}", one_line(&line, usize::MAX));
    let mut last_lines = last_lines.lock();
    if last_lines.len() == KEPT_LINES {
        last_lines.pop_front();
    }
    last_lines.push_back(line);
}

pub(crate) async fn end_leftovers(ProcessRef { id, started, config }: &ProcessRef) {
    let _ = fs::remove_file(config);
    let leftover = Leftover { id: *id, started, marker: (CONFIG_VARIABLE, config.as_os_str()) };
    if leftover.is_running() {
        tracing::warn!("Ending the process {id}, which an earlier host has left running");
        leftover.end(TERM_TIME).await;
    }
}

/// How a program that should not have ended so has ended.
pub(crate) fn describe(status: &io::Result<ExitStatus>) -> String {
    match status {
        Ok(status) => format!("the program ended with {}", status.to_string().replace(": ", " ")),
        Err(error) => format!("the program was lost: {error}"),
    }
}

/// Whether it has said that its failure is temporary, with `EX_TEMPFAIL` of `sysexits.h`.
pub(crate) fn is_temporary_failure(status: &io::Result<ExitStatus>) -> bool {
    status.as_ref().is_ok_and(|status| status.code() == Some(75))
}
