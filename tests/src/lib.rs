//! What the scenarios share: a small [`World`] on the sandbox, and a real MCP [`Client`].
#![expect(
    clippy::missing_panics_doc,
    clippy::panic,
    clippy::unwrap_used,
    reason = "a helper fails its test by panicking"
)]

mod answer;
mod client;
mod server;
mod world;

use std::time::Duration;

pub use answer::Answer;
pub use client::{Client, Pending, http};
pub use server::Server;
pub use world::World;

/// Far longer than anything here takes on a busy machine: it only turns a hang into a failure.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// Waits until `holds`.
#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) -> impl Future<Output = ()> {
    let (caller, start) = (std::panic::Location::caller(), std::time::Instant::now());
    async move {
        while !holds() {
            assert!(start.elapsed() < PATIENCE, "the condition at {caller} never came to hold");
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }
}

/// The text in `field` of each item of a JSON list.
#[track_caller]
pub fn each<'a>(list: &'a serde_json::Value, field: &str) -> Vec<&'a str> {
    let items = list.as_array().unwrap_or_else(|| panic!("not a list: {list}"));
    let text = |item: &'a serde_json::Value| item[field].as_str();
    items.iter().map(text).collect::<Option<_>>().unwrap_or_else(|| panic!("no {field}: {list}"))
}

/// Asserts that a text holds each of some parts.
#[macro_export]
macro_rules! assert_says {
    ($text:expr, $($part:expr),+ $(,)?) => {{
        let text = &$text;
        $(assert!(text.contains($part), "{:?} is not in {text:?}", $part);)+
    }};
}
