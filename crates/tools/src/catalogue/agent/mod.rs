//! The tools that act as an agent.

pub(crate) mod chat;
pub(crate) mod contacts;
pub(crate) mod event;
pub(crate) mod history;
pub(crate) mod inbox;
pub(crate) mod marks;
pub(crate) mod memories;
pub(crate) mod participants;
pub(crate) mod search;
pub(crate) mod tasks;
