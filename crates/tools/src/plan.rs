//! The parts of Band that a plan may lack.

use band_mcp_api::Error as ApiError;
use serde_json::Value;

use crate::error::{Error, ErrorKind};

/// A part of Band whose routes answer 404 where the plan lacks it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Feature {
    pub(crate) flag: &'static str,
    name: &'static str,
}

impl Feature {
    pub(crate) const TASKS: Self = Self { flag: "ff_room_tasks", name: "room tasks" };
    pub(crate) const FILES: Self = Self { flag: "ff_file_transfer", name: "file transfer" };

    /// `None` if the profile has no flags at all.
    pub(crate) fn is_on(self, profile: &Value) -> Option<bool> {
        Some(profile.get("feature_flags")?[self.flag] == true)
    }

    /// The error for a plan without this feature, with the request that showed it, if any.
    pub(crate) fn missing(self, request: Option<ApiError>) -> Error {
        let Self { flag, name } = self;
        let id = request.as_ref().and_then(|error| error.refusal()?.request_id.as_ref());
        let id = id.map(|id| format!(" (request {id})")).unwrap_or_default();
        let text = format!(
            "This agent's Band plan does not include {name} (the feature `{flag}` is off). \
             Its owner would have to enable it; go on without it.{id}"
        );
        request.into_iter().fold(Error::new(ErrorKind::NotInPlan, text), Error::caused_by)
    }
}
