//! Three hosts answer mentions while Band and their provider fail, and one of them is killed again and again.

use std::{
    collections::HashMap,
    convert::Infallible,
    env, fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use band_mcp_sandbox::{Account, Fault, Message, Room};
use fastrand::Rng;
use futures::future::try_join_all;
use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::time::sleep;

use super::audit::{Check, Usage};
use crate::{
    process::Process,
    serve::agent::{FROM_AN_ORPHAN, OUTAGE},
    world::World,
};

const ROOMS: usize = 100;
const PACE: Duration = Duration::from_millis(100);
/// Reached only by a fault, so it allows for a busy machine.
const PATIENCE: Duration = Duration::from_mins(3);
/// The kinds of turn, in proportion. `serve/agent.rs` says what each does.
const KINDS: [&str; 12] = [
    "print",
    "print",
    "print",
    "print",
    "print",
    "tool",
    "tool",
    "slow",
    "flaky",
    "fail",
    "tool-then-fail",
    "leave-child",
];

struct Told {
    agent: usize,
    kind: &'static str,
    id: String,
}

/// What became of a mention.
#[derive(Debug)]
struct Outcome {
    word: String,
    kind: &'static str,
    /// Whether its host was never killed.
    is_spared: bool,
    mark: String,
    answers: usize,
    /// The notices that no answer will come.
    notices: usize,
}

struct Soak<'a> {
    world: World,
    /// The first is the one whose host is killed.
    agents: [Account; 3],
    command: &'a Path,
    folder: TempDir,
    /// A mention's place in this list is the word that its answer repeats.
    told: Mutex<Vec<Told>>,
}

pub(super) async fn run(command: &Path, period: Duration, dice: &mut Rng) -> Result<Vec<Check>> {
    println!("3 hosts in {ROOMS} rooms for {} s", period.as_secs());
    let world = World::with_rooms(ROOMS).await?;
    let third = world.band.agent("third", &world.owner);
    world.rooms.iter().for_each(|room| room.add(&third));
    let agents = [world.agent.clone(), world.colleague.clone(), third];
    let soak = Soak { world, agents, command, folder: TempDir::new()?, told: Mutex::default() };
    let mut hosts = [soak.start(0)?, soak.start(1)?, soak.start(2)?];
    let pushes = [(Fault::lose_push(), 0.02), (Fault::drop_socket(), 0.01)];
    for (fault, probability) in super::faults(Duration::from_secs(1)).into_iter().chain(pushes) {
        soak.world.band.inject(fault.chance(probability, dice.u64(..)));
    }

    let [victim, second, third] = &mut hosts;
    let spared = [("the second host", &*second), ("the third host", &*third)];
    let end = Instant::now() + period;
    let (mentions, disturbances) = (soak.mention(dice.fork()), soak.disturb(dice.fork()));
    let load = async {
        let usage = tokio::select! {
            usage = super::watch(&spared, period) => usage,
            never = mentions => match never {},
            never = disturbances => match never {},
            failure = soak.fail_as_provider() => failure.map(|never| match never {}),
        };
        // The time may have run out during an outage, and the last kill needs a run.
        let _ = fs::remove_file(soak.note(OUTAGE));
        usage
    };
    let (usage, kills) = tokio::try_join!(load, soak.kill(victim, end, dice.fork()))?;

    soak.settle().await;
    let hanging = [0, 1, 2].map(|agent| soak.tell(agent, agent, "hang"));
    let has_begun = until(|| hanging.iter().all(|word| soak.note(word).exists())).await;
    ensure!(has_begun, "a host takes no more turns");
    try_join_all(hosts.iter_mut().map(Process::terminate)).await?;

    let mut checks = soak.audit(kills)?;
    checks.extend(usage.iter().flat_map(Usage::checks));
    Ok(checks)
}

impl Soak<'_> {
    fn start(&self, agent: usize) -> Result<Process> {
        let mut host = self.world.command(self.command);
        host.env("BAND_AGENT_KEY", self.agents[agent].key()).env("TMPDIR", self.folder.path());
        host.args(["run", "--max-turns", "8", "--attempts", "2", "--state-dir"])
            .arg(self.note("state"));
        host.args(["--input", "text", "--"]).arg(env::current_exe()?);
        Process::spawn(host.args(["serve", "agent"]).arg(self.folder.path()))
    }

    /// Returns the word of its answer.
    fn tell(&self, room: usize, agent: usize, kind: &'static str) -> String {
        let mut told = self.told.lock();
        let word = told.len().to_string();
        let text = format!("{kind} {word}");
        let id = self.world.rooms[room].post(&self.world.owner, &text, [&self.agents[agent]]);
        told.push(Told { agent, kind, id });
        word
    }

    fn note(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    async fn mention(&self, mut dice: Rng) -> Infallible {
        loop {
            // Half of them fall into a few rooms, where they queue.
            let (rooms, agent) = (if dice.bool() { 20 } else { ROOMS }, dice.usize(..3));
            let kind = KINDS[dice.usize(..KINDS.len())];
            // Nothing ends a child whose program has exited, if its host is killed at that moment.
            let kind = if agent == 0 && kind == "leave-child" { "slow" } else { kind };
            self.tell(dice.usize(1..rooms), agent, kind);
            sleep(PACE).await;
        }
    }

    /// Holds a few requests, and stops an agent in one room, for a moment each.
    async fn disturb(&self, mut dice: Rng) -> Infallible {
        loop {
            let (hold, _gate) = Fault::hold();
            self.world.band.inject(hold.times(2));
            let (room, agent) = (self.world.room(dice.usize(1..20)), &self.agents[dice.usize(..3)]);
            room.stop(agent);
            sleep(Duration::from_secs(1)).await;
            room.resume(agent);
        }
    }

    /// Makes every run find the agent unavailable, for a second in each quarter of a minute.
    async fn fail_as_provider(&self) -> Result<Infallible> {
        loop {
            sleep(Duration::from_secs(4)).await;
            fs::write(self.note(OUTAGE), "")?;
            sleep(Duration::from_secs(1)).await;
            fs::remove_file(self.note(OUTAGE))?;
            sleep(Duration::from_secs(10)).await;
        }
    }

    /// Each kill leaves a program behind. Returns how many there were.
    async fn kill(&self, host: &mut Process, end: Instant, mut dice: Rng) -> Result<usize> {
        let mut kills = 0;
        while Instant::now() < end {
            let word = self.tell(0, 0, "outlive");
            // Its push may be lost.
            self.world.band.drop_sockets(&self.agents[0]);
            ensure!(until(|| self.note(&word).exists()).await, "{}", host.last_words());
            sleep(Duration::from_millis(dice.u64(..5_000))).await;
            host.kill().await?;
            let has_tried = until(|| self.note(&format!("{word}.tried")).exists()).await;
            ensure!(has_tried, "the program of a killed host has not tried to post");
            *host = self.start(0)?;
            kills += 1;
        }
        Ok(kills)
    }

    /// Ends the faults, and waits for the last mark. A new socket brings what lost pushes would have.
    async fn settle(&self) {
        self.world.band.clear_faults();
        for agent in &self.agents {
            self.world.rooms.iter().for_each(|room| room.resume(agent));
            self.world.band.drop_sockets(agent);
        }
        let is_settled = |outcome: &Outcome| ["processed", "given up"].contains(&&*outcome.mark);
        until(|| self.outcomes().iter().all(is_settled)).await;
    }

    fn outcomes(&self) -> Vec<Outcome> {
        let rooms: Vec<_> = self.world.rooms.iter().map(Room::messages).collect();
        let (mut answers, mut notices) = (HashMap::<_, usize>::new(), HashMap::<_, usize>::new());
        let mut by_id = HashMap::new();
        for message in rooms.iter().flatten().filter(|message| message.kind == "text") {
            match word_in_notice(message) {
                Some(word) => *notices.entry(word).or_default() += 1,
                None => *answers.entry((&*message.sender, last_word(message))).or_default() += 1,
            }
            by_id.insert(&message.id, message);
        }
        let outcome = |(word, told): (usize, &Told)| {
            let (word, agent) = (word.to_string(), &self.agents[told.agent]);
            let delivery = &by_id[&told.id].metadata["delivery_status"][agent.id()];
            let mark = match delivery["status"].as_str() {
                Some("failed") if delivery.to_string().contains("Given up") => "given up",
                status => status.unwrap_or("unmarked"),
            };
            Outcome {
                kind: told.kind,
                is_spared: told.agent > 0,
                mark: mark.into(),
                answers: answers.get(&(agent.handle(), &*word)).copied().unwrap_or(0),
                notices: notices.get(&*word).copied().unwrap_or(0),
                word,
            }
        };
        self.told.lock().iter().enumerate().map(outcome).collect()
    }

    fn audit(&self, kills: usize) -> Result<Vec<Check>> {
        let outcomes = self.outcomes();
        let those = |test: fn(&Outcome) -> bool| -> Vec<String> {
            let found = outcomes.iter().filter(|outcome| test(outcome));
            found.map(|outcome| format!("{}: {outcome:?}", outcome.word)).collect()
        };
        let (unsound, lost) = (those(|outcome| !outcome.is_sound()), those(Outcome::is_lost));

        let messages: Vec<_> = self.world.rooms.iter().flat_map(Room::messages).collect();
        let from_orphans = messages.iter().filter(|message| last_word(message) == FROM_AN_ORPHAN);
        let from_orphans: Vec<_> = from_orphans.map(|message| message.id.clone()).collect();
        let has_paused = messages.iter().any(|message| message.content.contains("] Paused: "));
        ensure!(has_paused, "no host was paused");
        Ok(vec![
            Check::none("No mention lacks its one answer or notice", &unsound, outcomes.len()),
            Check::none("No spared host gives up a turn that works", &lost, outcomes.len()),
            Check::none("No program posts after its host was killed", &from_orphans, kills),
            Check::none("No process is left", &self.processes()?, outcomes.len()),
        ])
    }

    /// The command line of each process that a host has started, since each names our folder.
    fn processes(&self) -> Result<Vec<String>> {
        let lines = fs::read_dir("/proc")?
            .flatten()
            .map(|it| fs::read_to_string(it.path().join("cmdline")));
        let folder = self.folder.path().to_string_lossy();
        Ok(lines
            .flatten()
            .filter(|line| line.contains(&*folder))
            .map(|it| it.replace('\0', " "))
            .collect())
    }
}

impl Outcome {
    fn is_sound(&self) -> bool {
        match (&*self.mark, self.answers, self.notices) {
            ("processed", 1, 0) | ("given up", 0, 1) => true,
            // Its program had posted the word itself by then.
            ("given up", 1, 1) => self.kind.starts_with("tool"),
            ("failed", 0, 0) => self.kind == "hang",
            _ => false,
        }
    }

    /// The other kinds fail by design, or depend on a tool call, which a fault can fail.
    fn is_lost(&self) -> bool {
        let is_sure = ["print", "slow", "flaky", "leave-child"].contains(&self.kind);
        self.is_spared && is_sure && self.answers == 0
    }
}

/// The word of the mention that `message` quotes, if it says that no answer will come.
fn word_in_notice(message: &Message) -> Option<&str> {
    let (_, body) = message.content.split_once("[band-mcp] No answer: ")?;
    let (up_to_quotes_end, _) = body.split_once('”')?;
    up_to_quotes_end.rsplit(' ').next()
}

fn last_word(message: &Message) -> &str {
    message.content.rsplit(' ').next().unwrap_or_default()
}

/// Whether `holds` came to hold.
async fn until(holds: impl Fn() -> bool) -> bool {
    let began = Instant::now();
    while !holds() && began.elapsed() < PATIENCE {
        sleep(Duration::from_millis(200)).await;
    }
    holds()
}
