//! Rules for arguments, in the form that `validator` takes. They are checked before anything is sent.

use band_mcp_client::rules as band;
use band_mcp_engine::JsonObject;
use validator::ValidationError;

pub(crate) fn postable(content: &str) -> Result<(), ValidationError> {
    band::postable(content).map_err(broken)
}

pub(crate) fn fits_an_event(metadata: &JsonObject) -> Result<(), ValidationError> {
    band::fits_an_event(metadata).map_err(broken)
}

pub(crate) fn visible(text: &str) -> Result<(), ValidationError> {
    band::visible(text).map_err(broken)
}

pub(crate) fn require(holds: bool, rule: &'static str) -> Result<(), ValidationError> {
    if holds { Ok(()) } else { Err(broken(rule)) }
}

fn broken(rule: &'static str) -> ValidationError {
    ValidationError::new("rule").with_message(rule.into())
}
