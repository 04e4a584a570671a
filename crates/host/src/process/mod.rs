//! A hosted program while it runs, with whatever it starts in turn.

mod leftovers;
mod stderr;

use std::{
    io,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use band_mcp_sanitize::Secret;
use process_wrap::tokio::{ChildWrapper, CommandWrap, KillOnDrop};
use tempfile::TempPath;
use tokio::{
    process::{ChildStdin, ChildStdout, Command},
    time::timeout,
};

pub(crate) use self::leftovers::end_leftovers;
use self::stderr::Stderr;
use crate::{machine::RoomInput, reports::Reporter, state::ProcessRef};

/// The time to exit after SIGTERM.
const TERM_TIME: Duration = Duration::from_secs(2);

/// The leader of a process group, or on Windows of a job. Dropping it kills them all.
pub(crate) struct Process {
    child: Box<dyn ChildWrapper>,
    /// How the next host would recognize it.
    reference: Option<ProcessRef>,
    /// Once the group is dead its id may go to another, which must not be signalled.
    is_killed: bool,
    stderr: Stderr,
    /// Deleted with the process.
    _mcp_config: TempPath,
    /// Its last lines are logged after its endpoint has closed.
    _token: Secret,
}

impl Process {
    /// Its stderr goes to the log.
    pub(crate) fn spawn(
        mut command: Command,
        mcp_config: TempPath,
        token: &str,
    ) -> io::Result<(Self, ChildStdin, ChildStdout)> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut command = CommandWrap::from(command);
        command.wrap(KillOnDrop);
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessGroup::leader());
        #[cfg(windows)]
        command.wrap(process_wrap::tokio::JobObject);
        let mut child = command.spawn()?;

        let pipes = (child.stdin().take(), child.stdout().take(), child.stderr().take());
        let (Some(stdin), Some(stdout), Some(stderr)) = pipes else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let process = Self {
            reference: child.id().and_then(|id| leftovers::reference(id, &mcp_config)),
            is_killed: false,
            stderr: Stderr::log(stderr),
            _mcp_config: mcp_config,
            _token: Secret::new(token),
            child,
        };
        Ok((process, stdin, stdout))
    }

    /// Has it noted as where the room's turn runs, so that the next host can end it after a crash.
    pub(crate) fn report_to(&self, reporter: &Reporter) {
        if let Some(reference) = &self.reference {
            reporter.input(RoomInput::RunsIn(reference.clone()));
        }
    }

    /// Completes when the leader has exited. The wrapper's own `wait` would also wait for its children.
    pub(crate) async fn exited(&mut self) -> io::Result<ExitStatus> {
        self.child.inner_mut().wait().await
    }

    /// Ends the whole group: with SIGTERM, and once the leader has exited or had its time, with SIGKILL.
    /// Returns the last lines of its stderr.
    pub(crate) async fn end(&mut self) -> String {
        #[cfg(unix)]
        if !self.is_killed && self.child.signal(rustix::process::Signal::TERM.as_raw()).is_ok() {
            let _ = timeout(TERM_TIME, self.exited()).await;
        }
        self.kill();
        let _ = timeout(TERM_TIME, self.exited()).await;
        self.stderr.last_lines().await
    }

    fn kill(&mut self) {
        if !std::mem::replace(&mut self.is_killed, true) {
            let _ = self.child.start_kill();
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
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
