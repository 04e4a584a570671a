//! One thing that a room has to tell Band.

use std::time::Instant;

use band_mcp_local_server::tools::EventKind;

use super::{
    pace::Pace,
    sending::{Progress, Sending},
};
use crate::{
    machine::{
        io::{Call, Fault, Reply},
        marks::{Failure, is_final},
    },
    state::MessageRef,
};

const WHY_REOPENED: &str = "it had failed or was stopped, and a person has asked for another run";

pub(super) enum Task {
    /// The post of a verdict. Its marks follow.
    Verdict(Sending, Closing),
    /// The marks of a verdict.
    Close(Closing),
    LateAnswer(Sending),
    Notice(Sending),
    /// The notice that answers a command.
    Reply(Sending),
    /// It is looked for even if Band confirms it, since only the room's record has its time.
    Question(Sending),
    Use(String),
    /// Gives up a message that was stopped, for this reason. It may have earlier marks on their way.
    Drop(String, &'static str),
    /// Like `Use`, for the command that has stopped messages. It follows their marks.
    UseStop(String),
    Reopen(MessageRef),
    Event(EventKind, String),
}

/// A [`Verdict`](crate::state::Verdict) without its post.
#[derive(Clone)]
pub(super) struct Closing {
    pub(super) message: MessageRef,
    pub(super) failure: Option<String>,
    pub(super) followers: Vec<String>,
}

/// The tasks of one lane go in order, and one that is stuck holds up no other lane.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lane {
    Answers,
    Notices,
    Marks,
    Events,
}

impl Task {
    pub(super) fn lane(&self) -> Lane {
        match self {
            Self::Verdict(..)
            | Self::Close(_)
            | Self::LateAnswer(_)
            | Self::Drop(..)
            | Self::UseStop(_)
            | Self::Reopen(_) => Lane::Answers,
            Self::Notice(_) | Self::Reply(_) | Self::Question(_) => Lane::Notices,
            Self::Use(_) => Lane::Marks,
            Self::Event(..) => Lane::Events,
        }
    }

    pub(super) fn is_question(&self) -> bool {
        matches!(self, Self::Question(_))
    }

    pub(super) fn is_agents_text(&self) -> bool {
        matches!(self, Self::Verdict(..) | Self::LateAnswer(_))
    }

    pub(super) fn sending(&mut self) -> Option<&mut Sending> {
        match self {
            Self::Verdict(sending, _)
            | Self::LateAnswer(sending)
            | Self::Notice(sending)
            | Self::Reply(sending)
            | Self::Question(sending) => Some(sending),
            Self::Close(_)
            | Self::Use(_)
            | Self::Drop(..)
            | Self::UseStop(_)
            | Self::Reopen(_)
            | Self::Event(..) => None,
        }
    }

    pub(super) fn call(&mut self, faults: u32) -> Call {
        match self {
            Self::Verdict(sending, Closing { message, .. }) => {
                sending.call(Some(&*message).filter(|message| !message.is_unlisted), faults)
            }
            Self::LateAnswer(sending)
            | Self::Notice(sending)
            | Self::Reply(sending)
            | Self::Question(sending) => sending.call(None, faults),
            Self::Close(Closing { message, failure, followers }) => Call::Close {
                message: message.id.clone(),
                failure: failure.clone(),
                is_final: is_final(failure.as_deref()),
                followers: followers.clone(),
            },
            Self::Use(id) | Self::UseStop(id) => Call::Use(id.clone()),
            Self::Drop(id, why) => Call::Close {
                message: id.clone(),
                failure: Some(Failure::GivenUp.text(why)),
                is_final: true,
                followers: Vec::new(),
            },
            Self::Reopen(message) => Call::Reopen {
                message: message.clone(),
                mark: Failure::NotCounted.text(WHY_REOPENED),
            },
            Self::Event(kind, text) => Call::Event(*kind, text.clone()),
        }
    }

    /// For a mark, which can be repeated, and an event, which only informs.
    pub(super) fn receive_plain(
        &self,
        reply: Result<Reply, Fault>,
        pace: &mut Pace,
        now: Instant,
    ) -> Progress {
        match reply {
            Ok(Reply::Record(record)) => Progress::Reopened(record.map(|it| it.message.into())),
            Ok(_) => Progress::Done(None),
            Err(Fault::Unconfirmed(_)) if matches!(self, Self::Event(..)) => Progress::Done(None),
            Err(Fault::Refused(_)) if matches!(self, Self::Reopen(_)) => Progress::Reopened(None),
            Err(Fault::Refused(reason)) => Progress::Refused(reason),
            Err(fault) => {
                pace.back_off(&fault, now);
                Progress::GoesOn
            }
        }
    }
}
