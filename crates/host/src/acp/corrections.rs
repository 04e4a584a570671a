//! Passing a sender's further messages into a turn, and knowing which of them the model has read.

use std::collections::HashMap;

use band_mcp_local_server::tools::Message;
use futures::{Stream, stream};
use serde_json::{Value, json};

use crate::{
    files::{Delivered, Folders},
    turn::Turn,
};

pub(super) const METHOD: &str = "_session/steering";

/// One turn's corrections, by the ids of their messages. One that is in doubt is delivered again.
#[derive(Default)]
pub(super) struct Corrections {
    /// Under the id of the request that carries each.
    sent: HashMap<u64, String>,
    /// The agent has accepted these, and has shown no work since.
    accepted: Vec<String>,
    read: Vec<String>,
}

impl Corrections {
    pub(super) fn note_sent(&mut self, request: u64, message_id: String) {
        self.sent.insert(request, message_id);
    }

    pub(super) fn note_reply(&mut self, request: u64, reply: &Result<Value, Value>) {
        let is_accepted = reply.as_ref().is_ok_and(|reply| reply["outcome"] == "injected");
        self.accepted.extend(self.sent.remove(&request).filter(|_| is_accepted));
    }

    /// The model has written something, or called a tool.
    pub(super) fn note_work(&mut self) {
        self.read.append(&mut self.accepted);
    }

    /// Those that the answer is for. An agent that has cancelled its own turn may have dropped any.
    pub(super) fn finish(&mut self, prompt_reply: &Value) -> Vec<String> {
        let Self { read, .. } = std::mem::take(self);
        if prompt_reply["stopReason"] == "cancelled" { Vec::new() } else { read }
    }
}

/// Without this, a correction that comes too late would start a turn that nobody awaits.
pub(super) fn only_during_a_turn() -> Value {
    json!({"steering": {"idleBehavior": "promptRequired"}})
}

/// Each further message, once its files are saved. It ends at the first that Band fails on, to keep their order.
pub(super) fn arriving<'a>(
    turn: &'a Turn,
    folders: &'a Folders,
) -> impl Stream<Item = (Message, Vec<Delivered>)> + 'a {
    stream::unfold((), move |()| async move {
        let message = turn.corrections.lock().await.recv().await?;
        let files = turn.save_files(&message, folders).await.ok()?;
        Some(((message, files), ()))
    })
}
