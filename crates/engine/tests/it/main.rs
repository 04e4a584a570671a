//! The engine, driven through its public API.
#![expect(clippy::unwrap_used, clippy::panic, reason = "a test's helpers may panic")]

mod activity;
mod arguments;
mod building;
mod coercion_laws;
mod exact_schemas;
mod flattening;
mod flattening_laws;
mod interruptions;
mod limits;
mod mounts;
mod order;
mod redaction;
mod rooms;
mod stripping;
mod support;
