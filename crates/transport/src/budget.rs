//! The memory that requests and unread answers may take together.

use std::{sync::Arc, time::Duration};

use band_mcp_engine::Tenant;
use band_mcp_pacing::{Limits, Quota, Share};
use tokio::{sync::Notify, time::timeout};

const MIB: usize = 1024 * 1024;
/// Anything larger is admitted only within [`LIMITS`].
pub(crate) const SMALL_BYTES: usize = 64 * 1024;
const LIMITS: Limits = Limits { all: 64 * MIB, each: 24 * MIB };
/// Small requests may go this far, so that a crowd of large ones does not shut them out.
const LIMITS_FOR_SMALL: Limits = Limits { all: 96 * MIB, each: 32 * MIB };
const MAX_WAIT: Duration = Duration::from_secs(5);

#[derive(Clone, Default)]
pub(crate) struct Budget {
    bytes: Quota<Tenant>,
    freed: Arc<Notify>,
    /// Whom its charges also count against.
    tenant: Option<Tenant>,
}

/// Bytes that count against a budget until this is dropped.
pub(crate) struct Charge {
    share: Share<Tenant>,
    freed: Arc<Notify>,
}

impl Budget {
    pub(crate) fn for_tenant(&self, tenant: Option<&Tenant>) -> Self {
        Self { tenant: tenant.cloned(), ..self.clone() }
    }

    /// Counts what is in memory already, and cannot be refused.
    pub(crate) fn charge(&self, bytes: usize) -> Charge {
        let share = self.bytes.charge(self.tenant.as_ref(), bytes);
        Charge { share, freed: Arc::clone(&self.freed) }
    }
}

impl Charge {
    pub(crate) fn bytes(&self) -> usize {
        self.share.amount()
    }

    /// Changes it to `bytes`, unless that is more and does not fit.
    pub(crate) fn try_resize(&mut self, bytes: usize) -> bool {
        let limits = if bytes <= SMALL_BYTES { LIMITS_FOR_SMALL } else { LIMITS };
        let shrinks = bytes < self.bytes();
        let fits = self.share.resize(bytes, limits).is_ok();
        if shrinks {
            self.freed.notify_waiters();
        }
        fits
    }

    /// Like [`try_resize`](Self::try_resize), but waits a few seconds for others to free enough.
    pub(crate) async fn resize(&mut self, bytes: usize) -> bool {
        if self.try_resize(bytes) {
            return true;
        }
        let signal = Arc::clone(&self.freed);
        let waiting = async {
            loop {
                let freed = signal.notified();
                if self.try_resize(bytes) {
                    return;
                }
                freed.await;
            }
        };
        timeout(MAX_WAIT, waiting).await.is_ok()
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.try_resize(0);
    }
}
