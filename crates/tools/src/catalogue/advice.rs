//! What a model should do about a failure. The client says only what has happened.

use band_mcp_api::{Error as ApiError, Refusal};
use band_mcp_client::{Cause, Error, ErrorKind, Scope};

/// How an agent finds out whether a message of its own was stored.
pub(crate) const CHECK_SENT_MESSAGE: &str =
    "see whether an answer comes, or ask someone in the room whether it arrived";
/// The same for a user.
pub(crate) const CHECK_MY_MESSAGE: &str = "look for it with band_list_my_chat_messages";

/// The tools that advice names, for one scope.
pub(crate) struct ToolNames {
    pub(crate) wait: &'static str,
    pub(crate) read: &'static str,
    peers: &'static str,
}

impl ToolNames {
    pub(crate) fn of(scope: Scope) -> Self {
        if scope == Scope::Agent {
            Self {
                wait: "band_wait_for_messages",
                read: "band_read_messages",
                peers: "band_lookup_peers",
            }
        } else {
            Self {
                wait: "band_wait_in_my_chat",
                read: "band_list_my_chat_messages",
                peers: "band_list_my_peers",
            }
        }
    }
}

/// What has happened, and then what to do next.
pub(crate) fn explain(error: &Error) -> String {
    if error.kind() == ErrorKind::MayBeStored {
        return format!("{error} Do not simply repeat it.");
    }
    advice(error).map_or_else(|| error.to_string(), |advice| format!("{error} {advice}"))
}

/// Like [`explain`]. `check` says how to find out whether a write was stored, if Band did not confirm it.
pub(crate) fn explain_write(error: &Error, check: &str) -> String {
    if error.kind() != ErrorKind::MayBeStored {
        return explain(error);
    }
    format!("{}, so do not simply repeat it: {check}.", error.to_string().trim_end_matches('.'))
}

fn advice(error: &Error) -> Option<String> {
    let advice = match error.precise_cause() {
        Cause::Request => return error.request_error().map(for_request),
        Cause::NotFoundInRoom(scope) => {
            return Some(format!("{} {}", for_request(error.request_error()?), find_rooms(scope)));
        }
        Cause::NotAPeer(scope) => {
            let tool = ToolNames::of(scope).peers;
            return Some(format!("See {tool}; anyone else must first become a contact."));
        }
        Cause::InvalidRoomId(scope) => find_rooms(scope),
        Cause::AmbiguousName => "Give the handle of the one you mean.",
        Cause::FeatureOff => "Its owner would have to enable it; go on without it.",
        Cause::MarkWhileStopped => "Try again once they resume it.",
        Cause::UnknownMessage => {
            "Take `id` and `chat_id` from band_check_inbox, or use band_send_message."
        }
        Cause::TooManyToSearch => "Use band_send_message.",
        Cause::InvalidToken => {
            "Copy it exactly from your last result here, or leave it out to hear only what comes from now on."
        }
        Cause::TooFarBehind => {
            "Read the room's latest messages instead, then wait without `after`."
        }
        Cause::QuestionOpen => "Ask again once that has ended.",
        Cause::Busy => "Try again shortly.",
        _ => return None,
    };
    Some(advice.into())
}

fn find_rooms(scope: Scope) -> &'static str {
    if scope == Scope::Agent {
        "band_list_chats gives the ids of your rooms."
    } else {
        "band_list_my_chats gives the ids of the user's rooms."
    }
}

fn for_request(error: &ApiError) -> String {
    if let Some(wait) = error.retry_after() {
        return format!("Try again in {:.0} s.", wait.as_secs_f64().ceil());
    }
    let advice = match error {
        ApiError::Refused(refusal) => for_refusal(refusal),
        ApiError::TooLarge => "Ask for less at a time.",
        ApiError::HoldsSecret => "Take the secret out first.",
        ApiError::NotJson(_) => "Ask the operator to check Band's base URL.",
        ApiError::Unprepared(_) => "Ask the operator to check the server's settings.",
        _ => "Try again shortly.",
    };
    advice.into()
}

fn for_refusal(refusal: &Refusal) -> &'static str {
    match refusal.status {
        300..=399 => "Redirects are not followed: ask the operator to check Band's base URL.",
        401 => "The key is wrong or revoked: ask whoever set it for a new one.",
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
