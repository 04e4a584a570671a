//! What a call keeps of the HTTP request that brought it.

use std::sync::atomic::{AtomicBool, Ordering};

use band_mcp_engine::Tenant;
use band_mcp_engine::{Content, JsonObject, Reply};
use band_mcp_pacing::Share;
use http::HeaderMap;
use parking_lot::Mutex;

use crate::budget::{Charge, SMALL_BYTES};

pub(crate) const OUT_OF_MEMORY: &str = "The server's memory for requests and unread answers is used up. Nothing was done; try again shortly.";

/// It lives until the call has ended, also if the client leaves earlier.
pub(crate) struct Inbound {
    /// The body, and then a large answer too.
    charge: Mutex<Charge>,
    /// Counts the request towards its tenant's share of the connections.
    _connection: Share<Tenant>,
    trace: JsonObject,
    answer_was_dropped: AtomicBool,
}

impl Inbound {
    pub(crate) fn new(headers: &HeaderMap, charge: Charge, connection: Share<Tenant>) -> Self {
        let field = |name: &str| Some((name.into(), headers.get(name)?.to_str().ok()?.into()));
        let trace = ["traceparent", "tracestate"].into_iter().map_while(field).collect();
        Self {
            charge: charge.into(),
            _connection: connection,
            trace,
            answer_was_dropped: false.into(),
        }
    }

    /// Adds the trace context of the headers to a call's metadata, unless that has its own.
    pub(crate) fn add_trace(&self, meta: &mut JsonObject) {
        if !meta.contains_key("traceparent") {
            meta.extend(self.trace.clone());
        }
    }

    /// Counts `reply` against the budget. False if it is large, does not fit, and `may_drop`.
    pub(crate) fn keeps(&self, reply: &Reply, may_drop: bool) -> bool {
        let (size, mut charge) = (size_of_reply(reply), self.charge.lock());
        let total = charge.bytes() + size;
        let keeps = size <= SMALL_BYTES || charge.try_resize(total) || !may_drop;
        self.answer_was_dropped.store(!keeps, Ordering::Release);
        keeps
    }

    pub(crate) fn answer_was_dropped(&self) -> bool {
        self.answer_was_dropped.load(Ordering::Acquire)
    }
}

fn size_of_reply(reply: &Reply) -> usize {
    let blocks = reply.content.iter().map(|block| match block {
        Content::Text(text) | Content::Image { data: text, .. } => text.len(),
        Content::Other(block) => block.to_string().len(),
        _ => 0,
    });
    blocks.chain(reply.structured.iter().map(|json| json.to_string().len())).sum()
}
