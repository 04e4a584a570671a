//! The framework-neutral engine of band-mcp.
//!
//! A [`Tool`] is a typed input and an async function. An [`Engine`] holds tools and takes every
//! [`Call`] along one path: find the tool, bind the room, coerce and validate the arguments, ask the
//! [`Resolver`] what to run against, run, and answer exactly once. It knows no wire protocol;
//! `band-mcp-local-server` and the `band-mcp` command put it on one.
//!
//! ```
//! use band_mcp_engine::{Call, Context, Engine, InRoom, Reply, Tool, ToolError};
//! use serde_json::json;
//!
//! /// Get the forecast for the coming days.
//! #[derive(serde::Deserialize, schemars::JsonSchema, validator::Validate)]
//! struct Forecast {
//!     /// How many days ahead
//!     #[validate(range(min = 1, max = 7))]
//!     days: u32,
//! }
//!
//! async fn forecast(input: Forecast, cx: Context<(), InRoom>) -> Result<Reply, ToolError> {
//!     Ok(Reply::text(format!("{} days of sun over {}", input.days, cx.room())))
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let engine = Engine::builder("weather", ()).tool(Tool::reads("forecast", forecast)).build()?;
//!
//! // The engine added `chat_id`, and takes a number that the model sent as text.
//! let reply = engine.call(Call::new("forecast", json!({"chat_id": "deck", "days": "3"}))).await;
//! assert_eq!(reply.result(), "3 days of sun over deck");
//!
//! let reply = engine.call(Call::new("forecast", json!({"chat_id": "deck", "days": 9}))).await;
//! assert!(reply.is_error);
//! assert_eq!(reply.result(), "`days` must be from 1 to 7.");
//! # Ok(())
//! # }
//! ```

pub mod activity;
mod backlog;
mod build_error;
mod builder;
mod call;
mod context;
mod dispatch;
mod engine;
mod input;
mod listing;
mod mount;
mod notes;
mod order;
mod record;
mod registry;
mod reply;
mod resolver;
mod room;
mod schema;
mod size;
mod slots;
mod tenant;
mod text;
mod tool;
mod trace;

pub use build_error::BuildError;
pub use builder::EngineBuilder;
pub use call::{Call, Progress};
pub use context::{Context, WriteTracker};
pub use engine::Engine;
pub use input::ToolInput;
pub use listing::MountStatus;
pub use mount::Mount;
pub use order::WriteTurn;
pub use registry::ToolInfo;
pub use reply::{Content, Reply, ToolError};
pub use resolver::{EmbeddedResolver, Resolver};
pub use room::{AnyRoom, Binding, InRoom, InvalidRoomId, RoomId};
pub use tenant::Tenant;
pub use tool::{Effect, Handler, Tool};

/// A JSON object, such as the arguments of a call or the schema of a tool.
pub type JsonObject = serde_json::Map<String, serde_json::Value>;
