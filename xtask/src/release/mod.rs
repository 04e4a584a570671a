//! The chores of a release; see `docs/releasing.md`.

pub(crate) mod address;
mod agreement;
pub(crate) mod check;
pub(crate) mod install;
mod members;
pub(crate) mod publish;
pub(crate) mod semver;

/// The package of the command, and its executable.
const COMMAND: &str = "band-mcp";
