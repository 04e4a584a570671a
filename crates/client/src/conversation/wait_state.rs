//! One wait of a conversation, from its first look at the room until it has something to return.

use std::{collections::HashSet, pin::pin, sync::Arc, time::Duration};

use band_mcp_api::Error as ApiError;
use band_mcp_sanitize::SizeBudget;
use tokio::time::{sleep, sleep_until};

use super::Conversation;
use crate::{
    caller::Caller,
    error::{Cause, Error, ErrorKind, Result},
    list::MAX_GATHERED,
    polling::{feed::Phase, snapshot::Snapshot},
    position::Position,
    records::{Participant, Record},
    timing::{LAST_POLL_TIME, Timing},
};

/// What one wait has received so far. Its conversation moves on only if the wait succeeds.
pub(super) struct WaitState<'a> {
    pub(super) conversation: &'a mut Conversation,
    pub(super) own_id: Option<String>,
    pub(super) position: Option<Position>,
    pub(super) awaited: Vec<Participant>,
    pub(super) messages: Vec<Record>,
    pub(super) delays: Vec<Record>,
    pub(super) budget: SizeBudget,
    pub(super) has_more: bool,
}

impl WaitState<'_> {
    /// Listens until there is something to return, the time is up, or the server closes.
    pub(super) async fn listen(&mut self, caller: &Caller, timeout: Duration) -> Result<()> {
        let (bounds, room) = (&caller.bounds, caller.room_id()?);
        let timing = Timing::new(bounds, timeout)?;
        let (feed, backlogs) = (&caller.cache().feed, &caller.account.backlogs);
        let mut waiter = caller.timeline().waiter(room, Arc::clone(feed), backlogs.get(room));
        if !self.awaited.is_empty() {
            waiter.expect_answer();
        }
        let mut reporting = pin!(timing.report_progress(bounds));
        loop {
            let phase = waiter.phase;
            let give_up = match phase {
                Phase::CatchingUp => timing.latest_end,
                Phase::UpToDate => timing.last_poll_end(),
            };
            let floor = self.position.as_ref().map(Position::floor);
            // Without a first snapshot there is no position to return, so that gets a moment more.
            let closed = async {
                bounds.call.closing().await;
                sleep(LAST_POLL_TIME).await;
            };
            let snapshot = tokio::select! {
                biased;
                () = bounds.call.closing(), if floor.is_some() => None,
                () = closed => {
                    let text = "The server is shutting down.";
                    return Err(Error::new(ErrorKind::Cancelled, text).because(Cause::Busy));
                }
                snapshot = waiter.next(floor, timing.until) => snapshot?,
                () = sleep_until(give_up) => match (phase, feed.failure()) {
                    (Phase::UpToDate, _) => None,
                    (_, failure) => return Err(failure.unwrap_or(Error::of_read(ApiError::TimedOut))),
                },
                () = &mut reporting => None,
            };
            let Some(snapshot) = snapshot else { return Ok(()) };
            if floor.is_none() {
                self.conversation.start_delay = timing.began.elapsed();
                self.conversation.position = Some(snapshot.end.clone());
                self.position = Some(snapshot.end.clone());
                continue;
            }
            let hidden = self.hidden_in(caller, &snapshot).await;
            self.receive(&snapshot, &hidden)?;
            backlogs.set(room, self.has_more.then_some(snapshot));
            if self.is_done() {
                return Ok(());
            }
        }
    }

    /// The ids of the new messages that a supervisor keeps from the caller. They must not end its wait.
    async fn hidden_in(&self, caller: &Caller, snapshot: &Snapshot) -> HashSet<String> {
        let Some(position) =
            self.position.as_ref().filter(|_| caller.bounds.supervisor().is_some())
        else {
            return HashSet::new();
        };
        let new: Vec<_> =
            snapshot.messages.iter().filter(|it| position.is_new(it.stamp)).cloned().collect();
        let mut hidden: HashSet<_> = new.iter().map(|message| message.id.clone()).collect();
        for shown in caller.names().show(&new).await {
            hidden.remove(&shown.id);
        }
        hidden
    }

    fn receive(&mut self, snapshot: &Snapshot, hidden: &HashSet<String>) -> Result<()> {
        let reached = |position: &&mut Position| snapshot.complete_after <= position.floor();
        let Some(position) = self.position.as_mut().filter(reached) else {
            self.conversation.position = None;
            let text = format!(
                "`after` is behind by more than the limit of {MAX_GATHERED} messages or 64 MiB."
            );
            return Err(Error::new(ErrorKind::TooLarge, text).because(Cause::TooFarBehind));
        };
        let (mut seen, mut held_back) = (Vec::new(), None);
        for message in snapshot.messages.iter().filter(|message| position.is_new(message.stamp)) {
            let is_own = self.own_id.as_ref().is_some_and(|me| message.is_from(me));
            if self.conversation.is_delay(message) {
                self.delays.push(message.clone());
            } else if !is_own && !hidden.contains(&message.id) {
                if !self.budget.take(message.size()) {
                    held_back = Some(message.stamp);
                    break;
                }
                self.awaited.retain(|person| !self.conversation.answers(message, person));
                self.messages.push(message.clone());
            }
            seen.push(message.stamp);
        }
        position.advance(seen, held_back);
        self.has_more = held_back.is_some();
        Ok(())
    }

    /// Leaves all but the first `count` messages for the next wait.
    pub(super) fn keep_first(&mut self, count: usize) {
        let (kept, [held_back, ..]) = self.messages.split_at(count) else { return };
        let start = &self.conversation;
        (self.position, self.awaited) = (start.position.clone(), start.awaited.clone());
        if let Some(position) = &mut self.position {
            position.advance(kept.iter().map(|message| message.stamp), Some(held_back.stamp));
        }
        self.awaited.retain(|person| !kept.iter().any(|message| start.answers(message, person)));
        self.has_more = true;
    }

    pub(super) fn is_done(&self) -> bool {
        self.has_more || (self.awaited.is_empty() && !self.messages.is_empty())
    }
}
