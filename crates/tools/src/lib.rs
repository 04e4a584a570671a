//! Band's tools for the band-mcp engine, and all of [`band_mcp_client`], the library that they are made of.
//!
//! A [`Catalogue`] selects tools. They run against a [`Room`], which a resolver gets from [`Band`].
//!
//! ```
//! use band_mcp_api::{BaseUrl, Client, Key};
//! use band_mcp_tools::{Band, CachingResolver, Catalogue, Group, Scope};
//!
//! # let key = "band_a_example";
//! let band = Band::new([(Scope::Agent, Client::new(BaseUrl::default(), Key::new(key)?))]);
//! let catalogue = Catalogue::embedded().groups([Group::Inbox]).deny(["band_remove_*"]);
//! let engine = catalogue.engine("band", CachingResolver::new(band)).build()?;
//! assert!(engine.tool("band_ask").is_some());
//! assert!(engine.tool("band_remove_participant").is_none());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Reporter`] shows an engine's calls in their rooms, or writes them to a file.

mod catalogue;
mod group;
mod reporting;
mod resolvers;

pub use band_mcp_client::*;
pub use catalogue::{Catalogue, Filter, instructions};
pub use group::Group;
pub use reporting::Reporter;
pub use resolvers::{CachingResolver, TenantResolver};
