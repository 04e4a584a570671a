//! Times as Band and models write them.

use jiff::{Timestamp, civil::DateTime, tz::TimeZone};

/// Reads ISO 8601. A time without an offset is in UTC, and a date alone is its midnight.
pub(crate) fn parse(text: &str) -> Option<Timestamp> {
    let text = text.trim();
    text.parse().or_else(|_| TimeZone::UTC.to_timestamp(text.parse::<DateTime>()?)).ok()
}
