//! Band as a typed library.
//!
//! A [`Caller`] acts in one [`Room`]. This one asks a question in the sandbox, and awaits the answer:
//!
//! ```
//! use std::time::Duration;
//!
//! use band_mcp_api::{Client, Key};
//! use band_mcp_client::{Band, Draft, Mark, Scope};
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
//! The everyday operations are methods of the caller. The others are divided by subject:
//!
//! | Subject | Has |
//! | --- | --- |
//! | [`Outbox`] | Replies, files, and messages that a [`Supervisor`] may hold |
//! | [`Files`] | Uploads and downloads |
//! | [`Inbox`] | The messages that an agent has yet to deal with, and their marks |
//! | [`Timeline`] | A room's messages, newest first |
//! | [`Transcript`] | All that an agent sent and got in a room, oldest first |
//! | [`Names`] | Turning a [`Record`], as Band stores it, into a [`Message`] with handles |
//! | [`Members`] | Who is in a room |
//! | [`Rooms`] | The account's rooms |
//! | [`Profile`] | Whose key it is, and what its plan includes |
//! | [`Runtime`] | Band's commands for an agent, and its working indicator |
//!
//! For any other route of Band's, build a request with [`Caller::get`], `post`, `put`, `patch` or `delete`.

#![expect(
    clippy::missing_errors_doc,
    reason = "any request can fail in the ways of `ErrorKind`, so only other failures are listed"
)]

mod account;
mod band;
mod bounds;
mod cache;
mod caller;
mod conversation;
mod directory;
mod error;
mod files;
mod inbox;
mod list;
mod members;
mod names;
mod options;
mod outbox;
mod polling;
mod position;
mod profile;
mod push;
mod records;
mod rooms;
mod runtime;
mod scope;
mod senders;
mod supervisor;
mod tenants;
mod text;
mod timeline;
mod timing;
mod transcript;

pub use band::{Band, Room};
pub use bounds::WriteGuard;
pub use caller::Caller;
pub use conversation::{Batch, Conversation, Question};
pub use directory::{Directory, labels, quoted};
pub use error::{Cause, Error, ErrorKind};
pub use files::Files;
pub use inbox::{Inbox, Mark, Mentions, Survey, Unhandled};
pub use list::{MAX_PAGE, Page, shrinking};
pub use members::Members;
pub use names::Names;
pub use options::Options;
pub use outbox::{EventKind, Outbox, Replied};
pub use profile::{Availability, Profile};
pub use push::{Command, Control, SocketState};
pub use records::{
    Attachment, Attempt, Body, Delivery, Draft, Feature, Identity, ListedRoom, Mention, Message,
    Participant, Receipt, Record, RoomCursor, RoomList,
};
pub use rooms::Rooms;
pub use runtime::Runtime;
pub use scope::Scope;
pub use senders::Senders;
pub use supervisor::{Deed, Permit, Supervision, Supervisor};
pub use tenants::Tenants;
pub use text::{notice::Notice, rules, time::parse as parse_time};
pub use timeline::Timeline;
pub use transcript::{History, Transcript};
