//! The embedded server, through real MCP clients on real sockets.
#![expect(clippy::unwrap_used, reason = "a test's helpers may panic")]

mod binding;
mod endpoints;
mod leaks;
mod rooms;
mod shutdown;
mod support;
