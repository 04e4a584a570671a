//! Saving a message's files under safe names.

use std::{
    fs,
    path::{Path, PathBuf},
};

use band_mcp_local_server::tools::{self, Attachment, Caller, Draft, Message};

use super::Depot;
use crate::text::one_line;

const MAX_NAME_BYTES: usize = 120;
const MAX_EXTENSION_BYTES: usize = 16;
/// Windows takes these for devices, whatever their extension.
const DEVICES: [&str; 6] = ["con", "prn", "aux", "nul", "com", "lpt"];

/// What has become of one of a message's files.
#[derive(Debug)]
pub(crate) struct Delivered {
    pub(crate) file: Attachment,
    /// Its path, or why it has none.
    pub(crate) saved: Result<PathBuf, String>,
}

impl Depot {
    /// Saves the files of `message` in `folder`.
    ///
    /// # Errors
    /// Only for a fault that may pass. A file that can never be had is among the results.
    pub(crate) async fn deliver(
        &self,
        caller: &Caller,
        message: &Message,
        folder: &Path,
    ) -> Result<Vec<Delivered>, tools::Error> {
        let mut delivered = Vec::new();
        for (place, file) in message.files.iter().enumerate() {
            let ids = [message.id.clone(), file.file_id.clone()];
            let saved = match self.earlier_copy(&ids, folder) {
                Some(path) => Ok(path),
                None if place < Draft::MAX_FILES => save(caller, file, folder).await?,
                None => Err(format!("A message may bring at most {} files", Draft::MAX_FILES)),
            };
            if let Ok(path) = &saved {
                self.saved.lock().put(path.clone(), ids);
            }
            delivered.push(Delivered { file: file.clone(), saved });
        }
        Ok(delivered)
    }

    fn earlier_copy(&self, ids: &[String; 2], folder: &Path) -> Option<PathBuf> {
        let saved = self.saved.lock();
        let mut copies = saved.iter().filter(|(_, known)| *known == ids).map(|(path, _)| path);
        copies.find(|path| path.starts_with(folder) && path.is_file()).cloned()
    }
}

impl Delivered {
    pub(crate) fn name(&self) -> String {
        one_line(self.file.name.as_deref().unwrap_or_default(), 255)
    }
}

async fn save(
    caller: &Caller,
    file: &Attachment,
    folder: &Path,
) -> Result<Result<PathBuf, String>, tools::Error> {
    let path = unused_path(folder, file.name.as_deref().unwrap_or_default());
    let Err(error) = Box::pin(caller.files().download(file, &path)).await else {
        return Ok(Ok(path));
    };
    let _ = fs::remove_file(&path);
    if error.is_transient() { Err(error) } else { Ok(Err(error.reason())) }
}

pub(crate) fn unused_path(folder: &Path, name: &str) -> PathBuf {
    let (stem, extension) = safe_name(name);
    let mut path = folder.join(format!("{stem}{extension}"));
    for number in 2.. {
        // A link counts as taken, wherever it leads.
        if fs::symlink_metadata(&path).is_err() {
            break;
        }
        path = folder.join(format!("{stem}-{number}{extension}"));
    }
    path
}

/// The stem, and the extension with its dot, of a name that is plain to any file system and any shell.
fn safe_name(name: &str) -> (String, String) {
    let last_part = name.rsplit(['/', '\\']).next().unwrap_or_default();
    let plain = last_part.replace(|c: char| !c.is_alphanumeric() && !"._-+".contains(c), "_");
    let plain = plain.trim_start_matches(['.', '-']).trim_end_matches('.');
    let dot = plain.rfind('.').filter(|dot| plain.len() - dot <= MAX_EXTENSION_BYTES);
    let (stem, extension) = plain.split_at(dot.unwrap_or(plain.len()));
    let stem = stem[..stem.floor_char_boundary(MAX_NAME_BYTES)].trim_end_matches('.');

    let first_word = stem.split('.').next().unwrap_or_default().trim_end_matches(char::is_numeric);
    let is_device = DEVICES.iter().any(|device| device.eq_ignore_ascii_case(first_word));
    let stem = match stem {
        "" => "file".into(),
        _ if is_device => format!("_{stem}"),
        _ => stem.into(),
    };
    (stem, extension.into())
}

#[cfg(test)]
mod tests {
    use proptest::{
        prelude::*,
        test_runner::{Config, RngSeed},
    };

    use super::{safe_name, unused_path};

    #[test]
    fn a_name_keeps_what_is_harmless() {
        for (name, safe) in [
            ("résumé 2.tar.gz", "résumé_2.tar.gz"),
            ("../../.ssh/authorized_keys", "authorized_keys"),
            ("C:\\x\\.bashrc", "bashrc"),
            ("-rf $(x);.sh", "rf___x__.sh"),
            ("COM1.txt", "_COM1.txt"),
            ("..", "file"),
        ] {
            let (stem, extension) = safe_name(name);
            assert_eq!(stem + &extension, safe);
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_name_gives_a_new_file_inside_the_folder(name in "(\\.|/|\\\\|-|a|報{1,90}|\\PC|\0|\n){0,8}") {
            let folder = tempfile::tempdir().unwrap();
            for _ in 0..2 {
                let path = unused_path(folder.path(), &name);
                prop_assert_eq!(path.parent(), Some(folder.path()));
                std::fs::File::create_new(&path).unwrap();
            }
        }
    }
}
