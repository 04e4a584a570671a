//! Logging an outage, or a refused key, once when it starts and once when it ends.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::{Error, cause::TURNED_AWAY};

/// Fewer failed attempts in a row are no outage.
const OUTAGE_AFTER: u64 = 3;

/// Counts the attempts that have failed since Band last answered, whatever their key.
#[derive(Debug, Default)]
pub(crate) struct Outage(AtomicU64);

impl Outage {
    pub(crate) fn note(&self, answer: Result<u16, &Error>) {
        // A healthy server does this whenever it retires a busy HTTP/2 connection.
        if matches!(answer, Err(Error::Unreachable(why)) if why == TURNED_AWAY) {
            return;
        }
        if answer.is_ok_and(|status| status < 500 || status == 501) {
            let failures = self.0.swap(0, Relaxed);
            if failures >= OUTAGE_AFTER {
                tracing::info!("Band answers again, after {failures} failed requests");
            }
        } else if self.0.fetch_add(1, Relaxed) + 1 == OUTAGE_AFTER {
            match answer {
                Ok(status) => tracing::warn!("Requests to Band are failing. It answers {status}"),
                Err(error) => tracing::warn!("Requests to Band are failing. {error}"),
            }
        }
    }
}

/// What Band last made of one key.
#[derive(Debug, Default)]
pub(crate) struct KeyStatus {
    is_one_of_many: bool,
    is_accepted: Mutex<Option<bool>>,
}

impl KeyStatus {
    pub(crate) fn one_of_many() -> Self {
        Self { is_one_of_many: true, ..Self::default() }
    }

    pub(crate) fn is_accepted(&self) -> bool {
        *self.is_accepted.lock() == Some(true)
    }

    pub(crate) fn note(&self, status: u16) {
        let mut is_accepted = self.is_accepted.lock();
        match (status, *is_accepted) {
            // Anybody can make up any number of keys, and would fill the log.
            (401, None) if self.is_one_of_many => {}
            (401, None | Some(true)) => {
                *is_accepted = Some(false);
                tracing::warn!("Band refuses the key with 401: it is wrong or revoked");
            }
            (200..300, before) => {
                *is_accepted = Some(true);
                if before == Some(false) {
                    tracing::info!("Band takes the key again");
                }
            }
            _ => {}
        }
    }
}
