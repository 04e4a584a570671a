//! The state behind waiting for messages. It makes no request of its own.
//!
//! Band's socket would evict the agent's own runtime, so waiting polls REST: [`feed`] shares one poll
//! among a room's waiters, and [`position`] is how far each of them has read.

pub(crate) mod feed;
mod pace;
pub(crate) mod position;
pub(crate) mod snapshot;
