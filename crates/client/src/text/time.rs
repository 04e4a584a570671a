//! Times as Band writes them.

use std::time::{Duration, SystemTime};

use jiff::{Timestamp, civil::DateTime, tz::TimeZone};

/// Reads ISO 8601. A time without an offset is in UTC, and a date alone is its midnight.
pub fn parse(text: &str) -> Option<Timestamp> {
    let text = text.trim();
    text.parse().or_else(|_| TimeZone::UTC.to_timestamp(text.parse::<DateTime>()?)).ok()
}

pub(crate) fn system_time(text: Option<&str>) -> Option<SystemTime> {
    parse(text?)?.try_into().ok()
}

/// The last moment of the millisecond `unix_ms`, or the epoch if that is earlier.
pub(crate) fn end_of_millisecond(unix_ms: i64) -> SystemTime {
    let next = Duration::from_millis(u64::try_from(unix_ms + 1).unwrap_or_default());
    SystemTime::UNIX_EPOCH + next.saturating_sub(Duration::from_nanos(1))
}
