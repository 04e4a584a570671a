//! How long a wait may last, and reporting how far it has come.

use std::{future::pending, time::Duration};

use band_mcp_api::Error as ApiError;
use band_mcp_engine::Progress;
use tokio::time::{Instant, interval};

use crate::{
    bounds::Bounds,
    error::{Error, Result},
    names::NAMING_TIME,
};

/// How long a poll that is under way at the end of a wait may still take.
pub(crate) const LAST_POLL_TIME: Duration = Duration::from_secs(1);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);
/// Keeps the sums of times from overflowing.
pub(crate) const LONGEST_WAIT: Duration = Duration::from_hours(365 * 24);

/// The times of one wait. It ends early enough before the caller's deadline to show what it found.
#[derive(Clone, Copy)]
pub(crate) struct Timing {
    pub(crate) began: Instant,
    /// When the wait is over.
    pub(crate) until: Instant,
    /// When it gives up even on a first look.
    pub(crate) latest_end: Instant,
}

impl Timing {
    pub(crate) fn new(bounds: &Bounds, timeout: Duration) -> Result<Self> {
        let (began, timeout) = (Instant::now(), timeout.min(LONGEST_WAIT));
        let left = bounds.time_left() + bounds.deadline.map_or(timeout, |_| Duration::ZERO);
        // A poll without any time would fail, and slow down the room's other waiters.
        if left.is_zero() {
            return Err(Error::of_read(ApiError::TimedOut));
        }
        let reserve = (NAMING_TIME + LAST_POLL_TIME).min(left / 4);
        let until = began + timeout.min(left.saturating_sub(reserve));
        Ok(Self { began, until, latest_end: began + left.saturating_sub(reserve / 2) })
    }

    /// When it gives up on a poll that is under way at its end.
    pub(crate) fn last_poll_end(self) -> Instant {
        self.latest_end.min(self.until + LAST_POLL_TIME)
    }

    /// Never completes. Progress must grow, so there is none once the time is up.
    pub(crate) async fn report_progress(self, bounds: &Bounds) {
        let (length, mut ticks) = (self.until - self.began, interval(PROGRESS_INTERVAL));
        while let spent = ticks.tick().await - self.began
            && spent <= length
        {
            bounds
                .call
                .progress(Progress::new(spent.as_secs_f64(), Some(length.as_secs_f64())))
                .await;
        }
        pending::<()>().await;
    }
}
