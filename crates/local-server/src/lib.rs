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
//! | Feature | Adds |
//! | --- | --- |
//! | `band` | Band's tools and library as `tools`, its REST client as `api`, a `CachingResolver`, and a `Reporter` for narration and the activity log |
//! | `mount` | The tools of other MCP servers, as `mount` |
//!
//! # A tool of your own
//!
//! The crates that its derives need are re-exported, so their versions always match:
//!
//! ```
//! use band_mcp_local_server::{schemars, serde, validator};
//!
//! /// Keep a private note.
//! #[derive(serde::Deserialize, schemars::JsonSchema, validator::Validate)]
//! #[serde(crate = "serde")]
//! #[validate(crate = "validator")]
//! struct TakeNote {
//!     /// What to remember
//!     #[validate(length(min = 1, max = 200))]
//!     text: String,
//! }
//! ```

mod builder;
mod endpoint;
mod server;

#[cfg(feature = "band")]
pub use band_mcp_api as api;
pub use band_mcp_engine as engine;
#[cfg(feature = "mount")]
pub use band_mcp_mount as mount;
#[cfg(feature = "band")]
pub use band_mcp_tools as tools;
#[cfg(feature = "band")]
pub use band_mcp_tools::{CachingResolver, Reporter, TenantResolver};
pub use builder::{ServerBuilder, StartError};
pub use endpoint::{Endpoint, Sdk};
pub use schemars;
pub use serde;
pub use serde_json;
pub use server::LocalServer;
pub use validator;
