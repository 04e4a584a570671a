//! A client for Band's REST API that never posts twice and never shows its key.
//!
//! Every request passes one filter, which keeps the process's [secrets](band_mcp_sanitize::Secret) from Band.
//! The feature `socket` adds Band's socket.
//!
//! Band has no idempotency key, so a write is repeated only when it surely was not stored. When that
//! cannot be known, the error is [`Error::Unconfirmed`]. Reads are retried, with jittered back-off.
//!
//! ```no_run
//! use std::time::Duration;
//! use band_mcp_api::{BaseUrl, Client, Id, Key, Path};
//!
//! # async fn roster(key: &str, room: &str) -> Result<(), Box<dyn std::error::Error>> {
//! let client = Client::new(BaseUrl::default(), Key::new(key)?);
//! let room: Id = room.parse()?;
//! let request = client.get(Path::from("agent/chats") / &room / "participants");
//! let roster = request.send(Duration::from_secs(10)).await?.json()?;
//! # Ok(())
//! # }
//! ```

mod attempt;
mod base_url;
mod cause;
mod client;
mod connect;
mod disk;
mod error;
mod filter;
mod health;
mod key;
mod pages;
mod path;
mod pool;
mod request;
mod response;
mod retry;
#[cfg(feature = "socket")]
mod socket;

pub use attempt::WriteState;
pub use base_url::{BaseUrl, InvalidBaseUrl};
pub use client::{Client, Connections};
pub use error::{Error, Refusal};
pub use key::{InvalidKey, Key};
pub use pages::Pages;
pub use path::{Id, InvalidId, Path};
pub use request::Request;
pub use response::Response;
#[cfg(feature = "socket")]
pub use socket::{Frame, FrameKind, Socket};
