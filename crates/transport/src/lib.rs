//! MCP transports for the band-mcp engine, for every protocol version from 2024-11-05 to 2026-07-28.
//!
//! [`serve_stdio`] serves one client on the standard streams. [`HttpServer`] serves stateless
//! streamable HTTP and legacy SSE behind one guard.
//!
//! An adapter will usually want `band-mcp-local-server`, which wraps this crate.

mod budget;
mod convert;
mod framing;
mod gemini;
mod handler;
mod http;
mod inbound;
mod lifetime;
mod session;
mod stdio;
mod streams;
mod tool_call;
mod wire;

pub use self::{
    http::{Access, HttpConfig, HttpServer, InvalidPattern, local_origin},
    stdio::{serve_stdio, serve_streams},
};

/// How long calls in flight get to finish once a server closes, unless it is told otherwise.
const GRACE: std::time::Duration = std::time::Duration::from_secs(5);
