//! The limit on calls that have arrived and have no answer yet, whether they run, queue or wait.

use band_mcp_pacing::{Exceeded, Limits, Quota, Share};

use crate::{reply::ToolError, tenant::Tenant};

const MIB: usize = 1024 * 1024;
const CALLS: Limits = Limits { all: 10_000, each: 1_000 };
const BYTES: Limits = Limits { all: 128 * MIB, each: 32 * MIB };

#[derive(Debug, Default)]
pub(crate) struct Backlog {
    calls: Quota<Tenant>,
    bytes: Quota<Tenant>,
}

/// Counts a call until it is dropped.
pub(crate) struct Admission {
    _call: Share<Tenant>,
    _bytes: Share<Tenant>,
}

impl Backlog {
    pub(crate) fn admit(
        &self,
        tenant: Option<&Tenant>,
        bytes: usize,
    ) -> Result<Admission, ToolError> {
        let call = self.calls.take(tenant, 1, CALLS).map_err(|exceeded| {
            let (holder, calls) = holder_and_limit(exceeded, CALLS);
            refusal(&format!("{holder} already holds {calls} unanswered calls"))
        })?;
        let bytes = self.bytes.take(tenant, bytes, BYTES).map_err(|exceeded| {
            let (holder, bytes) = holder_and_limit(exceeded, BYTES);
            refusal(&format!("{holder} already holds {} MiB of unanswered calls", bytes / MIB))
        })?;
        Ok(Admission { _call: call, _bytes: bytes })
    }
}

fn holder_and_limit(exceeded: Exceeded, limits: Limits) -> (&'static str, usize) {
    match exceeded {
        Exceeded::All => ("The server", limits.all),
        Exceeded::Each => ("This key", limits.each),
    }
}

fn refusal(cause: &str) -> ToolError {
    ToolError::new(format!("{cause}. Nothing was done; try again shortly."))
}
