use std::{collections::HashMap, mem, sync::Arc};

use parking_lot::{Mutex, RwLock};
use tokio::{sync::mpsc, task::JoinHandle, time::Instant};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    answers::{self, Question, Script},
    api,
    fault::Faults,
    guard::Guard,
    subscriptions::Sockets,
    traffic::Traffic,
    watch,
    world::{ControlMode, MessageId, PersonId, RoomId, Update, World},
};

/// What the server and the public handles share.
pub(crate) struct Platform {
    /// Under one lock, so that pushes leave in the order of the changes, and no join misses one.
    state: Mutex<(World, Sockets)>,
    pub faults: Mutex<Faults>,
    pub traffic: Mutex<Traffic>,
    pub listeners: RwLock<Listeners>,
    pub guard: RwLock<Guard>,
    timers: mpsc::UnboundedSender<Timer>,
    tasks: TaskTracker,
    stop: CancellationToken,
}

/// The caller's closures. They may use the sandbox, so none is ever called under a lock.
#[derive(Default)]
pub(crate) struct Listeners {
    pub watchers: Vec<Watcher>,
    pub scripts: HashMap<PersonId, Script>,
}

/// What is done after a while.
pub(crate) enum Job {
    Answer(Question),
    ExpireWork(RoomId, PersonId),
}

pub(crate) type Timer = (Instant, Job);

type Watcher = Arc<dyn Fn(&str) + Send + Sync>;

impl Platform {
    pub(crate) fn new(guard: Guard) -> (Arc<Self>, mpsc::UnboundedReceiver<Timer>) {
        let (timers, due) = mpsc::unbounded_channel();
        let platform = Self {
            state: Mutex::default(),
            faults: Mutex::default(),
            traffic: Mutex::default(),
            listeners: RwLock::default(),
            guard: RwLock::new(guard),
            timers,
            tasks: TaskTracker::new(),
            stop: CancellationToken::new(),
        };
        (Arc::new(platform), due)
    }

    /// Reads or changes the world, then tells sockets and listeners what changed.
    pub(crate) fn with<T>(&self, act: impl FnOnce(&mut World) -> T) -> T {
        self.with_sockets(|world, _| act(world))
    }

    pub(crate) fn with_sockets<T>(&self, act: impl FnOnce(&mut World, &mut Sockets) -> T) -> T {
        let mut state = self.state.lock();
        let (world, sockets) = &mut *state;
        let result = act(world, sockets);

        let mut lines = Vec::new();
        // A scripted agent that takes up a message makes further updates.
        while !world.updates.is_empty() {
            for update in mem::take(&mut world.updates) {
                if !sockets.is_empty() {
                    api::push(world, sockets, &mut self.faults.lock(), update);
                }
                match update {
                    Update::MessageStored(room, message) => {
                        lines.extend(self.announce(world, room, message));
                    }
                    Update::Control {
                        agent, mode: ControlMode::Play, room: Some(room), ..
                    } => {
                        self.catch_up(world, room, agent);
                    }
                    _ => {}
                }
            }
        }
        for (due, room, agent) in world.expiries.drain(..) {
            self.schedule((due, Job::ExpireWork(room, agent)));
        }
        drop(state);

        if !lines.is_empty() {
            let watchers = self.listeners.read().watchers.clone();
            for line in &lines {
                for watcher in &watchers {
                    watcher(line);
                }
            }
        }
        result
    }

    /// Runs a task until it ends or the sandbox stops.
    pub(crate) fn spawn<T: Send + 'static>(
        &self,
        task: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<Option<T>> {
        self.tasks.spawn(self.stop.clone().run_until_cancelled_owned(task))
    }

    pub(crate) fn stop(&self) {
        self.stop.cancel();
        self.tasks.close();
        // A closure that holds a room or an account would keep the platform alive for ever.
        let _released = mem::take(&mut *self.listeners.write());
    }

    pub(crate) async fn stopped(&self) {
        self.tasks.wait().await;
    }

    /// Hands a new message to the scripted agents. Returns its line, if anyone watches.
    fn announce(&self, world: &mut World, room: RoomId, id: MessageId) -> Option<String> {
        let listeners = self.listeners.read();
        let message = &world.rooms[room].timeline[id];
        let is_watched = !listeners.watchers.is_empty();
        let line = is_watched.then(|| watch::line(&world.people, &world.rooms[room], message));
        let asked: Vec<_> = (message.recipients().filter(|_| !message.is_automatic))
            .filter_map(|agent| listeners.scripts.get_key_value(&agent))
            .collect();
        for (agent, script) in asked {
            let (due, question) = script.begin(world, room, id, *agent);
            self.schedule((due, Job::Answer(question)));
        }
        line
    }

    /// A scripted agent that is resumed answers what it has missed, as a real one does.
    fn catch_up(&self, world: &mut World, room: RoomId, agent: PersonId) {
        let Some(script) = self.listeners.read().scripts.get(&agent).cloned() else { return };
        for message in answers::unanswered(world, room, agent) {
            let (due, question) = script.begin(world, room, message, agent);
            self.schedule((due, Job::Answer(question)));
        }
    }

    fn schedule(&self, timer: Timer) {
        // This fails only after a stop, when nothing is due.
        _ = self.timers.send(timer);
    }
}
