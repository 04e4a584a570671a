//! Pauses between attempts ([`Backoff`]), and limits on what is held at once ([`Quota`]).
//!
//! A limit whose callers only wait in line, and are never refused, is a plain Tokio semaphore where it applies.

mod backoff;
mod quota;

pub use backoff::{Backoff, Reconnects};
pub use quota::{Exceeded, Limits, Quota, Share};
