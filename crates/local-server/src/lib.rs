//! An MCP server for Band that an agent adapter embeds.
//!
//! It runs on the caller's tokio runtime, picks its own loopback port, makes its own token, and
//! installs no logger or signal handler. Each room can have an endpoint of its own.
//!
//! ```
//! use band_mcp_local_server::{LocalServer, Sdk, engine::Engine};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let engine = Engine::builder("band", ()).build()?; // Add your tools and resolver here.
//! let server = LocalServer::start(&engine).await?;
//! let endpoint = server.open_room(&"launch".parse()?);
//! let for_the_agent = endpoint.config(Sdk::Claude);
//! # assert_eq!(for_the_agent["mcpServers"]["band"]["url"], endpoint.url());
//! server.shutdown().await;
//! # Ok(())
//! # }
//! ```
//!
//! Band's own tools are in `band-mcp-tools`. The `mount` feature adds other MCP servers' tools.

mod builder;
mod endpoint;
mod server;

pub use band_mcp_engine as engine;
#[cfg(feature = "mount")]
pub use band_mcp_transport::client as mount;
pub use builder::{Builder, StartError};
pub use endpoint::{Endpoint, Sdk};
pub use server::LocalServer;
