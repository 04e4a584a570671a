//! The state behind waiting for messages. It makes no request of its own.
//!
//! A [`feed`] shares one poll among a room's waiters, each a [`waiter`]. When it polls is up to the room's
//! [`pace`], the key's [`budget`] and the socket's [`signals`]. A [`position`] is how far a waiter has read.

pub(crate) mod backlogs;
pub(crate) mod budget;
pub(crate) mod feed;
mod pace;
pub(crate) mod position;
pub(crate) mod signals;
pub(crate) mod snapshot;
pub(crate) mod waiter;
