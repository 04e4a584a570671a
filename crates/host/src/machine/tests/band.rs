//! As much of Band as the machine's calls need: messages, and one agent's attempts at them.

use std::time::SystemTime;

use band_mcp_local_server::{
    engine::RoomId,
    tools::{Attempt, Delivery, Mention, Message, Notice},
};
use jiff::Timestamp;

use crate::{
    machine::{Call, Fault, Past, Record, Reply},
    state::Post,
};

pub(super) const ME: &str = "scout";
pub(super) const OWNER: &str = "dana";
/// Another agent of the owner's.
pub(super) const PEER: &str = "ivy";
/// A person whom `--from owner` excludes.
pub(super) const STRANGER: &str = "bo";

pub(super) struct Room {
    pub(super) id: RoomId,
    /// What others have said.
    pub(super) inbox: Vec<Message>,
    pub(super) posts: Vec<Posted>,
    pub(super) events: Vec<String>,
    /// The id of each follower that was marked, with that of the message whose answer it shares.
    pub(super) shared: Vec<(String, String)>,
    pub(super) reopened: Vec<String>,
    pub(super) is_stopped: bool,
    /// Band refuses a message that mentions one of them.
    pub(super) absent: Vec<&'static str>,
}

pub(super) struct Posted {
    pub(super) message: Message,
    /// If the host posted it, the time of the message that it is about.
    pub(super) about: Option<SystemTime>,
}

impl Room {
    pub(super) fn new(number: usize) -> Self {
        Self {
            id: format!("room-{number}").parse().unwrap(),
            inbox: Vec::new(),
            posts: Vec::new(),
            events: Vec::new(),
            shared: Vec::new(),
            reopened: Vec::new(),
            is_stopped: false,
            absent: Vec::new(),
        }
    }

    pub(super) fn receive(&mut self, sender: &str, text: &str, now: SystemTime) -> &mut Message {
        let mut message = message(sender, text, now);
        message.id = format!("{}/{}", self.id, self.inbox.len());
        self.inbox.push_mut(message)
    }

    pub(super) fn unprocessed(&self) -> impl Iterator<Item = Mention> {
        let open = self.inbox.iter().filter(|it| it.status != Some(Delivery::Processed));
        open.map(|message| Mention::new(self.id.clone(), None, message.clone()))
    }

    /// The agent posts through a tool.
    pub(super) fn post_own(&mut self, text: &str, now: SystemTime) {
        self.posts.push(Posted { message: message(ME, text, now), about: None });
    }

    pub(super) fn perform(&mut self, call: &Call, now: SystemTime) -> Result<Reply, Fault> {
        match call {
            Call::Review { message, with_posts } => {
                Ok(Reply::Record(self.record(&message.id, *with_posts)))
            }
            Call::Look { post, answers } => Ok(self.look(post, answers.as_ref().map(|it| &*it.id))),
            _ if self.is_stopped => Err(Fault::Stopped),
            Call::Open { message, followers, .. } => {
                open(self.find(&message.id), now);
                let mut processed = followers.clone();
                processed.retain(|id| self.find(id).status == Some(Delivery::Processed));
                let earlier = self.inbox.iter().filter(|it| it.time() < message.time());
                let history = Past { messages: earlier.cloned().collect(), has_gaps: false };
                Ok(Reply::Opened { history, processed })
            }
            Call::Reopen { message, mark } => {
                open(self.find(&message.id), now);
                close(self.find(&message.id), Some(mark), now);
                self.reopened.push(message.id.clone());
                Ok(Reply::Record(self.record(&message.id, false)))
            }
            Call::Upload(_) => Ok(Reply::Uploaded("file".into())),
            Call::Send { post, .. } => self.send(post, now),
            Call::Close { message, failure, is_final, followers } => {
                for follower in followers {
                    self.perform(&Call::Use(follower.clone()), now)?;
                    self.shared.push((follower.clone(), message.clone()));
                }
                let message = self.find(message);
                if *is_final && message.status != Some(Delivery::Processed) {
                    open(message, now);
                }
                close(message, failure.as_deref(), now);
                Ok(Reply::Done)
            }
            Call::Use(message) => {
                let close = Call::Close {
                    message: message.clone(),
                    failure: None,
                    is_final: true,
                    followers: Vec::new(),
                };
                self.perform(&close, now)
            }
            Call::Event(_, text) => {
                self.events.push(text.clone());
                Ok(Reply::Done)
            }
        }
    }

    fn find(&mut self, id: &str) -> &mut Message {
        self.inbox.iter_mut().find(|message| message.id == id).unwrap()
    }

    fn record(&mut self, id: &str, with_posts: bool) -> Option<Box<Record>> {
        let message = self.find(id).clone();
        let first_start = message.attempt_details.first().and_then(|attempt| attempt.started);
        let all = self.posts.iter().filter(|_| with_posts).map(|post| &post.message);
        let since = all.filter(|post| first_start.is_some() && post.time() >= first_start);
        let record = Record { posts: since.cloned().collect(), message };
        (record.message.status != Some(Delivery::Processed)).then(|| record.into())
    }

    fn look(&mut self, post: &Post, answers: Option<&str>) -> Reply {
        let mut since = post.since;
        if let Some(asked) = answers.map(|id| self.find(id)) {
            if asked.status == Some(Delivery::Processed) {
                return Reply::Gone;
            }
            since = since.max(asked.attempt_details.last().and_then(|attempt| attempt.started));
        }
        let mut newest_first = self.posts.iter().rev().map(|posted| &posted.message);
        let found = newest_first.find(|it| it.content == *post.text && it.time() > since);
        found.map_or(Reply::Missing, |message| Reply::Found(message.time()))
    }

    fn send(&mut self, post: &Post, now: SystemTime) -> Result<Reply, Fault> {
        if post.to.iter().any(|id| self.absent.contains(&id.as_str())) {
            return Err(Fault::Refused("They are not in the room".into()));
        }
        let mut message = message(ME, &post.text, now);
        message.recipient_ids.clone_from(&post.to);
        self.posts.push(Posted { message, about: post.since });
        Ok(Reply::Done)
    }
}

fn message(sender: &str, text: &str, now: SystemTime) -> Message {
    let kinds =
        [Notice::Paused, Notice::OnHold, Notice::NoAnswer, Notice::Withdrawn, Notice::Other];
    let mut message = Message::default();
    message.from = Some(format!("@{sender}"));
    message.sender_id = Some(sender.into());
    message.sender_type = Some(if [ME, PEER].contains(&sender) { "Agent" } else { "User" }.into());
    message.from_owner = sender == OWNER;
    message.from_owners_agent = sender == PEER;
    message.inserted_at = Some(Timestamp::try_from(now).unwrap().to_string());
    message.content = text.into();
    message.notice = kinds.into_iter().find(|kind| text.starts_with(&kind.text("")));
    message
}

pub(super) fn open(message: &mut Message, now: SystemTime) {
    if message.status.replace(Delivery::Processing) != Some(Delivery::Processing) {
        message.attempt_details.push_mut(Attempt::default()).started = Some(now);
    }
}

pub(super) fn close(message: &mut Message, failure: Option<&str>, now: SystemTime) {
    if message.status == Some(Delivery::Processing) {
        let attempt = message.attempt_details.last_mut().unwrap();
        attempt.ended = Some(now);
        attempt.has_failed = failure.is_some();
        attempt.error = failure.map(Into::into);
        message.status = Some(failure.map_or(Delivery::Processed, |_| Delivery::Failed));
    }
}
