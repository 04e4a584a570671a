//! Waiting for messages, with one poll for all who wait on a room.
//!
//! A room's [`feed`] holds its latest [`snapshot`]. The first [`waiter`] who joins the feed starts its [`poller`],
//! a task that ends with the last waiter. A waiter who has seen the latest snapshot leaves a demand, which says
//! how far back it must read and by when it wants a poll. The poller makes one poll for all demands, when the
//! room's [`pace`], the key's [`budget`] and the socket's [`signals`] allow, and then wakes their waiters.
//!
//! Nothing here knows how a poll is made.

pub(crate) mod backlogs;
pub(crate) mod budget;
pub(crate) mod feed;
mod pace;
pub(crate) mod poller;
pub(crate) mod signals;
pub(crate) mod snapshot;
pub(crate) mod waiter;
