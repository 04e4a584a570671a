//! What a [`Caller`](crate::Caller) can do, one file for each job.

pub(crate) mod account;
pub(crate) mod conversation;
pub(crate) mod event;
mod history;
pub(crate) mod mark;
pub(crate) mod mentions;
pub(crate) mod names;
mod participants;
pub(crate) mod scan;
mod send;
pub(crate) mod timing;
