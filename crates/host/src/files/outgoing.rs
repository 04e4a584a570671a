//! Taking the files that an agent has left in its outbox.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use band_mcp_local_server::tools::{Draft, Files};

use super::Depot;
use crate::text::one_line;

/// The files of one answer.
#[derive(Debug, Default)]
pub(crate) struct Outgoing {
    /// Each is in a folder that the agent does not know.
    pub(crate) files: Vec<PathBuf>,
    /// Where each entry that cannot be sent is now, and why.
    pub(crate) refused: Vec<(PathBuf, String)>,
}

impl Depot {
    /// Empties `outbox`. A link is never followed.
    pub(crate) async fn collect(&self, outbox: &Path) -> Outgoing {
        let mut outgoing = Outgoing::default();
        let entries = entries_of(outbox);
        if entries.is_empty() {
            return outgoing;
        }
        let staging = self.staging_folder();
        for entry in entries {
            let moved = match &staging {
                Ok(folder) => move_into(folder, &entry).await.map_err(|error| error.to_string()),
                Err(error) => Err(error.to_string()),
            };
            let path = moved.as_ref().unwrap_or(&entry).clone();
            let fault = moved.err().map(|error| format!("It could not be moved: {error}"));
            match objection(&path, outgoing.files.len()).or(fault) {
                Some(reason) => outgoing.refused.push((path, reason)),
                None => outgoing.files.push(path),
            }
        }
        outgoing
    }

    /// Clears away what a run without an answer has left, so that it does not go out with another message's answer.
    pub(crate) async fn set_aside(&self, outbox: &Path) {
        let Outgoing { files, refused } = self.collect(outbox).await;
        for path in files.iter().chain(refused.iter().map(|(path, _)| path)) {
            let path = one_line(&path.to_string_lossy(), usize::MAX);
            tracing::warn!("An earlier run has left a file that was not sent. It is now {path}");
        }
    }
}

/// Deletes a file that Band now has, and its folder once that is empty.
pub(crate) fn discard(path: &Path) {
    let _ = fs::remove_file(path);
    if let Some(folder) = path.parent() {
        let _ = fs::remove_dir(folder);
    }
}

/// By their names.
fn entries_of(outbox: &Path) -> Vec<PathBuf> {
    let is_a_real_folder = fs::symlink_metadata(outbox).is_ok_and(|it| it.is_dir());
    let listing = fs::read_dir(outbox).ok().filter(|_| is_a_real_folder);
    let mut entries: Vec<_> =
        listing.into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    entries.sort();
    entries
}

async fn move_into(folder: &Path, entry: &Path) -> io::Result<PathBuf> {
    // The state, which is JSON, must be able to name it.
    let name = entry.file_name().unwrap_or_default().to_string_lossy();
    let moved = folder.join(&*name);
    match fs::rename(entry, &moved) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
            if objection(entry, 0).is_none() {
                tokio::fs::copy(entry, &moved).await?;
                fs::remove_file(entry)?;
                return Ok(moved);
            }
            // What will not be sent is not worth a copy, and only has to leave the outbox.
            let beside_outbox = entry.parent().unwrap_or(entry).with_file_name("unsent");
            let aside = beside_outbox.join(folder.file_name().unwrap_or_default());
            fs::create_dir_all(&aside)?;
            fs::rename(entry, aside.join(&*name)).map(|()| aside.join(&*name))
        }
        renamed => renamed.map(|()| moved),
    }
}

/// Why `path` cannot go out behind `earlier` other files.
fn objection(path: &Path, earlier: usize) -> Option<String> {
    match fs::symlink_metadata(path) {
        Err(error) => Some(format!("It cannot be read: {error}")),
        Ok(entry) if !entry.is_file() => {
            Some("It is a folder or a link, and not a regular file".into())
        }
        Ok(file) if file.len() > Files::MAX_BYTES => {
            Some(format!("It is larger than the limit of {} MiB", Files::MAX_BYTES >> 20))
        }
        Ok(_) if earlier >= Draft::MAX_FILES => {
            Some(format!("An answer carries at most {} files", Draft::MAX_FILES))
        }
        Ok(_) => None,
    }
}
