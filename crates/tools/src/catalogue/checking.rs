//! Checking the inbox over all rooms, at once or with a wait, in either scope.

use std::time::Duration;

use band_mcp_client::{Caller, RoomCursor};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::Instant;
use validator::Validate;

use super::{
    arguments::number,
    findings::Findings,
    notes::note_throttling,
    tool::{Cx, Failure, Outcome},
};

#[derive(Debug, Deserialize, JsonSchema, Validate)]
pub(crate) struct Check {
    /// How long to wait until a new message is there; the server's deadline for a call may cut it shorter
    #[serde(default)]
    #[validate(range(min = 0.0))]
    timeout_seconds: f64,
    /// The most messages to return
    #[serde(default = "number::<20>")]
    #[validate(range(min = 1, max = 100))]
    limit: u32,
    /// A `next_cursor`, to go on with the rooms that a check did not reach
    cursor: Option<String>,
}

impl Check {
    pub(crate) async fn run(&self, cx: &Cx, caller: &Caller) -> Outcome {
        let parse = |text| RoomCursor::parse(text).ok_or_else(Failure::invalid_cursor);
        let cursor = self.cursor.as_deref().map(parse).transpose()?;
        let limit = self.limit as usize;
        let timeout = Duration::try_from_secs_f64(self.timeout_seconds).unwrap_or(Duration::MAX);
        let survey = if timeout.is_zero() {
            caller.inbox().look(cursor.as_ref(), limit).await?
        } else {
            // A wait hears every room. The cursor only says that an earlier check has covered some.
            let began = Instant::now().into_std();
            let survey = caller.inbox().wait(timeout, limit).await?;
            note_throttling(cx, caller, began);
            survey
        };
        Findings::new(survey, cursor.as_ref()).reply(cx, caller, limit).await
    }
}
