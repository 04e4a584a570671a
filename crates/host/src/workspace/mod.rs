//! Where an agent works.

mod turns;
mod worktrees;

use std::{env, path::PathBuf, sync::Arc};

use band_mcp_local_server::engine::RoomId;

pub(crate) use self::turns::Seat;
use self::{turns::TeamTurns, worktrees::Worktrees};
use crate::{error::Error, setback::Setback};

/// The folder, or the folders, in which turns work. Give clones of one to the hosts of a team.
///
/// By default, all rooms share the current folder.
#[derive(Debug, Clone, Default)]
pub struct Workspace(Kind);

#[derive(Debug, Clone, Default)]
enum Kind {
    #[default]
    Shared,
    SharedByTeam(Arc<TeamTurns>),
    Worktrees(Arc<Worktrees>),
}

impl Workspace {
    /// The current folder, in which the hosts that share this value work in one room at a time.
    pub fn shared_by_team() -> Self {
        Self(Kind::SharedByTeam(Arc::default()))
    }

    /// A git worktree of the current repository for each room, in `../REPOSITORY-band/ROOM-ID` and on the
    /// branch `band/ROOM-ID`. The program `git` makes it at the room's first turn.
    ///
    /// # Errors
    /// [`Error::NoRepository`], outside a repository that has a commit.
    pub fn worktrees() -> Result<Self, Error> {
        let folder = env::current_dir().map_err(|error| Error::NoRepository(error.to_string()))?;
        let worktrees = Worktrees::of(&folder).map_err(Error::NoRepository)?;
        Ok(Self(Kind::Worktrees(worktrees.into())))
    }

    /// It may not exist yet.
    pub(crate) fn folder_of(&self, room: &RoomId) -> PathBuf {
        match &self.0 {
            Kind::Worktrees(worktrees) => worktrees.folder_of(room),
            Kind::Shared | Kind::SharedByTeam(_) => env::current_dir().unwrap_or_default(),
        }
    }

    /// The room's folder, once it exists.
    pub(crate) async fn prepare(&self, room: &RoomId) -> Result<PathBuf, Setback> {
        let Kind::Worktrees(worktrees) = &self.0 else {
            return env::current_dir().map_err(|error| {
                Setback::unavailable(&format!("the working folder is gone: {error}"))
            });
        };
        // Git finishes even if the turn is cancelled, so that no worktree is left half made.
        let (worktrees, room) = (Arc::clone(worktrees), room.clone());
        let span = tracing::Span::current();
        let prepared =
            tokio::task::spawn_blocking(move || span.in_scope(|| worktrees.prepare(&room))).await;
        prepared.unwrap_or_else(|error| Err(Setback::cut_off(&error.to_string())))
    }

    /// A host's place among those that must work in one room at a time, if it is among any.
    pub(crate) fn seat(&self, agent_id: &str) -> Option<Seat> {
        let Kind::SharedByTeam(turns) = &self.0 else { return None };
        Some(Seat::new(Arc::clone(turns), agent_id))
    }
}
