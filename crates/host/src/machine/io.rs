//! What goes into the machine, and what comes out.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use band_mcp_local_server::{
    engine::RoomId,
    tools::{Command, Draft, EventKind, Mention, Message, Notice, SocketState},
};
use jiff::Timestamp;

use crate::{
    files::Outgoing,
    offer::Offer,
    setback::Cause,
    state::{MessageRef, OpenQuestion, Post, ProcessRef, SavedRoom, SavedSession},
    text::cleaned,
    usage::{Fullness, Usage},
};

/// The time, by both of a computer's clocks.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Now {
    pub(crate) instant: Instant,
    /// Only this one tells the day.
    pub(crate) wall: Timestamp,
}

#[derive(Debug)]
pub(crate) enum Input {
    Heard(Box<Mention>),
    Socket(SocketState),
    /// With its room, unless it is for the whole agent.
    Command(Command, Option<RoomId>),
    Room(RoomId, RoomInput),
    /// Time has passed.
    Tick,
    Shutdown,
}

#[derive(Debug)]
#[cfg_attr(
    not(feature = "acp"),
    allow(dead_code, reason = "only an ACP agent has a session to report on")
)]
pub(crate) enum RoomInput {
    /// What came of the call with this number.
    Replied(u64, Result<Reply, Fault>),
    /// The run works in this process.
    RunsIn(ProcessRef),
    /// The room's session is now this one, or none.
    Session(Option<SavedSession>),
    WaitBegan,
    WaitEnded,
    /// All that the run has written to the agent that asked, and that is not posted yet.
    Held(Option<String>),
    /// The run has asked another agent something.
    Asked(OpenQuestion),
    /// The run has taken this message as the answer to a question of its own.
    Used(String),
    /// The run has had an answer from the one with this id.
    AnsweredBy(String),
    /// A wait for nobody in particular has shown the run this message.
    Seen(String),
    /// From now on, the run can be [given corrections](RoomAction::Correct).
    TakesCorrections,
    /// The agent has begun this tool call.
    Step(String),
    Offer(Arc<Offer>),
    Fullness(Fullness),
    Spent(Usage),
    /// The agent does not take the value that the owner has set for this option.
    ChoiceRefused {
        name: String,
        why: String,
    },
    /// Tell the one with this id, in a notice.
    Tell {
        to: String,
        text: String,
    },
    /// The agent wants the owner's permission for this action. It asks one thing at a time.
    Ask(String),
    /// It no longer needs that permission.
    Withdraw,
    /// What the agent has written between two turns, for the sender of the last one.
    LateAnswer {
        to: String,
        answer: Answer,
    },
    Ended(Ending, Deeds),
}

#[derive(Debug)]
pub(crate) enum Action {
    /// Start to follow the mentions afresh, from the oldest that is not processed, or stop following them.
    Listen(bool),
    Room(RoomId, RoomAction),
    /// The shutdown is complete.
    Exit,
}

#[derive(Debug)]
pub(crate) enum RoomAction {
    /// Make this call to Band, and [reply](RoomInput::Replied) under its number.
    Call(u64, Call),
    /// Run the agent, and say how that [ended](RoomInput::Ended).
    Run(Box<Brief>),
    Cancel,
    /// The run has waited long enough for others.
    RefuseWaits,
    /// Pass a further message of its sender's into the run.
    Correct(Box<Message>),
    /// Answer what the agent has [asked](RoomInput::Ask).
    Decide(Decision),
    Save(Box<SavedRoom>),
    /// Delete a file that Band now has.
    Discard(PathBuf),
}

#[derive(Debug, Default)]
pub(crate) struct Decision {
    pub(crate) is_allowed: bool,
    /// The ids of the owner's messages that were nothing but answers to the question.
    pub(crate) used: Vec<String>,
}

#[derive(Debug, Clone)]
pub(crate) enum Call {
    /// Read Band's record of a message. The reply is [`Reply::Record`].
    Review {
        message: MessageRef,
        with_posts: bool,
    },
    /// Open an attempt. The reply is [`Reply::Opened`].
    Open {
        message: Box<Message>,
        is_unlisted: bool,
        history: Need,
        /// The ids of the waiting messages that may join the turn.
        followers: Vec<String>,
    },
    /// Put a message that is over back into the inbox, with this text as its mark. The reply is [`Reply::Record`].
    Reopen {
        message: MessageRef,
        mark: String,
    },
    /// The reply is [`Reply::Uploaded`].
    Upload(PathBuf),
    /// A text that is too long for a message goes as a file if `may_upload`, and is else cut.
    Send {
        post: Post,
        may_upload: bool,
    },
    /// Look for a post in the room: within the last attempt at the message that it answers, if it has one.
    /// The reply is [`Reply::Found`], [`Reply::Missing`] or [`Reply::Gone`].
    Look {
        post: Post,
        answers: Option<MessageRef>,
    },
    /// Close the open attempt: as failed with this text, or else as processed. If `is_final`, the message
    /// must get this mark even though no attempt is open.
    Close {
        message: String,
        failure: Option<String>,
        is_final: bool,
        /// These are marked as processed first.
        followers: Vec<String>,
    },
    /// Mark a message that needs no turn as processed.
    Use(String),
    Event(EventKind, String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Need {
    Required,
    /// The call succeeds without it, if Band fails to give it.
    Optional,
    Unwanted,
}

#[derive(Debug)]
pub(crate) enum Reply {
    Done,
    /// `None` if the message has left the inbox.
    Record(Option<Box<Record>>),
    Opened {
        /// Empty unless it was asked for.
        history: Past,
        /// Those of the followers that have been dealt with since they were heard.
        processed: Vec<String>,
    },
    /// With the file's id.
    Uploaded(String),
    /// With the time at which Band stored it.
    Found(Option<SystemTime>),
    Missing,
    /// The message that the post answers has left the inbox, so another runtime has dealt with it.
    Gone,
}

/// What led up to a message, without the notices of hosts.
#[derive(Debug, Default)]
pub(crate) struct Past {
    pub(crate) messages: Vec<Message>,
    pub(crate) has_gaps: bool,
}

/// Band's record of a message.
#[derive(Debug)]
pub(crate) struct Record {
    pub(crate) message: Message,
    /// What the agent has posted in the room since the first attempt began.
    pub(crate) posts: Vec<Message>,
}

/// Why a call to Band failed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Fault {
    /// Nothing was stored, and a later try may succeed.
    Passing { reason: String, retry_after: Option<Duration> },
    /// A write may have been stored, or may yet be.
    Unconfirmed(String),
    /// A person has stopped the agent in this room.
    Stopped,
    /// Something in front of Band has refused it: a proxy's page for maintenance, or a firewall's for good.
    Blocked(String),
    /// Band would refuse it again.
    Refused(String),
}

/// All that a run is given.
#[derive(Debug)]
pub(crate) struct Brief {
    pub(crate) mention: Mention,
    /// The same sender's later messages, which share the answer.
    pub(crate) followers: Vec<Message>,
    /// The message without its mentions, if it is one of the agent's own commands.
    #[cfg_attr(not(feature = "acp"), allow(dead_code, reason = "only an ACP agent has commands"))]
    pub(crate) command: Option<String>,
    pub(crate) history: Past,
    /// 1 for the first run. One that ended in a pause does not count.
    pub(crate) attempt: usize,
    pub(crate) earlier: Option<Earlier>,
    #[cfg_attr(not(feature = "acp"), allow(dead_code, reason = "only an ACP agent has a session"))]
    pub(crate) session: SessionBrief,
    /// What an earlier run in this session has written to the agent that asked, and is not posted yet.
    pub(crate) held: Option<String>,
}

/// What a room keeps about its session.
#[derive(Debug, Default)]
#[cfg_attr(not(feature = "acp"), allow(dead_code, reason = "only an ACP agent has a session"))]
pub(crate) struct SessionBrief {
    /// `None` if a new one is to be opened.
    pub(crate) saved: Option<SavedSession>,
    pub(crate) offer: Option<Arc<Offer>>,
    pub(crate) choices: BTreeMap<String, String>,
}

/// What earlier runs have done about the same message.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Earlier {
    /// Why the last one ended.
    pub(crate) cause: String,
    pub(crate) steps: Vec<String>,
    pub(crate) posts: Vec<String>,
}

#[derive(Debug)]
pub(crate) enum Ending {
    Answered(Answer),
    Failed(Cause),
    CutOff(Cause),
    Unavailable(Cause, Option<Reset>),
    /// The machine has [cancelled](RoomAction::Cancel) it. With the last that the program wrote, if anything.
    Cancelled(Option<String>),
}

/// When a usage limit ends.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Reset {
    pub(crate) at: Timestamp,
    pub(crate) from_now: Duration,
}

#[derive(Debug, Default)]
pub(crate) struct Answer {
    /// Empty if there is nothing to say. It holds no secret, and cannot pass for a notice.
    pub(crate) text: String,
    pub(crate) outgoing: Outgoing,
}

impl Answer {
    pub(crate) fn new(written: &str, sender: Option<&str>, outgoing: Outgoing) -> Self {
        Self { text: Self::text_of(written, sender), outgoing }
    }

    /// Makes what an agent has written fit to be posted. `sender` gets a mention in front in any case.
    pub(super) fn text_of(written: &str, sender: Option<&str>) -> String {
        let text = cleaned(written);
        let after_mention = sender.and_then(|sender| text.strip_prefix(sender)?.strip_prefix(' '));
        let text = after_mention.unwrap_or(&text);
        if Draft::is_visible(text) { Notice::defuse(text).into() } else { String::new() }
    }
}

/// What a run has done through its endpoint.
#[derive(Debug, Default)]
pub(crate) struct Deeds {
    pub(crate) posts: Vec<OwnPost>,
    /// The names of its last tool calls.
    pub(crate) steps: Vec<String>,
    /// Whether it has answered its own message with `band_reply`.
    pub(crate) has_replied: bool,
    /// Whether it has called `band_no_reply`.
    pub(crate) has_declined: bool,
    /// The ids of the corrections that the agent has surely read.
    pub(crate) corrections: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct OwnPost {
    pub(crate) text: String,
    /// The ids of those whom it mentions.
    pub(crate) to: Vec<String>,
    pub(crate) is_confirmed: bool,
}
