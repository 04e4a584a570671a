//! What the tools that wait and ask share, in either scope.

use std::time::Duration;

use band_mcp_client::{
    Caller, Conversation, Draft, Error, ErrorKind, Participant, Supervision, labels,
};
use band_mcp_engine::InRoom;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout};
use validator::Validate;

use super::{
    advice::{ToolNames, explain},
    json::present,
    notes::note_throttling,
    tool::{Cx, Failure, Outcome, reply},
};

/// A wait "from now on" begins with its first poll. The model is told of one that took longer than this.
const PROMPT_START: Duration = Duration::from_millis(700);
const USUAL_WAIT: Duration = Duration::from_secs(45);
const PRESENCE_TIME: Duration = Duration::from_secs(2);
const POSTED: &str = "The question was posted, so do not ask it again.";

#[derive(Debug, Deserialize, JsonSchema, Validate)]
pub(crate) struct Wait {
    /// The `after` of your last result in this room; without it, only what comes from now on
    after: Option<String>,
    /// How long to wait: by default 45, and under a host as long as a call may last. The server's deadline
    /// for a call may cut it shorter
    #[validate(range(min = 0.0))]
    timeout_seconds: Option<f64>,
}

#[derive(Debug, Deserialize, JsonSchema, Validate)]
pub(crate) struct WaitFor {
    #[serde(flatten)]
    #[validate(nested)]
    wait: Wait,
    /// Go on until each of these has spoken: handles, ids or names
    #[validate(length(max = 500))]
    waiting_for: Option<Vec<String>>,
}

impl WaitFor {
    pub(crate) async fn run(&self, cx: &Cx<InRoom>, caller: &Caller) -> Outcome {
        let mut conversation = self.wait.conversation(caller)?;
        if let Some(people) = self.waiting_for.as_ref().filter(|people| !people.is_empty()) {
            if self.wait.after.is_none() {
                // The wait begins now, and not after the roster has been read.
                conversation.start_now().await?;
            }
            conversation.wait_for(people).await?;
        }
        reply(&self.wait.result(cx, caller, conversation, "").await?)
    }
}

impl Wait {
    pub(crate) async fn ask(&self, cx: &Cx<InRoom>, caller: &Caller, draft: &Draft) -> Outcome {
        let mut conversation = self.conversation(caller)?;
        let question = conversation.ask_in_line(draft).await.inspect_err(|error| {
            if let (ErrorKind::MayBeStored, Some(token)) = (error.kind(), conversation.after()) {
                let tool = ToolNames::of(caller.scope()).wait;
                let advice = format!("To see whether an answer comes, give {tool} this `after`");
                cx.note(format!("{advice}: {token}"));
            }
        })?;
        if !question.owing.is_empty() {
            cx.note(format!(
                "An earlier question of yours to {} was still unanswered, so their next message may be \
                 the answer to that one.",
                labels(&question.owing),
            ));
        }
        let mut result = self.result(cx, caller, conversation, &format!("{POSTED} ")).await?;
        result["posted"] = json!({"id": question.receipt.id()});
        reply(&result)
    }

    /// Under a host, nobody is waiting at a keyboard, and each further call would cost a step of the model's.
    fn timeout(&self, cx: &Cx<InRoom>) -> Duration {
        match self.timeout_seconds {
            Some(seconds) => Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX),
            None if cx.extension::<Supervision>().is_some() => Duration::MAX,
            None => USUAL_WAIT,
        }
    }

    fn conversation(&self, caller: &Caller) -> Result<Conversation, Error> {
        caller.chat_id()?;
        let after = self.after.as_deref();
        after.map_or_else(|| Ok(caller.conversation()), |token| caller.conversation_after(token))
    }

    /// `opening` starts the text of a failure, and the advice to go on waiting.
    async fn result(
        &self,
        cx: &Cx<InRoom>,
        caller: &Caller,
        mut conversation: Conversation,
        opening: &str,
    ) -> Outcome<Value> {
        let ToolNames { wait: waiting_tool, read: reading_tool, .. } =
            ToolNames::of(caller.scope());
        let began = Instant::now().into_std();
        let batch = conversation.wait(self.timeout(cx)).await;
        if conversation.start_delay() > PROMPT_START {
            cx.note(format!(
                "Band was slow to answer, so this wait began {:.1} s late. {reading_tool} shows what came before.",
                conversation.start_delay().as_secs_f64(),
            ));
        }
        let go_on = format!("Go on waiting with {waiting_tool} and this `after`");
        let batch = batch.map_err(|cause| {
            let mut text = format!("{opening}Waiting failed: {}", explain(&cause));
            let advice = if cause.is_transient() || cause.kind() == ErrorKind::Cancelled {
                go_on.clone()
            } else {
                format!("Only once that is put right, give {waiting_tool} this `after`")
            };
            match conversation.after().map(|token| format!("{advice}: {token}")) {
                Some(advice) if text.len() + advice.len() < 990 => text.extend([" ", &advice]),
                // An error is cut at 1,000 characters, and half a token is of no use.
                Some(advice) => cx.note(advice),
                None => {}
            }
            Failure::new(text)
        })?;
        note_throttling(cx, caller, began);
        if let Some(delay) = batch.delays.last() {
            let from = delay.from.as_deref().unwrap_or("someone");
            cx.note(format!("The host of {from} said meanwhile: {}", json!(delay.content)));
        }
        let waiting_for: Vec<_> = batch.waiting_for.iter().map(Participant::label).collect();
        if !waiting_for.is_empty() {
            cx.note(format!("{opening}{go_on} and `waiting_for`."));
        }
        if batch.timed_out && !waiting_for.is_empty() {
            Box::pin(note_who_is_offline(cx, caller, &batch.waiting_for)).await;
        }
        Ok(present(&json!({
            "messages": batch.messages,
            "after": conversation.after(),
            "timed_out": batch.timed_out,
            "has_more": batch.has_more.then_some(true),
            "waiting_for": (!waiting_for.is_empty()).then_some(waiting_for),
        })))
    }
}

async fn note_who_is_offline(cx: &Cx<InRoom>, caller: &Caller, awaited: &[Participant]) {
    let time = PRESENCE_TIME.min(caller.time_left() / 2);
    let Ok(Ok(roster)) = timeout(time, caller.roster()).await else { return };
    let is_offline = |person: &&Participant| {
        roster.iter().any(|member| member.id == person.id && member.online == Some(false))
    };
    let offline: Vec<_> = awaited.iter().filter(is_offline).collect();
    if !offline.is_empty() {
        let people = labels(offline);
        cx.note(format!("Band shows {people} as offline, so an answer may take long."));
    }
}
