//! Makes an [`Agent`] answer whenever it is mentioned on Band: an async function, a [`Program`], or with the
//! feature `acp` a coding agent that speaks the Agent Client Protocol. It is what `band-mcp run` runs.
//!
//! A [`Host`] gives each mention a [`Turn`], one at a time in a room, and posts what the agent returns. Band's
//! delivery marks are the record of what is done.
//!
//! ```
//! use band_mcp_host::{
//!     Host, Turn,
//!     local_server::{
//!         CachingResolver,
//!         api::{Client, Key},
//!         tools::{Band, Catalogue, Scope},
//!     },
//! };
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let sandbox = band_mcp_sandbox::Sandbox::start().await?;
//! let demo = sandbox.demo();
//! demo.room.post(&demo.user, "Hello", [&demo.agent]);
//!
//! let client = Client::new(sandbox.url().parse()?, Key::new(demo.agent.key())?);
//! let band = Band::new([(Scope::Agent, client)]);
//! let engine = Catalogue::embedded().engine("band", CachingResolver::new(band.clone())).build()?;
//!
//! # let stop = async {
//! #     while demo.room.transcript().len() < 2 {
//! #         tokio::time::sleep(std::time::Duration::from_millis(5)).await;
//! #     }
//! # };
//! let shout = async |turn: Turn| Ok(turn.text().to_uppercase());
//! Host::new(&band, &engine).run(shout, stop).await?;
//!
//! assert_eq!(demo.room.transcript()[1], "dana/scout: @dana HELLO");
//! # Ok(())
//! # }
//! ```

#[cfg(feature = "acp")]
mod acp;
mod agent;
mod driver;
mod endpoints;
mod error;
mod files;
mod host;
mod machine;
mod offer;
mod process;
mod program;
mod prompt;
mod reports;
mod role;
mod setback;
mod state;
mod supervisor;
mod text;
mod turn;
mod usage;
mod vendors;
mod workspace;

#[cfg(feature = "acp")]
pub use acp::{Acp, Approve};
pub use agent::{Agent, AgentError};
pub use band_mcp_local_server as local_server;
pub use error::Error;
pub use host::Host;
pub use program::{Input, Program};
pub use prompt::instructions;
pub use role::{Teammate, read_instructions};
pub use setback::Setback;
pub use turn::Turn;
pub use workspace::Workspace;
