//! Plays the driver, the agent, the disk and the network, one event after another.

use std::{
    collections::{BTreeMap, VecDeque},
    time::{Duration, Instant, SystemTime},
};

use band_mcp_local_server::{
    engine::RoomId,
    tools::{Command, Delivery, Mention, Message, Senders, SocketState},
};
use fastrand::Rng;
use serde_json::json;

use super::band::{self, ME, OWNER};
use crate::{
    files::Outgoing,
    machine::{
        Action, Answer, Brief, Call, Deeds, Ending, Fault, Input, Limits, Machine, Now, OwnPost,
        RoomAction, RoomInput, Rules,
    },
    state::SavedRoom,
    workspace::Workspace,
};

pub(super) const SECOND: Duration = Duration::from_secs(1);
pub(super) const MINUTE: Duration = Duration::from_mins(1);
const ROOMS: usize = 3;

pub(super) struct World {
    pub(super) rules: Rules,
    pub(super) rooms: Vec<band::Room>,
    pub(super) disk: BTreeMap<RoomId, SavedRoom>,
    /// What the next runs do. After these, a run answers with its message's text.
    pub(super) plans: VecDeque<Plan>,
    /// What happens to the next sends.
    pub(super) send_troubles: VecDeque<Trouble>,
    pub(super) odds: Odds,
    pub(super) dice: Rng,
    /// Each run that has begun, and when.
    pub(super) runs: Vec<(Duration, Brief)>,
    /// The messages on which some run has chosen to say nothing.
    pub(super) declined: Vec<String>,
    /// The followers that a run has read, and has then ended well.
    pub(super) read_in_good_runs: Vec<String>,
    pub(super) decisions: Vec<bool>,
    pub(super) elapsed: Duration,
    origin: Instant,
    host: Option<Host>,
    /// Events have numbers, which order those of one moment.
    events: BTreeMap<(Duration, u64), Event>,
    scheduled: u64,
}

/// All of it is lost in a crash.
struct Host {
    /// The number of the event that started it.
    id: u64,
    machine: Machine,
    is_listening: bool,
    runs: BTreeMap<RoomId, Run>,
}

struct Run {
    number: usize,
    plan: Plan,
}

/// What one run of the agent does.
pub(super) struct Plan {
    pub(super) takes: Duration,
    /// It posts this to its owner halfway through.
    pub(super) note: Option<&'static str>,
    pub(super) ending: Ending,
    pub(super) deeds: Deeds,
    pub(super) steering: Steering,
}

/// What a run does with a correction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Steering {
    Unsupported,
    Read,
    /// It comes too late.
    Missed,
}

/// The chance of a crash before each action, and of trouble in each call.
#[derive(Default)]
pub(super) struct Odds {
    pub(super) crash: f64,
    pub(super) trouble: f64,
    pub(super) loss_of_state: f64,
}

#[derive(Clone, Copy)]
pub(super) enum Trouble {
    /// With the time that Band asks to be left alone for.
    Busy(Option<Duration>),
    /// A proxy answers with a page of its own.
    Blocked,
    RequestLost,
    ReplyLost,
    /// The reply is lost, and the post is stored this much later.
    StoredLate(Duration),
}

enum Event {
    Start,
    /// For the host with this id, if that still runs.
    Feed(u64, Input),
    /// A call reaches Band, whatever has become of its host. The reply goes to this host, under this number.
    Arrive(RoomId, Call, Option<(u64, u64)>),
    PostNote(RoomId, usize),
    EndRun(RoomId, usize),
}

impl Plan {
    pub(super) fn ends(ending: Ending) -> Self {
        Self {
            takes: SECOND,
            note: None,
            ending,
            deeds: Deeds::default(),
            steering: Steering::Unsupported,
        }
    }

    pub(super) fn answers(text: &str) -> Self {
        Self::ends(Ending::Answered(Answer::new(text, None, Outgoing::default())))
    }

    pub(super) fn taking(self, takes: Duration) -> Self {
        Self { takes, ..self }
    }

    pub(super) fn steered(self, steering: Steering) -> Self {
        Self { steering, ..self }
    }

    pub(super) fn after_posting(self, note: &'static str) -> Self {
        Self { note: Some(note), ..self }
    }
}

impl World {
    /// A plain program with the default limits. Its host starts with the first event.
    pub(super) fn new() -> Self {
        let limits = Limits {
            max_turns: 1,
            max_agent_turns: 20,
            turn_timeout: 30 * MINUTE,
            attempts: 1,
            budget: None,
        };
        let rules = Rules {
            me: serde_json::from_value(json!({"id": ME, "handle": ME})).unwrap(),
            owner_id: Some(OWNER.into()),
            senders: Senders::new(["owner"]),
            limits,
            needs_history: false,
            keeps_sessions: false,
            merges_messages: false,
            workspace: Workspace::default(),
            span: tracing::Span::none(),
        };
        Self {
            rules,
            rooms: (0..ROOMS).map(band::Room::new).collect(),
            disk: BTreeMap::new(),
            plans: VecDeque::new(),
            send_troubles: VecDeque::new(),
            odds: Odds::default(),
            dice: Rng::with_seed(0),
            runs: Vec::new(),
            declined: Vec::new(),
            read_in_good_runs: Vec::new(),
            decisions: Vec::new(),
            elapsed: Duration::ZERO,
            origin: Instant::now(),
            host: None,
            events: BTreeMap::from([((Duration::ZERO, 0), Event::Start)]),
            scheduled: 0,
        }
    }

    pub(super) fn with_sessions() -> Self {
        let mut world = Self::new();
        world.rules.keeps_sessions = true;
        world
    }

    /// Has `sender` mention the agent in the room with this number.
    pub(super) fn say(&mut self, room: usize, sender: &str, text: &str) -> &mut Message {
        let now = self.read_bands_clock();
        let message = self.rooms[room].receive(sender, text, now).clone();
        if self.host.as_ref().is_some_and(|host| host.is_listening) {
            self.feed(Input::Heard(
                Mention::new(self.rooms[room].id.clone(), None, message).into(),
            ));
        }
        self.rooms[room].inbox.last_mut().unwrap()
    }

    /// Has the owner say it in the first room, and lets five seconds pass.
    pub(super) fn ask(&mut self, text: &str) {
        self.say(0, OWNER, text);
        self.wait(5 * SECOND);
    }

    /// What the agent has posted in the first room.
    pub(super) fn said(&self) -> Vec<&str> {
        self.rooms[0].posts.iter().map(|post| &*post.message.content).collect()
    }

    /// How each attempt at the first room's message with this number has ended.
    pub(super) fn marks(&self, number: usize) -> Vec<&str> {
        let attempts = self.rooms[0].inbox[number].attempt_details.iter();
        let ends = attempts.map(|attempt| match attempt.ended {
            Some(_) => attempt.error.as_deref().unwrap_or("processed"),
            None => "open",
        });
        ends.collect()
    }

    /// The text of each run's message.
    pub(super) fn asked(&self) -> Vec<&str> {
        self.runs.iter().map(|(_, brief)| &*brief.mention.message.content).collect()
    }

    /// Reports something of the first room's run.
    pub(super) fn report(&mut self, input: RoomInput) {
        self.feed(Input::Room(self.rooms[0].id.clone(), input));
    }

    pub(super) fn set_stopped(&mut self, room: usize, is_stopped: bool) {
        self.rooms[room].is_stopped = is_stopped;
        let command = if is_stopped { Command::Stop } else { Command::Play };
        self.feed(Input::Command(command, Some(self.rooms[room].id.clone())));
    }

    /// Ends the host without a word. The next one starts a second later.
    pub(super) fn crash(&mut self) {
        if self.host.take().is_some() {
            if self.dice.f64() < self.odds.loss_of_state {
                self.disk.clear();
            }
            self.schedule(SECOND, Event::Start);
        }
    }

    pub(super) fn wait(&mut self, time: Duration) {
        let end = self.elapsed + time;
        loop {
            let tick = self.host.as_ref().and_then(|host| host.machine.next_tick());
            let tick = tick.map_or(Duration::MAX, |tick| tick - self.origin);
            let event = self.events.keys().next().map_or(Duration::MAX, |(time, _)| *time);
            if tick.min(event) > end {
                self.elapsed = self.elapsed.max(end);
                return;
            }
            self.elapsed = self.elapsed.max(tick.min(event));
            if tick <= event {
                self.feed(Input::Tick);
            } else {
                let ((_, number), event) = self.events.pop_first().unwrap();
                self.happen(event, number);
            }
        }
    }

    pub(super) fn feed(&mut self, input: Input) {
        let now = self.now();
        let Some(host) = &mut self.host else { return };
        for action in host.machine.handle(input, now) {
            if self.dice.f64() < self.odds.crash {
                return self.crash();
            }
            match action {
                Action::Listen(is_on) => self.listen(is_on),
                Action::Room(room, action) => self.act(room, action),
                Action::Exit => return self.crash(),
            }
        }
    }

    fn happen(&mut self, event: Event, number: u64) {
        match event {
            Event::Start => {
                let now = self.now();
                let machine = Machine::new(self.rules.clone(), self.disk.clone(), now);
                self.host =
                    Some(Host { id: number, machine, is_listening: true, runs: BTreeMap::new() });
                self.listen(true);
                self.schedule(
                    Duration::ZERO,
                    Event::Feed(number, Input::Socket(SocketState::Open)),
                );
            }
            Event::Feed(id, input) if self.host.as_ref().is_some_and(|host| host.id == id) => {
                self.feed(input);
            }
            Event::Feed(..) => {}
            Event::Arrive(room, call, reply_to) => {
                let now = self.read_bands_clock();
                let reply = self.room(&room).perform(&call, now);
                if let Some((host, number)) = reply_to {
                    let (delay, reply) = (self.latency(), RoomInput::Replied(number, reply));
                    self.schedule(delay, Event::Feed(host, Input::Room(room, reply)));
                }
            }
            Event::PostNote(room, number) => self.post_note(&room, number),
            Event::EndRun(room, number) => self.end_run(room, number),
        }
    }

    fn listen(&mut self, is_on: bool) {
        let host = self.host.as_mut().unwrap();
        host.is_listening = is_on;
        let unprocessed = self.rooms.iter().flat_map(band::Room::unprocessed);
        let (id, backlog) = (host.id, unprocessed.filter(|_| is_on).collect::<Vec<_>>());
        for mention in backlog {
            self.schedule(Duration::ZERO, Event::Feed(id, Input::Heard(mention.into())));
        }
    }

    fn act(&mut self, room: RoomId, action: RoomAction) {
        match action {
            RoomAction::Call(number, call) => self.call(room, number, call),
            RoomAction::Run(brief) => self.start_run(room, *brief),
            RoomAction::Cancel => {
                if let Some(run) = self.host.as_mut().unwrap().runs.get_mut(&room) {
                    run.plan.ending = Ending::Cancelled(Some("Its last words".into()));
                    let end = Event::EndRun(room, run.number);
                    self.schedule(SECOND / 10, end);
                }
            }
            RoomAction::RefuseWaits => {
                let ended = Event::Feed(self.host_id(), Input::Room(room, RoomInput::WaitEnded));
                self.schedule(Duration::ZERO, ended);
            }
            RoomAction::Correct(message) => {
                let run = self.host.as_mut().unwrap().runs.get_mut(&room).unwrap();
                if run.plan.steering == Steering::Read {
                    run.plan.deeds.corrections.push(message.id);
                }
            }
            RoomAction::Decide(decision) => self.decisions.push(decision.is_allowed),
            RoomAction::Save(saved) => drop(self.disk.insert(room, *saved)),
            RoomAction::Discard(_) => {}
        }
    }

    fn call(&mut self, room: RoomId, number: u64, call: Call) {
        let (host, delay) = (self.host_id(), self.latency());
        let is_send = matches!(call, Call::Send { .. });
        let scripted = if is_send { self.send_troubles.pop_front() } else { None };
        let Some(trouble) = scripted.or_else(|| self.roll_trouble()) else {
            return self.schedule(delay, Event::Arrive(room, call, Some((host, number))));
        };
        let can_be_repeated = !is_send && !matches!(call, Call::Event(..));
        let fault = match trouble {
            Trouble::Busy(retry_after) => Fault::Passing { reason: "503".into(), retry_after },
            Trouble::Blocked => Fault::Blocked("404".into()),
            _ if can_be_repeated => Fault::Passing { reason: "No reply".into(), retry_after: None },
            _ => Fault::Unconfirmed("No reply".into()),
        };
        let arrival = match trouble {
            Trouble::Busy(_) | Trouble::Blocked | Trouble::RequestLost => None,
            Trouble::StoredLate(late) if is_send => Some(late),
            Trouble::ReplyLost | Trouble::StoredLate(_) => Some(delay),
        };
        if let Some(delay) = arrival {
            self.schedule(delay, Event::Arrive(room.clone(), call, None));
        }
        let reply = Input::Room(room, RoomInput::Replied(number, Err(fault)));
        self.schedule(2 * delay, Event::Feed(host, reply));
    }

    fn roll_trouble(&mut self) -> Option<Trouble> {
        let troubles = [
            Trouble::Busy(None),
            Trouble::Busy(Some(self.dice.u32(1..4_000) * SECOND)),
            Trouble::Blocked,
            Trouble::RequestLost,
            Trouble::ReplyLost,
            Trouble::StoredLate(self.dice.u32(1..30) * SECOND),
        ];
        self.dice.choice(troubles).filter(|_| self.dice.f64() < self.odds.trouble)
    }

    fn start_run(&mut self, room: RoomId, brief: Brief) {
        let id = &brief.mention.message.id;
        let asked = self.room(&room).inbox.iter().find(|message| message.id == *id);
        assert_eq!(asked.unwrap().status, Some(Delivery::Processing), "a run without an attempt");

        let echo = || Plan::answers(&brief.mention.message.content);
        let (plan, number) = (self.plans.pop_front().unwrap_or_else(echo), self.runs.len());
        if plan.deeds.has_declined {
            self.declined.push(id.clone());
        }
        if plan.steering != Steering::Unsupported {
            let ready = Input::Room(room.clone(), RoomInput::TakesCorrections);
            self.schedule(Duration::ZERO, Event::Feed(self.host_id(), ready));
        }
        self.runs.push((self.elapsed, brief));
        self.schedule(plan.takes / 2, Event::PostNote(room.clone(), number));
        self.schedule(plan.takes, Event::EndRun(room.clone(), number));
        let runs = &mut self.host.as_mut().unwrap().runs;
        assert!(runs.insert(room, Run { number, plan }).is_none(), "two runs in one room");
        assert!(runs.len() <= self.rules.limits.max_turns, "too many runs at once");
    }

    fn post_note(&mut self, room: &RoomId, number: usize) {
        let is_stopped = self.room(room).is_stopped;
        let Some(Run { plan, .. }) = self.run(room, number).filter(|_| !is_stopped) else { return };
        let Some(note) = plan.note else { return };
        let to = vec![OWNER.into()];
        plan.deeds.posts.push(OwnPost { text: note.into(), to, is_confirmed: true });
        let now = self.read_bands_clock();
        self.room(room).post_own(note, now);
    }

    fn end_run(&mut self, room: RoomId, number: usize) {
        if self.run(&room, number).is_some() {
            let plan = self.host.as_mut().unwrap().runs.remove(&room).unwrap().plan;
            if matches!(plan.ending, Ending::Answered(_)) {
                let merged = self.runs[number].1.followers.iter().map(|message| message.id.clone());
                self.read_in_good_runs.extend(merged.chain(plan.deeds.corrections.clone()));
            }
            self.feed(Input::Room(room, RoomInput::Ended(plan.ending, plan.deeds)));
        }
    }

    /// The run with this number, unless it has ended.
    fn run(&mut self, room: &RoomId, number: usize) -> Option<&mut Run> {
        self.host.as_mut()?.runs.get_mut(room).filter(|run| run.number == number)
    }

    fn room(&mut self, id: &RoomId) -> &mut band::Room {
        self.rooms.iter_mut().find(|room| room.id == *id).unwrap()
    }

    fn now(&self) -> Now {
        let wall = (SystemTime::UNIX_EPOCH + self.elapsed).try_into().unwrap();
        Now { instant: self.origin + self.elapsed, wall }
    }

    fn host_id(&self) -> u64 {
        self.host.as_ref().unwrap().id
    }

    fn latency(&mut self) -> Duration {
        Duration::from_millis(self.dice.u64(5..200))
    }

    fn schedule(&mut self, delay: Duration, event: Event) {
        self.scheduled += 1;
        self.events.insert((self.elapsed + delay, self.scheduled), event);
    }

    /// Band gives no two things the same time.
    pub(super) fn read_bands_clock(&mut self) -> SystemTime {
        self.elapsed += Duration::from_micros(1);
        SystemTime::UNIX_EPOCH + self.elapsed
    }
}
