//! Why a host does not start, or ends.

use band_mcp_local_server::{StartError, tools};

/// Why a host did not start, or has ended unasked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No executable file has this name, on the `PATH` or as a path.
    #[error("the program {0:?} was not found, or is not executable")]
    NoProgram(String),
    /// The platform has a client for the human scope.
    #[error("a hosted agent cannot have the human scope, since it could then speak as its owner")]
    HumanScope,
    /// The agent does not offer an option or a value that it was to be given. The text lists the choices.
    #[error("{0}")]
    NoSuchOption(String),
    /// Worktrees were asked for where git can make none. The text says why.
    #[error("the current folder is not in a git repository that can have worktrees: {0}")]
    NoRepository(String),
    /// The server for the agent's tools did not start.
    #[error(transparent)]
    Server(#[from] StartError),
    /// Band refuses for a reason that waiting will not mend, such as a revoked key.
    #[error(transparent)]
    Band(#[from] tools::Error),
}
