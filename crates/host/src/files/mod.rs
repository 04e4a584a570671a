//! The files that come with a message, and those that go out with an answer.
//!
//! A room's agent has two [`Folders`]. Before a run, the message's files are [saved](incoming) in one. After it,
//! what the agent has left in the other is [staged](outgoing): moved out of the agent's sight, where it stays
//! until Band has confirmed it.

mod incoming;
mod outgoing;

use std::{
    fs, io,
    num::NonZeroUsize,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use band_mcp_local_server::engine::RoomId;
use lru::LruCache;
use parking_lot::Mutex;

#[cfg(feature = "acp")]
pub(crate) use self::incoming::unused_path;
pub(crate) use self::{
    incoming::Delivered,
    outgoing::{Outgoing, discard},
};
use crate::state::{create_private_folder, short_digest};

/// The folder in a workspace, for an agent that may touch no file outside it.
const IN_WORKSPACE: &str = ".band-mcp";
const REMEMBERED_FILES: NonZeroUsize = NonZeroUsize::new(1_024).unwrap();

/// Where one host keeps files: with its state if it can, and else in a temporary folder.
pub(crate) struct Depot {
    beside_state: Option<PathBuf>,
    temporary: OnceLock<PathBuf>,
    agent_id: String,
    /// The message's id and the file's for each attachment that was saved lately, so that a rerun can reuse it.
    saved: Mutex<LruCache<PathBuf, [String; 2]>>,
}

/// What a program knows as `BAND_ATTACHMENTS` and `BAND_OUTBOX`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Folders {
    pub(crate) attachments: PathBuf,
    pub(crate) outbox: PathBuf,
    /// The workspace's folder that holds them, which git must ignore.
    ignored: Option<PathBuf>,
}

impl Depot {
    pub(crate) fn new(state: Option<&Path>, agent_id: &str) -> Self {
        // A program may work in another folder than ours.
        let beside_state = state.and_then(|state| std::path::absolute(state.join("files")).ok());
        Self {
            beside_state,
            temporary: OnceLock::new(),
            agent_id: agent_id.into(),
            saved: Mutex::new(LruCache::new(REMEMBERED_FILES)),
        }
    }

    /// The room's folders, outside any workspace.
    pub(crate) fn private_folders(&self, room: &RoomId) -> io::Result<Folders> {
        Ok(Folders::below(&self.folder("rooms")?.join(self.name_of(room)), None))
    }

    #[cfg_attr(
        not(feature = "acp"),
        expect(dead_code, reason = "only an ACP agent is kept in its workspace")
    )]
    pub(crate) fn folders_in(&self, workspace: &Path, room: &RoomId) -> Folders {
        let ignored = workspace.join(IN_WORKSPACE);
        Folders::below(&ignored.join(self.name_of(room)), Some(ignored))
    }

    /// A new, empty folder for files that are on their way out.
    fn staging_folder(&self) -> io::Result<PathBuf> {
        Ok(tempfile::Builder::new().prefix("").tempdir_in(self.folder("outgoing")?)?.keep())
    }

    fn folder(&self, name: &str) -> io::Result<PathBuf> {
        let preferred = self.beside_state.as_ref().map(|root| root.join(name));
        if let Some(folder) = preferred.filter(|folder| create_private_folder(folder).is_ok()) {
            return Ok(folder);
        }
        let folder = self.temporary_root()?.join(name);
        create_private_folder(&folder)?;
        Ok(folder)
    }

    fn temporary_root(&self) -> io::Result<&Path> {
        if let Some(root) = self.temporary.get() {
            return Ok(root);
        }
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let root = builder.prefix("band-mcp-").tempdir()?;
        Ok(self.temporary.get_or_init(|| root.keep()))
    }

    /// Agents may share a workspace.
    fn name_of(&self, room: &RoomId) -> String {
        short_digest(&format!("{} {}", self.agent_id, room.as_str().to_ascii_lowercase()))
    }
}

/// A file that could not be sent stays, since a notice has given its path.
impl Drop for Depot {
    fn drop(&mut self) {
        if let Some(root) = self.temporary.get() {
            let _ = fs::remove_dir_all(root.join("rooms"));
            let _ = fs::remove_dir(root.join("outgoing"));
            let _ = fs::remove_dir(root);
        }
    }
}

impl Folders {
    fn below(parent: &Path, ignored: Option<PathBuf>) -> Self {
        Self { attachments: parent.join("attachments"), outbox: parent.join("outbox"), ignored }
    }

    /// Makes whichever is missing, as after a `git clean`.
    pub(crate) fn create(&self) -> io::Result<()> {
        create_private_folder(&self.attachments)?;
        create_private_folder(&self.outbox)?;
        let Some(ignored) = &self.ignored else { return Ok(()) };
        // A repository may bring a link of this name, which must not be written through.
        match fs::File::create_new(ignored.join(".gitignore")) {
            Ok(mut file) => io::Write::write_all(&mut file, b"*\n"),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            Err(error) => Err(error),
        }
    }

    pub(crate) fn remove_attachments(&self) {
        let _ = fs::remove_dir_all(&self.attachments);
    }

    #[cfg(feature = "acp")]
    pub(crate) fn empty_attachments(&self) {
        self.remove_attachments();
        let _ = self.create();
    }

    /// Leaves no trace in a workspace, unless there are files to keep.
    #[cfg(feature = "acp")]
    pub(crate) fn remove_if_empty(&self) {
        for folder in [&self.attachments, &self.outbox] {
            let _ = fs::remove_dir(folder);
        }
        let _ = self.outbox.parent().map(fs::remove_dir);
        let Some(ignored) = &self.ignored else { return };
        if fs::read_dir(ignored).is_ok_and(|entries| entries.count() == 1) {
            let _ = fs::remove_file(ignored.join(".gitignore"));
            let _ = fs::remove_dir(ignored);
        }
    }

    /// A repository may bring links of these names, which lead out of the workspace.
    #[cfg(feature = "acp")]
    pub(crate) fn are_behind_a_link(&self) -> bool {
        let is_link = |folder: &Path| folder.ancestors().take(3).any(Path::is_symlink);
        is_link(&self.attachments) || is_link(&self.outbox)
    }

    #[cfg(feature = "acp")]
    pub(crate) fn are_in_workspace(&self) -> bool {
        self.ignored.is_some()
    }

    pub(crate) fn variables(&self) -> [(&'static str, &std::ffi::OsStr); 2] {
        [("BAND_ATTACHMENTS", self.attachments.as_ref()), ("BAND_OUTBOX", self.outbox.as_ref())]
    }
}

#[cfg(all(test, unix, feature = "acp"))]
mod tests {
    use super::Depot;

    #[test]
    fn a_link_in_the_workspace_is_noticed() {
        let (workspace, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let folders =
            Depot::new(None, "me").folders_in(workspace.path(), &"lobby".parse().unwrap());
        assert!(!folders.are_behind_a_link());
        std::os::unix::fs::symlink(outside.path(), workspace.path().join(".band-mcp")).unwrap();
        assert!(folders.are_behind_a_link());
    }
}
