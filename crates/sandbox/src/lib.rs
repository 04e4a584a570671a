//! An in-memory Band platform, for trying and testing Band clients offline
