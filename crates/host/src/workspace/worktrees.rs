//! A git worktree for each room. Nothing here merges, resets or deletes.

use std::{
    env,
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use band_mcp_local_server::engine::RoomId;
use band_mcp_sanitize::{holds_secret, is_band_key};
use parking_lot::Mutex;

use crate::{setback::Setback, text::one_line};

#[derive(Debug)]
pub(super) struct Worktrees {
    repository: PathBuf,
    /// The folder that holds all the worktrees.
    parent: PathBuf,
    /// Where in the repository the host was started. Agents work at the same place in a worktree.
    prefix: PathBuf,
    /// Teammates may start in one room at once, and git does not wait for its own locks.
    making: Mutex<()>,
}

impl Worktrees {
    /// The error says why `folder` is in no usable repository.
    pub(super) fn of(folder: &Path) -> Result<Self, String> {
        let repository = PathBuf::from(git(folder, &["rev-parse", "--show-toplevel"])?);
        git(folder, &["rev-parse", "--verify", "HEAD"])
            .map_err(|_| "it has no commit yet".to_owned())?;
        let mut name = repository.file_name().ok_or("it has no folder above it")?.to_owned();
        name.push("-band");
        Ok(Self {
            parent: repository.with_file_name(name),
            prefix: git(folder, &["rev-parse", "--show-prefix"])?.trim_end_matches('/').into(),
            repository,
            making: Mutex::default(),
        })
    }

    pub(super) fn folder_of(&self, room: &RoomId) -> PathBuf {
        let mut folder = self.parent.join(name_of(room));
        folder.extend(&self.prefix);
        folder
    }

    pub(super) fn prepare(&self, room: &RoomId) -> Result<PathBuf, Setback> {
        let _making = self.making.lock();
        let (worktree, folder) = (self.parent.join(name_of(room)), self.folder_of(room));
        if self.is_half_made(&worktree) {
            let advice = format!("git worktree remove --force --force '{}'", worktree.display());
            let cause =
                "git was interrupted while it made this room's worktree, which must be removed";
            return Err(Setback::failed(cause).output(&advice));
        }
        if !worktree.join(".git").exists() {
            self.add(&worktree, &format!("band/{}", name_of(room)))
                .map_err(|words| explain(&words))?;
        }
        // Git keeps no folder that holds no committed file.
        fs::create_dir_all(&folder).map_err(|error| explain(&error.to_string()))?;
        Ok(folder)
    }

    /// All files would show as deleted there, and an agent might commit that.
    fn is_half_made(&self, worktree: &Path) -> bool {
        let listing =
            git(&self.repository, &["worktree", "list", "--porcelain"]).unwrap_or_default();
        let is_ours = |line: &str| line.strip_prefix("worktree ").map(Path::new) == Some(worktree);
        let mut entries = listing.split("\n\n").filter(|entry| entry.lines().any(is_ours));
        entries.any(|entry| entry.lines().any(|line| line == "locked initializing"))
    }

    fn add(&self, worktree: &Path, branch: &str) -> Result<(), String> {
        let mut arguments = vec![OsStr::new("worktree"), "add".as_ref()];
        // Git still lists a worktree whose folder was deleted by hand.
        let listing = git(&self.repository, &["worktree", "list", "--porcelain"])?;
        let mut listed = listing.lines().filter_map(|line| line.strip_prefix("worktree "));
        if listed.any(|path| Path::new(path) == worktree) {
            arguments.push("--force".as_ref());
        }
        let reference = format!("refs/heads/{branch}");
        if git(&self.repository, &["show-ref", "--verify", &reference]).is_ok() {
            arguments.extend([worktree.as_os_str(), branch.as_ref()]);
        } else {
            arguments.extend([
                "-b".as_ref(),
                branch.as_ref(),
                worktree.as_os_str(),
                "HEAD".as_ref(),
            ]);
        }
        git(&self.repository, &arguments)?;
        tracing::info!("This room works in {}, on the branch {branch}", worktree.display());
        Ok(())
    }
}

/// Ids that differ only in case are one room, and Band's hold nothing that a path or a branch could not.
fn name_of(room: &RoomId) -> String {
    room.as_str()
        .to_ascii_lowercase()
        .replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

/// What is in the way of one room's worktree must not pause the others.
fn explain(gits_words: &str) -> Setback {
    const CAUSE: &str = "git could not make this room's worktree";
    tracing::warn!("{CAUSE}: {}", one_line(gits_words, 1_000));
    let is_in_the_way = gits_words.contains("already");
    let setback = if is_in_the_way { Setback::failed(CAUSE) } else { Setback::unavailable(CAUSE) };
    setback.output(gits_words)
}

/// Its stdout, or why it has failed.
fn git(folder: &Path, arguments: &[impl AsRef<OsStr>]) -> Result<String, String> {
    let mut git = Command::new("git");
    git.args(arguments).current_dir(folder).stdin(Stdio::null()).env("LC_ALL", "C");
    // An agent may have written the repository's hooks.
    let holds_a_key = |value: &OsStr| {
        holds_secret(value.as_encoded_bytes()) || is_band_key(&value.to_string_lossy())
    };
    for (name, _) in env::vars_os().filter(|(_, value)| holds_a_key(value)) {
        git.env_remove(name);
    }
    let output =
        git.output().map_err(|error| format!("the program git could not be started: {error}"))?;
    let text =
        |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_end_matches(['\r', '\n']).to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

#[cfg(test)]
mod tests {
    use std::{fs, path::Path};

    use super::{Worktrees, git};

    fn commit(folder: &Path, file: &str) {
        fs::write(folder.join(file), file).unwrap();
        git(folder, &["add", file]).unwrap();
        git(folder, &["-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-m", file])
            .unwrap();
    }

    #[test]
    fn a_room_keeps_its_branch_and_the_checkout_stays_as_it_is() {
        let home = tempfile::tempdir().unwrap();
        let (repository, inner) = (home.path().join("my app"), home.path().join("my app/web"));
        fs::create_dir_all(&inner).unwrap();
        git(&repository, &["init"]).unwrap();
        assert_eq!(Worktrees::of(&inner).unwrap_err(), "it has no commit yet");
        commit(&inner, "committed");
        fs::write(inner.join("draft"), "").unwrap();

        let (worktrees, room) = (Worktrees::of(&inner).unwrap(), "Lobby".parse().unwrap());
        let folder = worktrees.prepare(&room).unwrap();
        assert!(folder.ends_with("my app-band/lobby/web"));
        assert!(folder.join("committed").exists() && !folder.join("draft").exists());
        commit(&folder, "work");

        fs::remove_dir_all(folder.parent().unwrap()).unwrap();
        assert!(worktrees.prepare(&room).unwrap().join("work").exists());
        assert_eq!(git(&repository, &["status", "--short"]).unwrap(), "?? web/draft");

        git(&repository, &["worktree", "lock", "--reason=initializing", "lobby"]).unwrap();
        assert!(worktrees.prepare(&room).unwrap_err().cause.summary.contains("was interrupted"));

        git(&repository, &["switch", "-c", "band/taken"]).unwrap();
        let setback = worktrees.prepare(&"taken".parse().unwrap()).unwrap_err();
        assert_eq!(setback.kind, crate::setback::Kind::Failed);
    }
}
