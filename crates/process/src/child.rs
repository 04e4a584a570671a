//! A child while it runs, with whatever it starts in turn.

use std::{
    io,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use process_wrap::tokio::{ChildWrapper, CommandWrap, KillOnDrop};
use tokio::{
    process::{ChildStdin, ChildStdout, Command},
    time::timeout,
};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use crate::stderr::{StderrLine, for_each_line};

/// The time for a killed child to go, and for its last lines to arrive, which often say why it ended.
const LAST_LINES_TIME: Duration = Duration::from_millis(200);

/// The leader of a process group, or on Windows of a job. Dropping it kills them all.
#[derive(Debug)]
pub struct Child {
    leader: Box<dyn ChildWrapper>,
    /// Once the group is dead its id may go to another, which must not be signalled.
    is_killed: bool,
    stderr: Option<AbortOnDropHandle<()>>,
}

impl Child {
    /// Starts `command` with pipes for all three streams. `on_stderr` gets each line, in the present span.
    ///
    /// # Errors
    /// If the system cannot start it.
    pub fn spawn(
        mut command: Command,
        on_stderr: impl FnMut(StderrLine<'_>) + Send + 'static,
    ) -> io::Result<(Self, ChildStdin, ChildStdout)> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut command = CommandWrap::from(command);
        command.wrap(KillOnDrop);
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessGroup::leader());
        #[cfg(windows)]
        command.wrap(process_wrap::tokio::JobObject);
        let mut leader = command.spawn()?;

        let pipes = (leader.stdin().take(), leader.stdout().take(), leader.stderr().take());
        let (Some(stdin), Some(stdout), Some(stderr)) = pipes else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let reading = tokio::spawn(for_each_line(stderr, on_stderr).in_current_span());
        let child =
            Self { leader, is_killed: false, stderr: Some(AbortOnDropHandle::new(reading)) };
        Ok((child, stdin, stdout))
    }

    /// The leader's process id, until it has exited.
    pub fn id(&self) -> Option<u32> {
        self.leader.id()
    }

    /// Completes when the leader has exited, whatever it has left running.
    ///
    /// # Errors
    /// If the system has lost track of it.
    pub async fn exited(&mut self) -> io::Result<ExitStatus> {
        // The wrapper's own `wait` would also wait for the leader's children.
        self.leader.inner_mut().wait().await
    }

    /// Ends the whole group: with SIGTERM, and once the leader has exited or `grace` has passed, with SIGKILL.
    /// Its last lines on stderr have been handed over when this returns.
    pub async fn end(&mut self, grace: Duration) {
        if self.terminate() {
            let _ = timeout(grace, self.exited()).await;
        }
        self.kill();
        let _ = timeout(LAST_LINES_TIME, self.exited()).await;
        if let Some(reading) = self.stderr.take() {
            let _ = timeout(LAST_LINES_TIME, reading).await;
        }
    }

    /// Ends the whole group at once.
    pub fn kill(&mut self) {
        if !std::mem::replace(&mut self.is_killed, true) {
            let _ = self.leader.start_kill();
        }
    }

    /// Whether the group could be asked to end.
    #[cfg(unix)]
    fn terminate(&self) -> bool {
        !self.is_killed && self.leader.signal(rustix::process::Signal::TERM.as_raw()).is_ok()
    }

    #[cfg(not(unix))]
    #[expect(clippy::unused_self, reason = "Windows has no signal that asks")]
    fn terminate(&self) -> bool {
        false
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.kill();
    }
}
