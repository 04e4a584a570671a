//! The further messages of the person whose turn it is.

use band_mcp_local_server::tools::Message;

use super::Room;
use crate::machine::{
    command::agents_command,
    io::{Deeds, RoomAction},
    request::Request,
    run::Followers,
    surroundings::Surroundings,
};

/// A prompt takes this many at most. The rest make the next turn.
const MAX_MERGED: usize = 20;

impl Room {
    /// The waiting messages that share a turn with `request` from its start.
    pub(super) fn to_merge(&self, request: &Request, around: &Surroundings) -> Vec<Message> {
        let limit = if around.rules.merges_messages { MAX_MERGED } else { 0 };
        self.followers_of(request, around).take(limit).cloned().collect()
    }

    pub(super) fn command_in(&self, message: &Message, around: &Surroundings) -> Option<String> {
        agents_command(message, &around.rules.me, self.offer(around)?)
    }

    /// Those of `others` that share the turn of `request`, or would at its next run, and the ones that it has from before.
    pub(super) fn followers_among(
        &self,
        request: &Request,
        others: &[Request],
        around: &Surroundings,
    ) -> Vec<Message> {
        let follows = |other: &&Request| match self.current_run() {
            Some((_, run)) => run.followers.has(other.id()),
            None => {
                around.rules.merges_messages
                    && other.sender_id() == request.sender_id()
                    && !other.has_begun()
            }
        };
        let followers =
            others.iter().filter(follows).filter(|it| it.is_from_person()).map(Request::message);
        request.stopped_followers.iter().chain(followers).cloned().collect()
    }

    pub(super) fn note_seen(&mut self, message_id: String) {
        if let Some(run) = self.running() {
            run.followers.seen.push(message_id);
        }
    }

    pub(super) fn allow_corrections(&mut self) {
        if let Some(run) = self.running() {
            run.followers.takes_corrections = true;
        }
    }

    /// While the agent asks or waits, a message may be its answer, and is not passed on yet.
    pub(super) fn pass_corrections(&mut self, around: &mut Surroundings) {
        let Some((request, run)) = self.current_run() else { return };
        let is_listening = self.question.is_some() || self.waits > 0;
        if !run.followers.takes_corrections || run.cancelled.is_some() || is_listening {
            return;
        }
        let followers = self.followers_of(request, around);
        let new: Vec<_> = followers.filter(|it| !run.followers.has(&it.id)).cloned().collect();
        let ids: Vec<_> = new.iter().map(|message| message.id.clone()).collect();
        for message in new {
            tracing::info!("Passing the message {} into the running turn", message.id);
            around.act(&self.id, RoomAction::Correct(message.into()));
        }
        if let Some(run) = self.running() {
            run.followers.corrections.extend(ids);
        }
    }

    /// The run on `request` has ended well. Returns the ids of the messages that its answer is for too.
    pub(super) fn finish_followers(
        &mut self,
        request: &Request,
        followers: &Followers,
        deeds: &Deeds,
        around: &mut Surroundings,
    ) -> Vec<String> {
        let mut finished = Vec::new();
        for id in followers.seen.iter().chain(&deeds.corrections) {
            if id != request.id() && !around.has_finished(id) {
                around.note_finished(id);
                finished.push(id.clone());
            }
        }
        self.waiting.retain(|waiting| !finished.iter().any(|id| id == waiting.id()));
        finished
    }

    /// Each of an agent's messages may be a question that waits for its own answer, so only a person has
    /// followers. They end before a message that needs a turn to itself, so that the order is kept.
    fn followers_of<'a>(
        &'a self,
        request: &'a Request,
        around: &'a Surroundings,
    ) -> impl Iterator<Item = &'a Message> {
        let is_command =
            move |request: &Request| self.command_in(request.message(), around).is_some();
        let can_lead = request.is_from_person() && !is_command(request);
        let of_sender =
            self.waiting.iter().filter(move |it| can_lead && it.sender_id() == request.sender_id());
        of_sender
            .take_while(move |it| !it.has_begun() && !it.is_opened && !is_command(it))
            .map(Request::message)
    }
}
