//! What an agent's error, or the end of its process, means for the turn.

use serde_json::Value;

use super::session::{Failure, Health, Session};
use crate::{
    process::{describe, is_temporary_failure},
    setback::Setback,
    text::one_line,
    vendors::{self, Outage},
};

const MAX_ERROR_CHARACTERS: usize = 1_000;

impl Session {
    pub(super) async fn explain(&mut self, failure: Failure) -> Setback {
        let Failure::Error(error) = failure else { return self.explain_end().await };
        let words = words_of(&error);
        tracing::warn!("The agent says: {words}");
        let resets_at = vendors::reset_in(&error["data"]).or(self.provider.resets_at);
        let setback = match (vendors::outage_in_error(&error), resets_at) {
            (Some(Outage::Login), _) => {
                // Only a new process is sure to read the login that its owner is about to renew.
                self.health = Health::Broken;
                Setback::unavailable(Outage::Login.cause())
            }
            (Some(outage), Some(time)) => Setback::unavailable_until(time, outage.cause()),
            (Some(outage), None) => Setback::unavailable(outage.cause()),
            (None, _) => Setback::cut_off("the agent reported an error"),
        };
        setback.output(&words)
    }

    /// The agent has given its provider's error as `text`, in place of an answer.
    pub(super) fn explain_providers_failure(text: &str) -> Setback {
        tracing::warn!("The agent says: {}", one_line(text, MAX_ERROR_CHARACTERS));
        if vendors::is_about_the_request(text) {
            return Setback::cut_off("the model's provider refused the request").output(text);
        }
        Setback::unavailable(Outage::Overload.cause()).output(text)
    }

    async fn explain_end(&mut self) -> Setback {
        let (status, stderr) = self.end().await;
        let setback = match &status {
            Some(status) if is_temporary_failure(status) => {
                Setback::unavailable("the program says that it is unavailable")
            }
            Some(status) => Setback::cut_off(&describe(status)),
            None => Setback::cut_off("the connection to the agent broke"),
        };
        setback.output(&stderr)
    }
}

/// The message of a JSON-RPC error. Agents often put what really happened into its data.
pub(super) fn words_of(error: &Value) -> String {
    let message = error["message"].as_str().unwrap_or("An error without a message");
    let data = &error["data"];
    let details = [data, &data["message"], &data["details"]].into_iter().find_map(Value::as_str);
    let words = match details.filter(|details| !message.contains(details)) {
        Some(details) => format!("{message}: {details}"),
        None => message.into(),
    };
    one_line(&words, MAX_ERROR_CHARACTERS)
}
