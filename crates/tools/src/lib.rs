//! Band's tools for the band-mcp engine.
//!
//! A [`Catalogue`] selects tools. They run against a [`Room`], which a resolver gets from [`Band`].
//!
//! ```
//! use band_mcp_api::{BaseUrl, Client, Key};
//! use band_mcp_engine::{EmbeddedResolver, Engine};
//! use band_mcp_tools::{Band, Catalogue, Group, Scope};
//!
//! # let key = "band_a_example";
//! let band = Band::new([(Scope::Agent, Client::new(BaseUrl::default(), Key::new(key)?))]);
//! let launch = band.room(&"launch".parse()?);
//! let rooms = EmbeddedResolver::new(move |id| (id.as_str() == "launch").then(|| launch.clone()));
//!
//! let engine = Engine::builder("band", rooms)
//!     .tools(Catalogue::embedded().groups([Group::Inbox]).tools())
//!     .instructions(band_mcp_tools::instructions)
//!     .build()?;
//! assert!(engine.tool("band_ask").is_some());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![expect(clippy::doc_markdown, reason = "the doc comments of inputs are read by models")]

mod agent;
mod arguments;
mod band;
mod body;
mod caller;
mod catalogue;
mod event;
mod failure;
mod files;
mod health;
mod human;
mod inbox;
mod instructions;
mod message;
mod people;
mod recent;
mod roster;

pub use band::{Band, Room};
pub use catalogue::{Catalogue, Group, Scope};
pub use event::EventKind;
pub use instructions::instructions;

use band_mcp_engine::{AnyRoom, Context, Reply, ToolError};

type Tool = band_mcp_engine::Tool<Room>;
type Cx<B = AnyRoom> = Context<Room, B>;
type Outcome<T = Reply> = Result<T, ToolError>;
