//! Notes that several tools add to their results.

use std::time::Instant;

use band_mcp_client::Caller;

use super::tool::Cx;

/// Tells a model that has just made a room, if a pin keeps it from using that room.
pub(crate) fn note_pin(cx: &Cx) {
    if let Some(pin) = cx.room().filter(|_| cx.is_pinned()) {
        cx.note(format!(
            "This server is pinned to the room {pin}, so it cannot post to the new room."
        ));
    }
}

/// Tells the model of a wait that may have heard late.
pub(crate) fn note_throttling<B>(cx: &Cx<B>, caller: &Caller, since: Instant) {
    if caller.timeline().was_throttled_since(since) {
        cx.note("Band throttled this wait, so messages may be heard late. None is lost.");
    }
}
