//! The limits on what a server may send.

/// The most that is read of one reply, and of all the pages of a listing.
pub(crate) const MAX_REPLY_BYTES: usize = 16 * 1024 * 1024;
pub(crate) const MAX_PAGES: usize = 1000;
