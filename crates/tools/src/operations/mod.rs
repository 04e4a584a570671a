//! What a [`Caller`](crate::Caller) can do, one file for each job.

pub(crate) mod account;
mod context;
pub(crate) mod conversation;
pub(crate) mod event;
mod file;
pub(crate) mod history;
pub(crate) mod lookup;
pub(crate) mod mark;
pub(crate) mod mentions;
pub(crate) mod names;
mod participants;
mod rooms;
pub(crate) mod runtime;
pub(crate) mod scan;
mod send;
mod snapshots;
pub(crate) mod timing;
mod unlisted;
