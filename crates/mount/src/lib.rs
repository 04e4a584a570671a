//! Mounts other MCP servers in an engine, so that one endpoint offers their tools too.
//!
//! Describe each server as an [`Upstream`] and hand them to [`Mounts::start`]. Their tools are listed
//! as `<server>__<tool>`, and pass the engine's filter, deadline and activity. A server that is down
//! hurts only its own tools, and is tried again in the background.
//!
//! ```
//! use band_mcp_engine::Engine;
//! use band_mcp_mount::{Mounts, Upstream};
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
//! No credential appears in a result, and no header value or address in an error or this crate's log
//! lines. The libraries underneath make no such promise: keep the targets `rmcp`, `reqwest` and
//! `hyper_util` out of your log.

mod alerts;
mod channel;
mod connection;
mod cookies;
mod endpoint;
mod error;
mod exchange;
mod failure;
mod http;
mod listing;
mod mounts;
mod outline;
mod pipes;
mod probe;
mod process;
mod reply;
mod response;
mod router;
mod secrets;
mod server;
mod supervisor;
mod tool;
mod upstream;

pub use error::MountError;
pub use mounts::Mounts;
pub use upstream::{HttpUpstream, StdioUpstream, Upstream};
