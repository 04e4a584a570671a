//! A value from Band that is reused for a while.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

const FRESH_FOR: Duration = Duration::from_mins(5);

/// A value that expires five minutes after it is set.
pub(crate) struct Cached<T>(Mutex<Option<(Instant, T)>>);

impl<T: Clone> Cached<T> {
    pub(crate) fn get(&self) -> Option<T> {
        let cached = self.0.lock();
        cached.as_ref().filter(|(at, _)| at.elapsed() < FRESH_FOR).map(|(_, value)| value.clone())
    }

    /// The value, however old it is.
    pub(crate) fn last(&self) -> Option<T> {
        self.0.lock().as_ref().map(|(_, value)| value.clone())
    }

    /// The value, if it was set at `start` or later.
    pub(crate) fn since(&self, start: Instant) -> Option<T> {
        self.0.lock().as_ref().filter(|(at, _)| *at >= start).map(|(_, value)| value.clone())
    }

    pub(crate) fn set(&self, value: Option<T>) {
        *self.0.lock() = value.map(|value| (Instant::now(), value));
    }
}

impl<T> Default for Cached<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}
