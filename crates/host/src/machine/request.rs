//! A message that is due a turn, and what has become of it so far.

use std::time::{Duration, Instant, SystemTime};

use band_mcp_local_server::tools::{Mention, Message};

use super::io::{Deeds, Earlier};
use crate::{state::MessageRef, text::clip};

/// For this long after a mention was heard, nothing else is likely to have dealt with it.
const FRESH_FOR: Duration = Duration::from_secs(1);
/// These take five minutes.
const UNSUSPICIOUS_PAUSES: usize = 6;
/// How many steps and posts of earlier runs a prompt gives.
const REMEMBERED_DEEDS: usize = 20;
const POST_CHARACTERS: usize = 2_000;

pub(super) struct Request {
    pub(super) mention: Mention,
    /// Until when it is known to be untouched, without asking Band again.
    pub(super) fresh_until: Option<Instant>,
    /// Whether an attempt that Band has open is this host's own, with no run yet.
    pub(super) is_opened: bool,
    pub(super) counts: Counts,
    /// How many of its runs have found the agent unavailable, for no known length of time.
    pub(super) pauses: usize,
    /// How often the agent had recovered by the last of them.
    pub(super) recoveries_at_pause: usize,
    pub(super) earlier: Option<Earlier>,
    /// The follow-ups that were stopped with it. Their marks are closed, but a retry must still heed them.
    pub(super) stopped_followers: Vec<Message>,
}

/// They are kept here too, so that the limits hold even if Band lists no attempts.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Counts {
    /// The runs that have ended, but for those that ended in a pause before they had posted.
    pub(super) runs: usize,
    pub(super) failures: usize,
    pub(super) cut_offs: usize,
}

impl Request {
    pub(super) fn new(mention: Mention, now: Instant) -> Self {
        Self {
            fresh_until: mention.message.status.is_none().then_some(now + FRESH_FOR),
            is_opened: false,
            counts: Counts::default(),
            pauses: 0,
            recoveries_at_pause: 0,
            earlier: None,
            stopped_followers: Vec::new(),
            mention,
        }
    }

    pub(super) fn message(&self) -> &Message {
        &self.mention.message
    }

    pub(super) fn id(&self) -> &str {
        &self.message().id
    }

    pub(super) fn sent(&self) -> Option<SystemTime> {
        self.message().time()
    }

    pub(super) fn reference(&self) -> MessageRef {
        MessageRef {
            id: self.id().into(),
            sent: self.sent(),
            is_unlisted: self.mention.is_unlisted,
        }
    }

    pub(super) fn sender_id(&self) -> &str {
        self.message().sender_id.as_deref().unwrap_or_default()
    }

    pub(super) fn is_from_person(&self) -> bool {
        is_from_person(self.message())
    }

    /// Whether its sender may see what the program has written to its own streams.
    pub(super) fn is_from_insider(&self) -> bool {
        self.message().from_owner || self.message().from_owners_agent
    }

    /// From 1 on, the request itself may be what the provider fails on.
    pub(super) fn suspicion(&self) -> usize {
        self.pauses.saturating_sub(UNSUSPICIOUS_PAUSES)
    }

    /// Whether some run has begun on it, here or under an earlier host.
    pub(super) fn has_begun(&self) -> bool {
        self.earlier.is_some() || self.message().status.is_some()
    }

    /// Notes a run that is to be followed by another.
    pub(super) fn remember(&mut self, cause: &str, deeds: &Deeds) {
        let earlier = self.earlier.get_or_insert_default();
        earlier.cause = cause.into();
        earlier.steps.extend_from_slice(&deeds.steps);
        earlier.posts.extend(deeds.posts.iter().map(|post| short_post(&post.text)));
        keep_last(&mut earlier.steps);
        keep_last(&mut earlier.posts);
    }

    /// Takes Band's record of what was posted, which also holds what an earlier host's runs did.
    pub(super) fn remember_posts(&mut self, posts: &[&Message]) {
        let earlier = self.earlier.get_or_insert_default();
        earlier.posts = posts.iter().map(|post| short_post(&post.content)).collect();
        keep_last(&mut earlier.posts);
    }
}

pub(super) fn is_from_person(message: &Message) -> bool {
    message.sender_type.as_deref() == Some("User")
}

fn short_post(text: &str) -> String {
    clip(text, POST_CHARACTERS)
}

fn keep_last(deeds: &mut Vec<String>) {
    deeds.drain(..deeds.len().saturating_sub(REMEMBERED_DEEDS));
}
