use std::time::Duration;

use jiff::Timestamp;
use serde::{Serialize, Serializer, ser::Error};

/// Wall time that never repeats or runs backwards, so that a stamp can serve as a key and a cursor.
#[derive(Default)]
pub(crate) struct Clock {
    latest: Stamp,
}

impl Clock {
    pub(crate) fn tick(&mut self) -> Stamp {
        self.latest = Stamp::from(Timestamp::now()).max(Stamp(self.latest.0 + 1));
        self.latest
    }
}

/// Microseconds since the Unix epoch.
#[derive(Clone, Copy, Default, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) struct Stamp(pub i64);

impl Stamp {
    /// This much earlier, but not before the epoch.
    pub(crate) fn earlier_by(self, span: Duration) -> Self {
        Self(self.0 - i64::try_from(span.as_micros()).unwrap_or(i64::MAX).min(self.0))
    }
}

impl From<Timestamp> for Stamp {
    fn from(time: Timestamp) -> Self {
        Self(time.as_microsecond())
    }
}

impl Serialize for Stamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let time = Timestamp::from_microsecond(self.0).map_err(S::Error::custom)?;
        serializer.collect_str(&format_args!("{time:.6}"))
    }
}
