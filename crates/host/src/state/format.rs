//! What a room's file holds. Every later release must read what an earlier one wrote: give a new field a
//! default, and raise the version for any other change.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    sync::Arc,
    time::SystemTime,
};

use band_mcp_local_server::tools::Notice;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::{
    offer::Offer,
    usage::{Dollars, Usage},
};

pub(super) const VERSION: u32 = 1;

#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct SavedRoom {
    pub(crate) session: Option<SavedSession>,
    /// The turns that agents have started since a person last did.
    pub(crate) agent_turns: usize,
    pub(crate) told: BTreeSet<Told>,
    /// Where the running turn works.
    pub(crate) process: Option<ProcessRef>,
    pub(crate) held: Option<Held>,
    /// The questions to other agents that have no answer yet, oldest first.
    pub(crate) open_questions: Vec<OpenQuestion>,
    /// The end of the last turn, until Band has all of it.
    pub(crate) verdict: Option<Verdict>,
    /// What the agent wrote between turns, until it is posted.
    pub(crate) late_answers: Vec<Post>,
    /// What the agent last offered here, so that `/set` and `/help` need no process.
    pub(crate) offer: Option<Arc<Offer>>,
    /// The value that the owner has set for each of the agent's options.
    pub(crate) choices: BTreeMap<String, String>,
    /// The message that `/retry` runs again.
    pub(crate) to_retry: Option<MessageRef>,
    /// When a person last said `/new`, by Band's clock. The history begins there.
    pub(crate) history_start: Option<SystemTime>,
    /// Whether the next run is to get a new session.
    pub(crate) wants_new_session: bool,
    pub(crate) spending: Option<Spending>,
}

/// What the agent has used in one room on one day, by UTC.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
pub(crate) struct Spending {
    pub(crate) day: Date,
    pub(crate) usage: Usage,
}

/// A session of an ACP agent. Only the same kind of agent can resume it, and only in the same folder.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, Serialize)]
pub(crate) struct SavedSession {
    pub(crate) id: String,
    pub(crate) agent: String,
    pub(crate) folder: PathBuf,
    /// Whether it has finished a turn, and so surely knows who it is and what came before.
    pub(crate) is_introduced: bool,
    /// The agent reports its cost as a running total for the session, and this was the last.
    #[serde(default)]
    pub(crate) cost: Dollars,
}

/// What the one with this id has been told in the room, and is not told again.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Told {
    NotAdmitted(String),
    /// That their message waits behind another room's turn.
    Busy(String),
    /// That agents' messages wait for a person.
    Hold(String),
}

/// Process ids are reused, so only the time of its start tells that an id still means the same process.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, Serialize)]
pub(crate) struct ProcessRef {
    pub(crate) id: u32,
    /// In the system's own words. It is only ever compared.
    pub(crate) started: String,
    /// Its MCP configuration. The variable that names this file also tells its children from others' processes.
    pub(crate) config: PathBuf,
}

/// What a run has written to the agent that asked, and is to go out with the answer to this message.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, Serialize)]
pub(crate) struct Held {
    pub(crate) message: String,
    pub(crate) text: String,
}

/// A question that a turn has put to another agent.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, Serialize)]
pub(crate) struct OpenQuestion {
    /// The id of its message.
    pub(crate) id: String,
    /// That agent's id.
    pub(crate) to: String,
    /// Only a message from after this time, by Band's clock, can be the answer.
    pub(crate) after: SystemTime,
    /// The id of the message whose turn has asked it.
    pub(crate) asked_for: String,
}

/// How an attempt ends: with a post, if there is one, and then with a mark.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, Serialize)]
pub(crate) struct Verdict {
    pub(crate) message: MessageRef,
    pub(crate) post: Option<Post>,
    /// The text of the mark `failed`. Without one, the mark is `processed`.
    pub(crate) failure: Option<String>,
    /// The ids of the other messages that share the answer, and so are processed too.
    #[serde(default)]
    pub(crate) followers: Vec<String>,
}

/// What it takes to find a message again.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, Serialize)]
pub(crate) struct MessageRef {
    pub(crate) id: String,
    /// By Band's clock.
    pub(crate) sent: Option<SystemTime>,
    /// Whether the inbox leaves it out although it is not dealt with.
    pub(crate) is_unlisted: bool,
}

/// A message that the host is to post.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, Serialize)]
pub(crate) struct Post {
    /// The ids of those whom it mentions.
    pub(crate) to: Vec<String>,
    pub(crate) text: Arc<str>,
    pub(crate) is_notice: bool,
    pub(crate) files: Vec<PostedFile>,
    /// It is stored after this time, by Band's clock, so the same text from before is not this post.
    pub(crate) since: Option<SystemTime>,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize, Serialize)]
pub(crate) struct PostedFile {
    pub(crate) path: PathBuf,
    /// Band's id for it, once it is uploaded.
    pub(crate) id: Option<String>,
}

impl Post {
    pub(crate) fn answer(
        to: &str,
        text: &str,
        files: Vec<PathBuf>,
        since: Option<SystemTime>,
    ) -> Self {
        let files = files.into_iter().map(|path| PostedFile { path, id: None }).collect();
        Self { to: vec![to.into()], text: text.into(), is_notice: false, files, since }
    }

    /// `body` may quote the agent, whose words must not pass for a second notice.
    pub(crate) fn notice(
        to: Vec<String>,
        kind: Notice,
        body: &str,
        since: Option<SystemTime>,
    ) -> Self {
        let text = kind.text(&Notice::defuse(body)).into();
        Self { to, text, is_notice: true, files: Vec::new(), since }
    }
}
