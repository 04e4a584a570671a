//! Waiting for messages, and asking, for either scope.

use std::{future::pending, ops::ControlFlow, pin::pin, time::Duration};

use band_mcp_api::{Error, Path};
use band_mcp_engine::{InRoom, Progress, Reply, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, interval, sleep, sleep_until};
use validator::Validate;

use super::{
    mark::Mark,
    timeline::{MAX_PAGE, Message, Reach, Snapshot},
    view::{NAMING_TIME, Space},
};
use crate::{
    Outcome, Scope,
    body::present,
    caller::{Caller, MAX_GATHERED},
    failure::Failure,
    message::Draft,
    people::Person,
};

/// How long a poll that is under way at the end of a wait may still take.
const LAST_POLL_TIME: Duration = Duration::from_secs(1);
/// A wait "from now on" begins with its first poll. The model is told of one that took longer than this.
const PROMPT_START: Duration = Duration::from_millis(700);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Debug, Deserialize, JsonSchema, Validate)]
pub(super) struct Wait {
    /// The `after` of your last result in this room; without it, only what comes from now on
    after: Option<String>,
    /// How long to wait; the server's deadline for a call may cut it shorter
    #[serde(default = "default_seconds")]
    #[validate(range(min = 0.0))]
    timeout_seconds: f64,
}

fn default_seconds() -> f64 {
    45.0
}

impl Caller<'_, InRoom> {
    pub(super) async fn wait(&self, input: &Wait) -> Outcome {
        let mut hearing = Hearing::new(self, self.place(input.after.as_deref())?).await?;
        match hearing.listen(input.timeout_seconds).await {
            Ok(()) => Reply::json(&hearing.result().await),
            Err(cause) => Ok(hearing.failed("", &cause)),
        }
    }

    pub(super) async fn ask(&self, draft: &Draft, wait: &Wait) -> Outcome {
        let earlier = self.place(wait.after.as_deref())?;
        // Taken first, so that no answer can be quicker than it.
        let start = self.end_of_conversation().await;
        let start =
            start.map_err(|why| ToolError::new(format!("The question was not posted. {why}")))?;
        let mut hearing =
            Hearing::new(self, earlier.clone().or_else(|| Some(start.clone()))).await?;

        let turn = self.turn().await?;
        let to = self.address(draft).await?;
        let posted = self.post_to(&turn, draft, to, None).await.inspect_err(|unposted| {
            if unposted.may_be_stored {
                let (tool, token) = (self.waiting_tool(), hearing.token());
                self.cx.note(format!(
                    "To see whether an answer comes, give {tool} this `after`: {token}"
                ));
            }
        })?;
        let id = posted.receipt.data()["id"].clone();
        let question = self.before_question(id.as_str(), start);
        hearing.start_at(earlier.unwrap_or_else(|| question.clone()));
        hearing.question = Some(question);
        drop(turn);

        hearing.awaited = posted.to;
        match hearing.listen(wait.timeout_seconds).await {
            Ok(()) => {
                let mut result = hearing.result().await;
                result["posted"] = json!({"id": id});
                Reply::json(&result)
            }
            Err(cause) => {
                Ok(hearing.failed("The question was posted, so do not ask it again. ", &cause))
            }
        }
    }

    fn place(&self, after: Option<&str>) -> Outcome<Option<Mark>> {
        let damaged = || {
            ToolError::new(
                "`after` is damaged, or from another room. Copy it exactly from your last result here, \
                 or leave it out to hear only what comes from now on.",
            )
        };
        after.map(|token| Mark::decode(token, &self.conversation()).ok_or_else(damaged)).transpose()
    }

    /// A call that shares its twin's question shares its start too: its own may lie behind the answer.
    fn before_question(&self, id: Option<&str>, own_start: Mark) -> Mark {
        let questions = &self.seat().feed.questions;
        let Some(id) = id.map(str::to_owned) else { return own_start };
        questions.twin(&id, self.cx.arrived()).unwrap_or_else(|| {
            questions.remember(id, own_start.clone());
            own_start
        })
    }

    pub(super) async fn end_of_conversation(&self) -> Outcome<Mark> {
        let reach = Reach { floor: None, page: MAX_PAGE, once: false };
        Ok(self.snapshot(&self.chat()?, reach).await?.end())
    }

    /// What a token is good for: the two scopes see different messages of one room.
    pub(super) fn conversation(&self) -> String {
        let room = self.room.id().map(|room| room.as_str().to_ascii_lowercase());
        format!("{} {}", self.scope.name(), room.unwrap_or_default())
    }

    fn waiting_tool(&self) -> &'static str {
        match self.scope {
            Scope::Agent => "band_wait_for_messages",
            Scope::Human => "band_wait_in_my_chat",
        }
    }

    fn reading_tool(&self) -> &'static str {
        match self.scope {
            Scope::Agent => "band_read_messages",
            Scope::Human => "band_list_my_chat_messages",
        }
    }

    /// Reports how much of `length` has passed. Progress must grow, so it falls silent in overtime.
    async fn report_progress(&self, began: Instant, length: Duration) {
        let mut ticks = interval(PROGRESS_INTERVAL);
        while let spent = ticks.tick().await - began
            && spent <= length
        {
            self.cx.progress(Progress::new(spent.as_secs_f64(), Some(length.as_secs_f64()))).await;
        }
        pending::<()>().await;
    }
}

/// What one call has heard so far.
struct Hearing<'a> {
    band: &'a Caller<'a, InRoom>,
    chat: Path,
    /// A user's timeline holds their own messages too, which are no news to them.
    own_id: Option<String>,
    /// Where the call started, which is where to go on if it fails.
    start: Option<Mark>,
    mark: Option<Mark>,
    messages: Vec<Message>,
    space: Space,
    /// Those who were asked and have not answered yet.
    awaited: Vec<Person>,
    /// Where the room stood before the question: nothing up to there answers it.
    question: Option<Mark>,
    has_more: bool,
}

impl<'a> Hearing<'a> {
    async fn new(band: &'a Caller<'a, InRoom>, start: Option<Mark>) -> Outcome<Self> {
        Ok(Self {
            band,
            chat: band.chat()?,
            own_id: if band.scope == Scope::Human { band.own_id().await? } else { None },
            mark: start.clone(),
            start,
            messages: Vec::new(),
            space: Space::new(),
            awaited: Vec::new(),
            question: None,
            has_more: false,
        })
    }

    fn start_at(&mut self, start: Mark) {
        (self.start, self.mark) = (Some(start.clone()), Some(start));
    }

    /// Listens until there is something to return, the time is up, or the server closes.
    async fn listen(&mut self, timeout_seconds: f64) -> Outcome<()> {
        let (band, began) = (self.band, Instant::now());
        let left = band.cx.time_left();
        let reserve = (NAMING_TIME + LAST_POLL_TIME).min(left / 4);
        let wanted = Duration::try_from_secs_f64(timeout_seconds).unwrap_or(Duration::MAX);
        let length = wanted.min(left.saturating_sub(reserve));
        let (until, latest_end) = (began + length, began + left.saturating_sub(reserve / 2));

        let mut listener = band.seat().feed.listen(!self.awaited.is_empty());
        let mut reporting = pin!(band.report_progress(began, length));
        let listening = async {
            loop {
                let has_looked = listener.has_looked;
                let give_up =
                    if has_looked { latest_end.min(until + LAST_POLL_TIME) } else { latest_end };
                let floor = self.mark.as_ref().map(Mark::floor);
                // Without a first look there is no `after` to return, so that gets a moment more.
                let closed = async {
                    band.cx.closing().await;
                    sleep(LAST_POLL_TIME).await;
                };
                let snapshot = tokio::select! {
                    biased;
                    () = band.cx.closing(), if floor.is_some() => None,
                    () = closed => {
                        return Err(ToolError::new("The server is shutting down. Try again once it is back."));
                    }
                    snapshot = listener.next(band, &self.chat, floor, until) => snapshot?,
                    () = sleep_until(give_up) => {
                        if !has_looked {
                            let silence = || Failure::of_read(Error::TimedOut);
                            return Err(listener.failure().unwrap_or_else(silence).into());
                        }
                        None
                    }
                    () = &mut reporting => None,
                };
                let Some(snapshot) = snapshot else { return Ok(()) };
                if floor.is_none() && began.elapsed() > PROMPT_START {
                    band.cx.note(format!(
                        "Band was slow to answer, so this wait began {:.1} s late. {} shows what came before.",
                        began.elapsed().as_secs_f64(),
                        band.reading_tool()
                    ));
                }
                if self.take_in(&snapshot)?.is_break() {
                    if self.has_more {
                        band.room.band().backlogs().hold(snapshot);
                        listener.keep_snapshot();
                    }
                    return Ok(());
                }
            }
        };
        band.cx.waiting(listening).await
    }

    fn take_in(&mut self, snapshot: &Snapshot) -> Outcome<ControlFlow<()>> {
        let Some(mark) = &mut self.mark else {
            self.start_at(snapshot.end());
            return Ok(ControlFlow::Continue(()));
        };
        if snapshot.complete_after > mark.floor() {
            self.start = None;
            return Err(ToolError::new(format!(
                "`after` is behind by more than the limit of {MAX_GATHERED} messages or 64 MiB. \
                 Read the room's latest messages instead, then wait without `after`."
            )));
        }
        let (mut seen, mut held_back) = (Vec::new(), None);
        for message in snapshot.messages.iter().filter(|message| mark.is_new(message.stamp)) {
            let sender = message.sender_id();
            if sender.is_none() || sender != self.own_id.as_deref() {
                if !self.space.take(message) {
                    held_back = Some(message.stamp);
                    break;
                }
                if self.question.as_ref().is_some_and(|question| question.is_new(message.stamp)) {
                    self.awaited.retain(|person| Some(person.id.as_str()) != sender);
                }
                self.messages.push(message.clone());
            }
            seen.push(message.stamp);
        }
        mark.advance(seen, held_back);
        self.has_more = held_back.is_some();
        Ok(if self.is_done() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }

    fn is_done(&self) -> bool {
        self.has_more || (self.awaited.is_empty() && !self.messages.is_empty())
    }

    fn token(&self) -> String {
        self.mark.as_ref().map(|mark| mark.encode(&self.band.conversation())).unwrap_or_default()
    }

    async fn result(&self) -> Value {
        let waiting_for: Vec<_> = self.awaited.iter().map(Person::label).collect();
        if !waiting_for.is_empty() {
            let tool = self.band.waiting_tool();
            self.band.cx.note(format!(
                "The question was posted, so do not ask it again. Go on waiting with {tool} and this `after`."
            ));
        }
        present(&json!({
            "messages": self.band.show(&self.messages).await,
            "after": self.token(),
            "timed_out": !self.is_done(),
            "has_more": self.has_more.then_some(true),
            "waiting_for": (!waiting_for.is_empty()).then_some(waiting_for),
        }))
    }

    /// A failure that loses nothing: its token is from before whatever was heard meanwhile.
    fn failed(&self, opening: &str, cause: &ToolError) -> Reply {
        let mut text = format!("{opening}Waiting failed: {cause}");
        if let Some(start) = &self.start {
            let (tool, token) = (self.band.waiting_tool(), start.encode(&self.band.conversation()));
            let advice = format!("Go on waiting with {tool} and this `after`: {token}");
            if text.len() + advice.len() < 990 {
                text.extend([" ", &advice]);
            } else {
                self.band.cx.note(advice);
            }
        }
        ToolError::new(text).into()
    }
}
