//! The little that a host keeps on disk: a JSON file for each room, in a folder for each platform and agent.
//!
//! Band's marks are the record of what is done. So without these files a host may lose a session, or say a
//! thing twice, but it loses no request.

mod format;
mod store;

pub(crate) use self::{
    format::{
        Held, MessageRef, OpenQuestion, Post, ProcessRef, SavedRoom, SavedSession, Spending, Told,
        Verdict,
    },
    store::{Store, create_private_folder, short_digest},
};
