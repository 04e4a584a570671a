//! The transports, driven as clients drive them: by lines on a pipe and by requests on a socket.
#![expect(clippy::unwrap_used, reason = "a test's helpers may panic")]

mod bad_requests;
mod crowd;
mod embedded_resolver;
mod guard;
mod http_routes;
mod mounted_tools;
mod mounting;
mod stdio_end;
mod stdio_lines;
mod stdio_protocol;
mod streamable;
mod support;
mod tenants;
