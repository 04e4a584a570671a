//! What a program that runs an agent's turns needs, beside its mentions and marks.

use std::time::Duration;

use serde_json::json;

use crate::{
    caller::Caller,
    error::{Error, ErrorKind, Result},
    push::Control,
};

/// A report that takes longer is overtaken by the next.
const INDICATOR_TIME: Duration = Duration::from_secs(2);

/// What a program that runs an agent's turns needs, beside its mentions and marks.
#[derive(Debug, Clone, Copy)]
pub struct Runtime<'a>(&'a Caller);

impl Caller {
    /// Band's commands for the agent, and its working indicator.
    pub fn runtime(&self) -> Runtime<'_> {
        Runtime(self)
    }
}

impl Runtime<'_> {
    /// Opens the socket, if it is not open yet, and follows it from now on. Every wait of this account then
    /// hears by [push](crate::Options::push).
    ///
    /// # Panics
    /// Outside a Tokio runtime.
    pub fn control(self) -> Control {
        self.0.account.control()
    }

    /// Turns the agent's working indicator on or off. It lapses after about ten seconds, so repeat it.
    ///
    /// # Errors
    /// [`ErrorKind::Stopped`] if a person has stopped the agent here, or if Band does not take it at once.
    pub async fn show_working(self, working: bool) -> Result<()> {
        let caller = self.0;
        caller.require_agent("show that it is working")?;
        let request = caller.post(caller.chat()? / "activity").json(&json!({"working": working}));
        let reply = request.repeatable().once().send(INDICATOR_TIME).await;
        let reply = reply.and_then(|reply| reply.json()).map_err(Error::of_read)?;
        if working && reply["data"]["working"] == false {
            let stopped = "A person has stopped this agent in this room.";
            return Err(Error::new(ErrorKind::Stopped, stopped));
        }
        Ok(())
    }
}
