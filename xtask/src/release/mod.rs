//! The chores of a release; see `docs/releasing.md`.

pub(crate) mod address;
mod agreement;
pub(crate) mod bundle;
pub(crate) mod check;
pub(crate) mod dist;
pub(crate) mod install;
mod members;
pub(crate) mod publish;
mod without_rust;

/// The package of the command, and its executable.
const COMMAND: &str = "band-mcp";
/// The name of the Python and npm packages.
const PACKAGE: &str = "band-mcp-rs";
const PYTHON_PACKAGE: &str = "packages/python";
