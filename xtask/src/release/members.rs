//! The crates of the workspace, as Cargo reads them.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use xshell::{Shell, cmd};

use crate::workspace;

#[derive(Deserialize)]
pub(super) struct Member {
    pub(super) name: String,
    pub(super) version: String,
    pub(super) description: Option<String>,
    pub(super) readme: Option<String>,
    pub(super) repository: Option<String>,
    pub(super) dependencies: Vec<Dependency>,
    manifest_path: PathBuf,
    publish: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub(super) struct Dependency {
    pub(super) name: String,
    pub(super) rename: Option<String>,
    pub(super) path: Option<PathBuf>,
}

impl Member {
    pub(super) fn all() -> Result<Vec<Self>> {
        Self::of(&workspace::shell()?)
    }

    /// The members of the workspace that `shell` is in.
    pub(super) fn of(shell: &Shell) -> Result<Vec<Self>> {
        #[derive(Deserialize)]
        struct Metadata {
            packages: Vec<Member>,
        }
        let metadata = cmd!(shell, "cargo metadata --no-deps --format-version 1").read()?;
        Ok(serde_json::from_str::<Metadata>(&metadata)?.packages)
    }

    pub(super) fn is_published(&self) -> bool {
        self.publish.as_ref().is_none_or(|registries| !registries.is_empty())
    }

    /// Its folder from the root, which is how release-please names it.
    pub(super) fn folder(&self) -> &Path {
        let folder = self.manifest_path.parent().unwrap_or(&self.manifest_path);
        folder.strip_prefix(workspace::root()).unwrap_or(folder)
    }
}
