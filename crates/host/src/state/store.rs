//! Reading and writing the files. No fault here stops a host.

use std::{
    fs::{self, DirBuilder, File, TryLockError},
    io::{self, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use band_mcp_local_server::engine::RoomId;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::time::sleep;

use super::format::{SavedRoom, VERSION};

const PAUSE_WHILE_LOCKED: Duration = Duration::from_millis(500);
const DRAFT_PREFIX: &str = ".draft";

#[derive(Deserialize, Serialize)]
struct RoomFile<Room> {
    version: u32,
    id: String,
    room: Room,
}

/// The default keeps nothing.
#[derive(Default)]
pub(crate) struct Store {
    folder: Option<PathBuf>,
    /// Held for as long as the host runs, and freed by the system however it ends.
    _lock: Option<File>,
    is_failing: bool,
}

impl Store {
    /// Opens this agent's state below `root`, and waits while another host has it.
    pub(crate) async fn open(root: &Path, platform: &str, agent_id: &str) -> Self {
        let folder = root.join("agents").join(short_digest(&format!("{platform} {agent_id}")));
        match lock(&folder).await {
            Ok(lock) => Self { folder: Some(folder), _lock: Some(lock), is_failing: false },
            Err(error) => {
                tracing::warn!(
                    "No state can be kept in {}, so a restart will lose the agent's sessions: {error}",
                    folder.display()
                );
                Self::default()
            }
        }
    }

    pub(crate) fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// Every room that can be read.
    pub(crate) fn load(&self) -> Vec<(RoomId, SavedRoom)> {
        let entries = self.folder.iter().flat_map(fs::read_dir).flatten().flatten();
        let mut rooms = Vec::new();
        for path in entries.map(|entry| entry.path()) {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if name.starts_with(DRAFT_PREFIX) {
                let _ = fs::remove_file(&path);
            } else if name.starts_with("room-") && path.extension().is_some_and(|it| it == "json") {
                match read(&path) {
                    Ok(room) => rooms.push(room),
                    Err(error) => set_aside(&path, &error),
                }
            }
        }
        rooms
    }

    pub(crate) fn save(&mut self, id: &RoomId, room: &SavedRoom) {
        let Some(folder) = &self.folder else { return };
        let path =
            folder.join(format!("room-{}.json", short_digest(&id.as_str().to_ascii_lowercase())));
        let outcome = if *room == SavedRoom::default() {
            remove(&path)
        } else {
            write(folder, &path, id, room)
        };
        if let Err(error) = &outcome {
            // An outdated file would mislead the next host more than a missing one.
            let _ = remove(&path);
            if !self.is_failing {
                tracing::warn!("The state cannot be saved in {}: {error}", folder.display());
            }
        }
        self.is_failing = outcome.is_err();
    }
}

async fn lock(folder: &Path) -> io::Result<File> {
    create_private_folder(folder)?;
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.create(true).append(true).open(folder.join("lock"))?;
    let mut has_waited = false;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if has_waited => {}
            Err(TryLockError::WouldBlock) => {
                tracing::warn!(
                    "Another host runs this agent, so no turn starts here until that one ends"
                );
                has_waited = true;
            }
        }
        sleep(PAUSE_WHILE_LOCKED).await;
    }
}

pub(crate) fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

fn read(path: &Path) -> io::Result<(RoomId, SavedRoom)> {
    let file: RoomFile<serde_json::Value> = serde_json::from_slice(&fs::read(path)?)?;
    if file.version != VERSION {
        let version = file.version;
        return Err(io::Error::other(format!(
            "its version is {version}, and this release reads {VERSION}"
        )));
    }
    Ok((file.id.parse().map_err(io::Error::other)?, serde_json::from_value(file.room)?))
}

/// Keeps the file from being overwritten, since a later release may have written it.
fn set_aside(path: &Path, error: &io::Error) {
    let aside = path.with_extension("unreadable");
    let _ = fs::rename(path, &aside);
    tracing::warn!("A room starts without its state, which is now in {}: {error}", aside.display());
}

/// It is not flushed to the disk: that would slow every turn, and only a power cut can lose it.
fn write(folder: &Path, path: &Path, id: &RoomId, room: &SavedRoom) -> io::Result<()> {
    let json = serde_json::to_vec(&RoomFile { version: VERSION, id: id.to_string(), room })?;
    // Only its owner can read a temporary file.
    let mut draft = tempfile::Builder::new().prefix(DRAFT_PREFIX).tempfile_in(folder)?;
    draft.write_all(&json)?;
    draft.persist(path)?;
    Ok(())
}

fn remove(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}

/// A name that any file system takes, whatever an address or an id holds.
pub(crate) fn short_digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..8])
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    const VERSION_1: &str = include_str!("room-v1.json");

    #[test]
    fn a_file_of_version_1_is_read_whole() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("room.json");
        fs::write(&path, VERSION_1).unwrap();
        let (id, room) = read(&path).unwrap();
        write(folder.path(), &path, &id, &room).unwrap();

        let rewritten: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        assert_eq!(rewritten, serde_json::from_str::<Value>(VERSION_1).unwrap());
    }
}
