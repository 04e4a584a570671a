//! The open sockets, and the topics that each has joined.

mod registry;
mod topic;

pub(crate) use self::{
    registry::{Header, Outbox, Outgoing, SocketId, Sockets, UNREAD_BYTES},
    topic::{Topic, UNMATCHED},
};
