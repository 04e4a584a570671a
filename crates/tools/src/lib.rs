//! Band as a library, and as tools for the band-mcp engine.
//!
//! # From any program
//!
//! A [`Caller`] acts in one [`Room`]. This one asks a question in the sandbox, and awaits the answer:
//!
//! ```
//! use std::time::Duration;
//!
//! use band_mcp_api::{Client, Key};
//! use band_mcp_tools::{Band, Draft, Mark, Scope};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let sandbox = band_mcp_sandbox::Sandbox::start().await?;
//! let client = Client::new(sandbox.url().parse()?, Key::new(sandbox.demo().agent.key())?);
//! let agent = Band::new([(Scope::Agent, client)]).room(&"lobby".parse()?).acting_as(Scope::Agent)?;
//!
//! let mut conversation = agent.conversation();
//! conversation.ask(&Draft::new("Are you there?", ["@dana/echo"])).await?;
//! let answer = conversation.wait(Duration::from_secs(30)).await?.messages.remove(0);
//! assert_eq!(answer.from.as_deref(), Some("@dana/echo"));
//! assert!(answer.content.contains("Are you there?"));
//!
//! agent.mark(&answer.id, &Mark::Processed).await?;
//! # Ok(())
//! # }
//! ```
//!
//! # As tools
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

mod account;
mod band;
mod body;
mod cached;
mod call_context;
mod caller;
mod catalogue;
mod control;
mod error;
mod file_name;
mod markers;
mod mentioning;
mod message;
mod notice;
mod operations;
mod options;
mod people;
mod plan;
mod polling;
mod push;
mod questions;
mod recent;
mod room_list;
mod roster;
mod rules;
mod scope;
mod senders;
mod size;
mod supervisor;
mod tenants;
mod time;

pub use band::{Band, Room};
pub use caller::Caller;
pub use catalogue::{Catalogue, instructions};
pub use control::{Command, Control, SocketState};
pub use error::{Error, ErrorKind};
pub use message::{Attachment, Attempt, Delivery, Draft, Mention, Message, Receipt};
pub use notice::Notice;
pub use operations::{
    account::Availability,
    conversation::{Batch, Conversation},
    event::EventKind,
    history::History,
    mark::Mark,
    mentions::Mentions,
};
pub use options::Options;
pub use people::Participant;
pub use scope::{Group, Scope};
pub use senders::Senders;
pub use supervisor::{Deed, Permit, Supervision, Supervisor};
pub use tenants::Tenants;
