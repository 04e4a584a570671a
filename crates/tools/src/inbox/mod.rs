//! Hearing what others say.
//!
//! Band's socket would evict the agent's own runtime, so waiting polls REST: [`feed`] shares one poll
//! among a room's waiters, and [`mark`] is each waiter's place in the conversation.

pub(crate) mod agent;
pub(crate) mod feed;
pub(crate) mod human;
mod mark;
mod pace;
mod survey;
mod timeline;
mod view;
mod wait;
