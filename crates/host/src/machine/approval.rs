//! A question for the owner, and what their next messages make of it.

use std::{
    collections::VecDeque,
    time::{Duration, Instant, SystemTime},
};

use band_mcp_local_server::tools::{Message, Participant};

use crate::text::mention_of;

const APPROVAL_TIME: Duration = Duration::from_mins(5);
/// A yes that comes sooner than this after a new question was meant for the old one.
const READING_TIME: Duration = Duration::from_secs(3);
const YES: [&str; 12] =
    ["yes", "y", "yeah", "yep", "yup", "ok", "okay", "sure", "approve", "approved", "allow", "👍"];
const NO: [&str; 6] = ["no", "n", "nope", "nah", "deny", "👎"];
/// These add nothing to a yes or a no.
const COURTESIES: [&str; 4] = ["please", "thanks", "thank", "you"];
const PHRASES_FOR_YES: [&str; 2] = ["go ahead", "do it"];

pub(super) struct Question {
    pub(super) action: String,
    pub(super) deadline: Instant,
    /// When Band stored it, once that is known. Only a later message can answer it.
    posted: Option<SystemTime>,
    /// Whether it has taken the place of one that the owner may just be answering.
    is_replacement: bool,
    /// The owner's messages that have not been read as an answer yet.
    unread: VecDeque<Message>,
    /// The ids of those that were nothing but an answer.
    pub(super) used: Vec<String>,
}

/// What one of the owner's messages says to a question.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Response {
    Yes,
    Always,
    No,
    /// A no that goes on, and so is also a message for the agent.
    NoAndMore,
    /// A yes that may have been meant for the question before.
    Hasty,
    Other,
}

impl Question {
    pub(super) fn new(action: String, is_replacement: bool, now: Instant) -> Self {
        let deadline = now + APPROVAL_TIME;
        Self {
            action,
            deadline,
            is_replacement,
            posted: None,
            unread: VecDeque::new(),
            used: Vec::new(),
        }
    }

    pub(super) fn note_posted(&mut self, at: Option<SystemTime>) {
        self.posted = at;
    }

    pub(super) fn hear(&mut self, from_owner: &Message) {
        self.unread.push_back(from_owner.clone());
    }

    /// The owner's next message since the question, and what it says.
    pub(super) fn next_response(&mut self, me: &Participant) -> Option<(Message, Response)> {
        let posted = self.posted?;
        self.unread.retain(|message| message.time().is_some_and(|sent| sent > posted));
        let message = self.unread.pop_front()?;
        let response = Response::of(&message, me);
        let is_hasty = self.is_replacement && message.time() < Some(posted + READING_TIME);
        match response {
            Response::Yes | Response::Always if is_hasty => Some((message, Response::Hasty)),
            response => Some((message, response)),
        }
    }
}

/// Whether an open question would take `message` as its answer, and as nothing else.
pub(crate) fn is_response(message: &Message, me: &Participant) -> bool {
    message.from_owner
        && matches!(Response::of(message, me), Response::Yes | Response::Always | Response::No)
}

impl Response {
    fn of(message: &Message, me: &Participant) -> Self {
        Self::read(&message.content.replace(&mention_of(me), " "))
    }

    /// Only plain agreement allows: "yes, but not the tests" and "yes?" do not.
    fn read(text: &str) -> Self {
        let lowered = text.to_lowercase();
        let is_punctuation = |c: char| c.is_whitespace() || ".,:;!*`\"_—–".contains(c);
        let words: Vec<_> = lowered.split(is_punctuation).filter(|word| !word.is_empty()).collect();
        let mut plain = format!(" {} ", words.join(" "));
        for phrase in PHRASES_FOR_YES {
            plain = plain.replace(&format!(" {phrase} "), " yes ");
        }
        let meant: Vec<_> =
            plain.split_whitespace().filter(|word| !COURTESIES.contains(word)).collect();
        let agrees = meant.iter().all(|word| YES.contains(word) || *word == "always");
        match meant[..] {
            [] => Self::Other,
            [only] if NO.contains(&only) => Self::No,
            [first, ..] if NO.contains(&first) => Self::NoAndMore,
            _ if agrees && meant.contains(&"always") => Self::Always,
            _ if agrees => Self::Yes,
            _ => Self::Other,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Response;

    #[test]
    fn only_plain_agreement_allows() {
        for (texts, response) in [
            (
                &["yes", "Y", "OK.", "Yes please", "**yes**, go ahead!", "do it", "👍"][..],
                Response::Yes,
            ),
            (&["always", "Yes, always", "always allow, thanks"], Response::Always),
            (&["no", "N", "No, thank you."], Response::No),
            (&["No, use the linter", "no no no", "No problem"], Response::NoAndMore),
            (
                &["yes?", "yes, but not the tests", "yesterday", "not ok", "thanks", ""],
                Response::Other,
            ),
            (&["don't do it", "ok no", "never", "always ask me"], Response::Other),
        ] {
            for text in texts {
                assert_eq!(Response::read(text), response, "{text}");
            }
        }
    }
}
