//! Band's errors, with what a model should do next.

use std::fmt;

use band_mcp_api::{Error, Refusal};

/// A request that failed. Its text is the cause, then advice.
#[derive(Debug, Clone)]
pub(crate) struct Failure {
    pub(crate) error: Error,
    pub(crate) sent: Sent,
    /// Set when a 404 turned out to mean that the plan lacks this.
    pub(crate) lacking: Option<Feature>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Sent {
    Read,
    /// With the way to find out whether it was stored.
    Write(&'static str),
}

/// A part of Band that a plan may lack, and whose routes then answer 404.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Feature {
    Tasks,
    Files,
}

impl Feature {
    pub(crate) fn flag(self) -> &'static str {
        match self {
            Self::Tasks => "ff_room_tasks",
            Self::Files => "ff_file_transfer",
        }
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self {
            Self::Tasks => "room tasks",
            Self::Files => "file transfer",
        };
        write!(
            f,
            "This agent's Band plan does not include {name} (the feature `{}` is off). \
             Its owner would have to enable it; go on without it.",
            self.flag()
        )
    }
}

impl Failure {
    pub(crate) fn of_read(error: Error) -> Self {
        Self { error, sent: Sent::Read, lacking: None }
    }

    pub(crate) fn is_unconfirmed(&self) -> bool {
        matches!(self.error, Error::Unconfirmed(_))
    }
}

impl std::error::Error for Failure {}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(feature) = self.lacking {
            let id = self.error.refusal().and_then(|refusal| refusal.request_id.as_ref());
            write!(f, "{feature}")?;
            return id.iter().try_for_each(|id| write!(f, " (request {id})"));
        }
        write!(f, "{}. ", self.error)?;
        match self.sent {
            Sent::Write(check) if self.is_unconfirmed() => {
                return write!(f, "It may have gone through, so do not simply repeat it: {check}.");
            }
            Sent::Write(_) => f.write_str("Nothing was changed. ")?,
            Sent::Read => {}
        }
        match (&self.error, self.error.retry_after()) {
            (_, Some(wait)) => write!(f, "Try again in {:.0} s.", wait.as_secs_f64().ceil()),
            (Error::Refused(refusal), None) => f.write_str(advice(refusal)),
            (Error::TooLarge, None) => f.write_str("Ask for less at a time."),
            (Error::NotJson(_), None) => f.write_str("Ask the operator to check Band's base URL."),
            (Error::Unprepared(_), None) => {
                f.write_str("Ask the operator to check the server's settings.")
            }
            (_, None) => f.write_str("Try again shortly."),
        }
    }
}

fn advice(refusal: &Refusal) -> &'static str {
    match refusal.status {
        300..=399 => "Redirects are not followed: ask the operator to check Band's base URL.",
        401 => "The key is wrong or revoked: ask the operator for a new one.",
        403 if refusal.names("plan_required") => {
            "The Band plan does not include this; go on without it."
        }
        403 if refusal.names("limit_reached") => {
            "A quota of the Band plan is used up; waiting will not help."
        }
        403 if refusal.names("execution is stopped") => {
            "A person has stopped this agent in this room; it can post again once they resume it."
        }
        403 => "This key or role is not allowed to do that; repeating it will not help.",
        404 => "Check the ids. Band also answers so for a room that you are not in.",
        409 => "It conflicts with what is there already; look at the current state first.",
        422 if refusal.names("org_scope_requires_organization") => {
            "The agent's owner has no organization: use the scope `agent` instead."
        }
        408 | 429 | 500.. => "Try again shortly.",
        _ => "Correct the arguments and try again.",
    }
}
