//! The folder in which the command keeps what must outlast it.

use std::{
    fs::DirBuilder,
    io,
    path::{Path, PathBuf},
};

use etcetera::{BaseStrategy, base_strategy::choose_native_strategy};

use super::{sources::Sources, table::STATE_DIR};

/// The folder that the user has named, if any.
pub(super) fn chosen(sources: &mut Sources) -> Option<PathBuf> {
    let folder = sources.get(STATE_DIR)?.path();
    // A client may start somewhere else, and must still find the token.
    Some(std::path::absolute(&folder).unwrap_or(folder))
}

/// `None` for a user without a home folder.
pub(super) fn usual() -> Option<PathBuf> {
    let folders = choose_native_strategy().ok()?;
    // Only Linux has a place for state apart from data.
    let base = folders.state_dir().unwrap_or_else(|| folders.data_dir());
    Some(base.join("band-mcp"))
}

/// Makes it, and any above it, for this user alone.
pub(crate) fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}
