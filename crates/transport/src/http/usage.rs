//! Which connections are in use, and how many there may be.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use band_mcp_engine::Tenant;
use band_mcp_pacing::{Limits, Quota, Share};
use parking_lot::Mutex;
use tokio::{sync::Notify, time::Instant};

const MAX_CONNECTIONS: usize = 10_000;

/// The limit on a server's connections, and the number that are in use.
pub(super) struct Capacity {
    pub(super) limit: usize,
    in_use: AtomicUsize,
    requests: Quota<Tenant>,
}

impl Capacity {
    /// Leaves half of the descriptors to the rest of the process, whose calls need connections too.
    pub(super) fn of_process() -> Self {
        #[cfg(unix)]
        let half = (rlimit::Resource::NOFILE.get().ok())
            .and_then(|(soft, _)| usize::try_from(soft / 2).ok());
        #[cfg(not(unix))]
        let half = None::<usize>;
        Self {
            limit: half.unwrap_or(usize::MAX).clamp(1, MAX_CONNECTIONS),
            in_use: 0.into(),
            requests: Quota::default(),
        }
    }

    /// Counts a request of `tenant`'s, unless its others already use a quarter of the connections.
    pub(super) fn share(&self, tenant: Option<&Tenant>) -> Option<Share<Tenant>> {
        let limits = Limits { all: usize::MAX, each: self.limit.div_ceil(4) };
        self.requests.take(tenant, 1, limits).ok()
    }

    /// Whether only the connections that are kept for probes are left.
    pub(super) fn is_exhausted(&self) -> bool {
        self.in_use.load(Relaxed) > self.limit - self.limit / 8
    }
}

/// Whether one connection is in use: by a request, or by an answer that its client has not taken.
pub(super) struct Usage {
    capacity: Arc<Capacity>,
    /// The number of [`InUse`] guards, and when the last one was dropped.
    state: Mutex<(usize, Instant)>,
    /// Asks the connection to close if it is still idle.
    pub(super) evict: Notify,
}

pub(super) struct InUse(Arc<Usage>);

impl Usage {
    pub(super) fn new(capacity: Arc<Capacity>) -> Arc<Self> {
        Arc::new(Self { capacity, state: Mutex::new((0, Instant::now())), evict: Notify::new() })
    }

    pub(super) fn idle_since(&self) -> Option<Instant> {
        let (users, since) = *self.state.lock();
        (users == 0).then_some(since)
    }

    pub(super) fn begin(self: &Arc<Self>) -> InUse {
        let (users, _) = &mut *self.state.lock();
        if *users == 0 {
            self.capacity.in_use.fetch_add(1, Relaxed);
        }
        *users += 1;
        InUse(Arc::clone(self))
    }
}

impl Drop for InUse {
    fn drop(&mut self) {
        let (users, since) = &mut *self.0.state.lock();
        (*users, *since) = (*users - 1, Instant::now());
        if *users == 0 {
            self.0.capacity.in_use.fetch_sub(1, Relaxed);
        }
    }
}
