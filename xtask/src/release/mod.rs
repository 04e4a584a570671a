//! The chores of a release; see `docs/releasing.md`.

mod agreement;
pub(crate) mod check;
pub(crate) mod install;
mod members;
pub(crate) mod publish;

/// The package of the command, and its executable.
const COMMAND: &str = "band-mcp";
