//! Reporting an engine's calls, in the background.

mod activity_log;
mod events;
mod narration;

use std::{io, path::Path, sync::Arc, time::Duration};

use band_mcp_client::{Band, Tenants};
use band_mcp_engine::Engine;
use tokio::{task::JoinHandle, time::timeout};
use tokio_util::sync::DropGuard;
use tracing::Instrument;

use self::{activity_log::LogFile, events::Events, narration::Speaker};

/// How long a reporter may take to catch up at the end.
const FLUSH_TIME: Duration = Duration::from_secs(3);

/// A task that reports every call of an engine, with secrets redacted. It never delays a call.
///
/// Dropping it stops it, once it has caught up in the background.
///
/// # Panics
/// Starting one outside a Tokio runtime panics, as [`tokio::spawn`] does.
#[derive(Debug)]
#[must_use = "the reporter stops when it is dropped"]
pub struct Reporter {
    task: JoinHandle<()>,
    running: DropGuard,
    file: Option<Arc<LogFile>>,
}

impl Reporter {
    /// Shows each call in its room, as the agent's `tool_call` and `tool_result` events.
    /// A call that has no room, or posts there itself, is left out.
    pub fn narration(engine: &Engine, band: &Band) -> Self {
        Self::narrate(engine, Speaker::Agent(band.clone()))
    }

    /// Like [`narration`](Self::narration), where each call is shown as the agent whose key made it.
    pub fn narration_by_tenant(engine: &Engine, tenants: &Tenants) -> Self {
        Self::narrate(engine, Speaker::Tenant(tenants.clone()))
    }

    fn narrate(engine: &Engine, speaker: Speaker) -> Self {
        let (events, running) = Events::new("narration", engine);
        Self {
            task: tokio::spawn(narration::narrate(events, speaker).in_current_span()),
            running,
            file: None,
        }
    }

    /// Appends each call to the file at `path`, as JSON lines. On Unix, a new file is its owner's alone.
    ///
    /// # Errors
    /// If the file cannot be opened.
    pub fn activity_log(engine: &Engine, path: impl AsRef<Path>) -> io::Result<Self> {
        let file = Arc::new(LogFile::open(path.as_ref())?);
        let (events, running) = Events::new("activity log", engine);
        let task = tokio::spawn(activity_log::write(events, Arc::clone(&file)).in_current_span());
        Ok(Self { task, running, file: Some(file) })
    }

    /// Has an activity log open its path again, as after a rotation. Narration ignores it.
    ///
    /// # Errors
    /// If the path cannot be opened. The old file then stays in use.
    pub fn reopen(&self) -> io::Result<()> {
        self.file.as_deref().map_or(Ok(()), LogFile::reopen)
    }

    /// Stops it, and waits up to three seconds until it has reported the calls so far.
    pub async fn shutdown(self) {
        let Self { mut task, running, .. } = self;
        drop(running);
        if timeout(FLUSH_TIME, &mut task).await.is_err() {
            tracing::warn!("some activity was still unwritten at the end");
            task.abort();
        }
    }
}
