//! How the crates of band-mcp pace their work.

mod backoff;
mod quota;

pub use backoff::{Backoff, Reconnects};
pub use quota::{Exceeded, Limits, Quota, Share};
