//! The tools that act as a person.

pub(crate) mod account;
pub(crate) mod chats;
pub(crate) mod contacts;
pub(crate) mod inbox;
pub(crate) mod memories;
pub(crate) mod participants;
