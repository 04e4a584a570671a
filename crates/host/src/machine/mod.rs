//! The host's decisions, as a state machine that does no I/O.
//!
//! It takes an [`Input`] and the time, and returns the [`Action`]s that the driver must carry out, in order.
//!
//! # The life of a request
//!
//! 1. A mention is heard, and waits in its room. Of all the rooms' first requests, the oldest gets the next
//!    free slot, unless the agent is paused or another runtime holds it.
//! 2. Unless the request is brand new, Band's record of it is **reviewed**. It may have been dealt with since,
//!    or an earlier run may have been cut off.
//! 3. An attempt is **opened** on Band, and the agent **runs**.
//! 4. However the run ends, a [`Verdict`](crate::state::Verdict) follows: what to post, if anything, and the mark
//!    that closes the attempt. It is saved, then posted, then marked.
//! 5. If the verdict calls for another run, the request goes back to the front of its room.
//!
//! A person's further messages can **follow** their request: they join its run at the start, or are passed into it
//! as corrections. They keep their place in the room until that run ends well, so no other ending can lose them.
//! A person's **command** is no request. It is obeyed at once, and marked after its notice is posted.
//!
//! The host may crash between any two actions. Before step 4 the next host finds an open attempt, and treats
//! it as a run that was cut off. From step 4 on it finds the saved verdict, and looks in the room before it
//! posts. So each request ends with one answer, or with one notice that says why there is none.

mod approval;
mod budget;
mod command;
mod io;
mod marks;
mod notices;
mod outbox;
mod pause;
mod replies;
mod request;
mod review;
mod room;
mod run;
mod surroundings;
#[cfg(test)]
mod tests;
mod verdict;

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use band_mcp_local_server::{
    engine::RoomId,
    tools::{Command, SocketState},
};

pub(crate) use self::{
    approval::is_response,
    command::is_order,
    io::{
        Action, Answer, Brief, Call, Decision, Deeds, Earlier, Ending, Fault, Input, Need, Now,
        OwnPost, Past, Record, Reply, Reset, RoomAction, RoomInput,
    },
    surroundings::{Limits, Rules, Team},
};
use self::{room::Room, run::Cancel, surroundings::Surroundings};
use crate::state::SavedRoom;

/// How long running turns get to finish at a shutdown.
const GRACE: Duration = Duration::from_secs(10);
/// By then they have had time to end, and their verdicts to reach Band.
const SHUTDOWN_TIME: Duration = Duration::from_secs(18);

pub(crate) struct Machine {
    rooms: BTreeMap<RoomId, Room>,
    around: Surroundings,
}

impl Machine {
    /// `saved` is what an earlier host left for each room.
    pub(crate) fn new(
        rules: Rules,
        saved: impl IntoIterator<Item = (RoomId, SavedRoom)>,
        now: Now,
    ) -> Self {
        let mut machine = Self { rooms: BTreeMap::new(), around: Surroundings::new(rules, now) };
        for (id, saved) in saved {
            for follower in saved.verdict.iter().flat_map(|verdict| &verdict.followers) {
                machine.around.note_finished(follower);
            }
            machine.around.offer = machine.around.offer.or_else(|| saved.offer.clone());
            machine.rooms.insert(id.clone(), Room::new(id, saved, &machine.around));
        }
        machine
    }

    pub(crate) fn handle(&mut self, input: Input, Now { instant: now, wall }: Now) -> Vec<Action> {
        (self.around.now, self.around.wall) = (now, wall);
        self.rooms.values_mut().for_each(|room| room.count_time(now));
        match input {
            Input::Heard(mention) => {
                let room = room_of(&mut self.rooms, &mention.room, &self.around);
                room.hear(*mention, &mut self.around);
            }
            Input::Room(id, input) => {
                room_of(&mut self.rooms, &id, &self.around).handle(input, &mut self.around);
            }
            Input::Socket(state) => self.follow_socket(state),
            Input::Command(command, room) => self.obey(command, room.as_ref()),
            Input::Shutdown => self.begin_shutdown(),
            Input::Tick => {}
        }
        self.advance();
        std::mem::take(&mut self.around.actions)
    }

    /// It holds for the inputs that follow.
    pub(crate) fn set_team(&mut self, team: Team) {
        self.around.team = team;
    }

    /// A room in which it has a turn.
    pub(crate) fn room_at_work(&self) -> Option<&RoomId> {
        self.rooms.iter().find(|(_, room)| room.has_turn()).map(|(id, _)| id)
    }

    /// When it next needs an [`Input::Tick`].
    pub(crate) fn next_tick(&self) -> Option<Instant> {
        let of_rooms = self.rooms.values().flat_map(|room| room.deadlines(&self.around));
        let of_shutdown =
            self.around.closing_since.map(|since| [since + GRACE, since + SHUTDOWN_TIME]);
        let of_waits = self.around.pause.end().into_iter().chain([self.around.no_turns_until]);
        let all = of_rooms.chain(of_shutdown.into_iter().flatten()).chain(of_waits);
        all.filter(|deadline| *deadline > self.around.now).min()
    }

    fn follow_socket(&mut self, state: SocketState) {
        let was_standing_by = self.around.is_standing_by();
        let was_connecting = self.around.socket == SocketState::Connecting;
        self.around.socket = state;
        let is_standing_by = self.around.is_standing_by();
        if is_standing_by != was_standing_by {
            self.around.actions.push(Action::Listen(!is_standing_by));
        }
        for room in self.rooms.values_mut() {
            if !was_connecting {
                room.suspect_another_runtime(self.around.now);
            }
            if is_standing_by {
                room.stand_by();
            }
        }
    }

    fn obey(&mut self, command: Command, only_in: Option<&RoomId>) {
        let is_meant = |id: &RoomId| only_in.is_none_or(|only| only == id);
        for (_, room) in self.rooms.iter_mut().filter(|(id, _)| is_meant(id)) {
            match command {
                Command::Stop => room.cancel(Cancel::Stop, &mut self.around),
                Command::Interrupt => room.cancel(Cancel::Interrupt, &mut self.around),
                Command::Supersede => room.cancel(Cancel::Supersede, &mut self.around),
                Command::Play => room.play(),
                _ => {}
            }
        }
    }

    fn begin_shutdown(&mut self) {
        if self.around.closing_since.is_some() {
            return;
        }
        self.around.closing_since = Some(self.around.now);
        if self.rooms.values().any(Room::has_turn) {
            tracing::info!("Stopping. Running turns get {} s to finish", GRACE.as_secs());
        }
    }

    /// Does all that has become possible or due.
    fn advance(&mut self) {
        let closing_for = self.around.closing_since.map(|since| self.around.now - since);
        self.check_budget();
        self.around.turns = self.rooms.values().filter(|room| room.has_turn()).count();
        for room in self.rooms.values_mut() {
            room.obey_orders(&mut self.around);
            if closing_for.is_some_and(|time| time >= GRACE) {
                room.cancel(Cancel::Shutdown, &mut self.around);
            }
            room.attend_to_run(&mut self.around);
        }
        if self.around.may_start_turns() {
            self.start_turns();
        }
        for room in self.rooms.values_mut() {
            room.save_and_send(&mut self.around);
        }
        self.rooms.retain(|_, room| !room.is_blank());
        if let Some(since) = self.around.closing_since {
            let end = since + SHUTDOWN_TIME;
            let has_work = self.rooms.values().any(|room| room.has_work_before(end, &self.around));
            if !has_work || self.around.now >= end {
                self.around.actions.push(Action::Exit);
            }
        }
    }

    /// A spent budget is a pause like any other, which a new day ends.
    fn check_budget(&mut self) {
        let around = &mut self.around;
        let today = budget::day_of(around.wall);
        around.budget.spent_today = self.rooms.values_mut().map(|room| room.spent_on(today)).sum();
        let spent = around.budget.spent_today.cost;
        let reached = around.rules.limits.budget.filter(|limit| spent >= Some(*limit));
        match reached {
            Some(limit) if !around.budget.is_used_up || !around.pause.holds(around.now) => {
                tracing::warn!(
                    "The agent is paused until tomorrow, since it has spent its budget of {limit}"
                );
                let (cause, reset) = budget::pause_for(limit, around.wall);
                around.pause.extend(cause, reset, around.now);
            }
            None if around.budget.is_used_up => around.pause.end_wait(around.now),
            _ => {}
        }
        around.budget.is_used_up = reached.is_some();
    }

    /// Gives the free slots to the oldest requests. One that may be the cause of a pause lets others try first.
    fn start_turns(&mut self) {
        let taken = self.rooms.values().filter(|room| room.has_turn()).count();
        let slots =
            if self.around.team == Team::None { self.around.rules.limits.max_turns } else { 1 };
        let mut free = slots.saturating_sub(taken);
        let mut contenders = Vec::new();
        for (id, room) in &mut self.rooms {
            if let Some(request) = room.next_request(&self.around) {
                contenders.push(((request.suspicion(), request.sent()), id, room));
            }
        }
        contenders.sort_by_key(|(rank, ..)| *rank);
        for (_, id, room) in contenders {
            let is_team_elsewhere =
                matches!(&self.around.team, Team::WorksIn(other) if other != id);
            if free > 0 && !is_team_elsewhere {
                free -= 1;
                room.start_turn(&mut self.around);
            } else {
                room.wait_for_slot(&self.around);
            }
        }
    }
}

fn room_of<'a>(
    rooms: &'a mut BTreeMap<RoomId, Room>,
    id: &RoomId,
    around: &Surroundings,
) -> &'a mut Room {
    rooms.entry(id.clone()).or_insert_with(|| Room::new(id.clone(), SavedRoom::default(), around))
}
