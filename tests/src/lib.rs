//! What the scenarios that cross crates share.
