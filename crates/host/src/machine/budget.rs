//! What the agent has spent today, and the limit on that.

use std::time::Duration;

use jiff::{Timestamp, civil::Date, tz::TimeZone};

use super::io::Reset;
use crate::{
    setback::Cause,
    usage::{Dollars, Usage},
};

#[derive(Default)]
pub(super) struct Budget {
    /// Over all rooms.
    pub(super) spent_today: Usage,
    pub(super) is_used_up: bool,
    /// Whether the agent has named a cost, or its owner has been told that it names none.
    pub(super) is_settled: bool,
}

pub(super) fn day_of(time: Timestamp) -> Date {
    time.to_zoned_datetime(TimeZone::UTC).date()
}

/// The pause that lasts until the next day.
pub(super) fn pause_for(limit: Dollars, now: Timestamp) -> (Cause, Option<Reset>) {
    let midnight = day_of(now).tomorrow().and_then(|day| day.to_zoned_datetime(TimeZone::UTC)).ok();
    let reset = midnight.map(|midnight| Reset {
        at: midnight.timestamp(),
        from_now: Duration::try_from(midnight.timestamp().duration_since(now)).unwrap_or_default(),
    });
    (Cause::new(&format!("I have spent today's budget of {limit}")), reset)
}
