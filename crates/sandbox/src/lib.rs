//! An in-memory [Band](https://band.ai) platform, for trying and testing Band clients offline.
//!
//! A [`Sandbox`] serves Band's REST API and its WebSocket, keeps state, and enforces Band's rules.
//! Arrange a world, point a client at it, then look at what happened:
//!
//! ```
//! use band_mcp_sandbox::{Fault, Sandbox};
//! use serde_json::json;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> anyhow::Result<()> {
//! let band = Sandbox::start().await?;
//! let dana = band.user("dana");
//! let scout = band.agent("scout", &dana);
//! let launch = band.room("Launch", [&scout, &dana]);
//! band.inject(Fault::status_after_storing(503).on("POST", "/messages").times(1));
//!
//! let reply = reqwest::Client::builder()
//!     .no_proxy()
//!     .build()?
//!     .post(format!("{}/api/v1/agent/chats/{}/messages", band.url(), launch.id()))
//!     .header("x-api-key", scout.key())
//!     .json(&json!({ "message": { "content": "Shipped", "mentions": [{ "handle": "dana" }] } }))
//!     .send()
//!     .await?;
//!
//! assert_eq!(reply.status(), 503);
//! assert_eq!(launch.transcript(), ["dana/scout: @dana Shipped"]);
//! # Ok(())
//! # }
//! ```
//!
//! [`Sandbox::demo`] sets up a ready world, and a [`WorldFile`] one's own. A browser shows the rooms
//! at [`Sandbox::url`]. The sandbox follows Band's published API and clients;
//! it has not been compared with the live platform.

mod account;
mod answers;
mod api;
mod demo;
mod fault;
mod feature;
mod guard;
mod page;
mod platform;
mod room;
mod sandbox;
mod server;
mod socket;
mod subscriptions;
mod timers;
mod traffic;
mod watch;
mod world;
mod world_file;

pub use self::{
    account::Account,
    demo::Demo,
    fault::{Fault, Gate},
    feature::Feature,
    guard::InvalidHost,
    room::{Message, Room},
    sandbox::Sandbox,
    world_file::{Loaded, WorldError, WorldFile},
};
