//! The children of band-mcp: hosted programs and mounted servers.
//!
//! A [`Child`] leads a process group, so that whatever it starts in turn ends with it. A [`Leftover`] is
//! such a group that an earlier process has left running.

mod child;
mod leftovers;
mod stderr;

pub use child::Child;
pub use leftovers::{Leftover, start_time};
pub use stderr::StderrLine;
