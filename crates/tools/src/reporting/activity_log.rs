//! The activity log: every call in a file, as JSON lines.

use std::{
    fs::{File, OpenOptions},
    io::{self, Write},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use band_mcp_engine::activity::Event;
use band_mcp_sanitize::escape_line_ends;
use serde_json::json;

use super::events::Events;

const MAX_BATCH: usize = 256;

#[derive(Debug)]
pub(super) struct LogFile {
    path: PathBuf,
    /// With the standard lock, a `Reporter` stays unwind safe.
    current: Mutex<Arc<File>>,
}

impl LogFile {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        Ok(Self { path: std::path::absolute(path)?, current: Arc::new(open(path)?).into() })
    }

    pub(super) fn reopen(&self) -> io::Result<()> {
        *self.current() = Arc::new(open(&self.path)?);
        Ok(())
    }

    fn current(&self) -> MutexGuard<'_, Arc<File>> {
        self.current.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn open(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.create(true).append(true);
    // It holds what agents say, which is not for every account on the machine.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.open(path)
}

pub(super) async fn write(mut events: Events, log: Arc<LogFile>) {
    let (mut failing, mut torn) = (false, false);
    while let Some(first) = events.next().await {
        let ready = std::iter::from_fn(|| events.try_next()).take(MAX_BATCH);
        let batch: Vec<_> = [first].into_iter().chain(ready).collect();
        let file = Arc::clone(&log.current());
        let appended =
            tokio::task::spawn_blocking(move || (append(&file, &batch, &mut torn), torn));
        let Ok((written, now_torn)) = appended.await else { return };
        torn = now_torn;
        match &written {
            Err(error) if !failing => tracing::error!("the activity log is losing events: {error}"),
            Ok(()) if failing => tracing::info!("the activity log is being written again"),
            _ => {}
        }
        failing = written.is_err();
    }
}

/// `torn` says that the file ends in half a line, which must not spoil the next one.
fn append(mut file: &File, events: &[Arc<Event>], torn: &mut bool) -> io::Result<()> {
    let mut text = String::from(if *torn { "\n" } else { "" });
    for event in events {
        let at = jiff::Timestamp::try_from(event.at).ok();
        let mut line = json!({"at": at, "chat_id": event.room, "block": event.block});
        if let Some(tenant) = &event.tenant {
            line["tenant"] = tenant.to_string().into();
        }
        text.extend([&escape_line_ends(&line.to_string()), "\n"]);
    }
    let mut rest = text.as_bytes();
    while !rest.is_empty() {
        let (written, unwritten) = match file.write(rest) {
            Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            count => rest.split_at(count?),
        };
        (*torn, rest) = (!written.ends_with(b"\n"), unwritten);
    }
    Ok(())
}
