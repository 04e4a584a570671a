//! Mounts other MCP servers in an engine, so that one endpoint offers their tools too.
//!
//! Describe each server as an [`Upstream`] and hand them to [`Mounts::start`]. Their tools are listed
//! as `<server>__<tool>`, and pass the engine's filter, deadline and activity. A server that is down
//! hurts only its own tools, and is tried again in the background.
//!
//! ```
//! use band_mcp_engine::Engine;
//! use band_mcp_transport::client::{Mounts, Upstream};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let engine = Engine::builder("band", ()).build()?;
//! let notes = Upstream::stdio("notes", "./notes-server").args(["--folder", "plans"]);
//! let mounts = Mounts::start(&engine, [notes])?;
//!
//! engine.settled().await;
//! let problem = mounts.problem("notes");
//! assert_eq!(problem.as_deref(), Some("its command was not found"));
//!
//! mounts.close().await;
//! # Ok(())
//! # }
//! ```
//!
//! No header value, token or address appears in a result, an error or this crate's log lines. The
//! libraries underneath make no such promise: keep the targets `rmcp`, `reqwest` and `hyper_util` out
//! of your log.

mod answer;
mod backoff;
mod channel;
mod connection;
mod endpoint;
mod failure;
mod http;
mod listing;
mod mounts;
mod probe;
mod process;
mod secrets;
mod supervisor;
mod tap;
mod tool;
mod upstream;

pub use mounts::{MountError, Mounts};
pub use upstream::{HttpUpstream, StdioUpstream, Upstream};

/// The most that is read of one reply, and of all the pages of a listing.
const MAX_REPLY_BYTES: usize = 16 * 1024 * 1024;
