//! A host in the sandbox, with functions and real programs as its agents.
#![expect(clippy::unwrap_used, reason = "a test's helpers may panic")]

#[cfg(all(unix, feature = "acp"))]
mod acp;
mod control;
mod endpoints;
mod failures;
#[cfg(unix)]
mod files;
#[cfg(unix)]
mod programs;
#[cfg(unix)]
mod state;
mod support;
mod turns;
