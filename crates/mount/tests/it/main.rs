//! Mounting other servers, over real sockets and real child processes.

// Helpers outside `#[test]` functions fail a test by panicking too.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod calls;
mod child;
mod handshake;
mod health;
mod listing;
mod liveness;
mod processes;
mod secrets;
mod settings;
mod stub;
mod support;
mod unchanged;
