//! The limit on open event streams, of which one tenant gets a share.

use band_mcp_engine::Tenant;
use band_mcp_pacing::{Exceeded, Limits, Quota, Share};

const MAX_STREAMS: usize = 512;
/// One tenant gets this fraction of them.
const SHARES: usize = 16;

#[derive(Clone)]
pub(crate) struct Streams {
    open: Quota<Tenant>,
    limits: Limits,
}

/// Counts a stream until it is dropped.
pub(crate) type StreamPermit = Share<Tenant>;

impl Streams {
    /// A stream holds its connection, so some must be left for the requests that belong to it.
    pub(crate) fn within(connections: usize) -> Self {
        let all = MAX_STREAMS.min(connections - connections / 4);
        Self { open: Quota::default(), limits: Limits { all, each: all.div_ceil(SHARES) } }
    }

    /// The error is for the client.
    pub(crate) fn open(&self, tenant: Option<&Tenant>) -> Result<StreamPermit, &'static str> {
        self.open.take(tenant, 1, self.limits).map_err(|exceeded| match exceeded {
            Exceeded::All => {
                "The server is at its limit of 512 open event streams, or of descriptors for them. Close one, or try again later."
            }
            Exceeded::Each => {
                "This key is at its limit of 32 open event streams, or of descriptors for them. Close one."
            }
        })
    }
}

impl Default for Streams {
    fn default() -> Self {
        Self::within(usize::MAX)
    }
}
