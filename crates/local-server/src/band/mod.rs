//! What the feature `band` adds.

mod activity_log;
mod events;
mod narration;
mod reporter;
mod resolver;

pub use reporter::Reporter;
pub use resolver::CachingResolver;
