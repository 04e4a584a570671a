use std::{collections::HashMap, mem, sync::Arc};

use parking_lot::{Mutex, RwLock};
use tokio::{sync::mpsc, task::JoinHandle};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    answers::Question,
    fault::Faults,
    traffic::Traffic,
    watch,
    world::{PersonId, World},
};

/// What the server and the public handles share.
pub(crate) struct Platform {
    world: Mutex<World>,
    pub faults: Mutex<Faults>,
    pub traffic: Mutex<Traffic>,
    pub listeners: RwLock<Listeners>,
    questions: mpsc::UnboundedSender<Question>,
    tasks: TaskTracker,
    stop: CancellationToken,
}

/// The caller's closures. They may use the sandbox, so none is ever called under a lock.
#[derive(Default)]
pub(crate) struct Listeners {
    pub watchers: Vec<Watcher>,
    pub answers: HashMap<PersonId, Answer>,
}

type Watcher = Arc<dyn Fn(&str) + Send + Sync>;
type Answer = Arc<dyn Fn(&str) -> String + Send + Sync>;

impl Platform {
    pub(crate) fn new() -> (Arc<Self>, mpsc::UnboundedReceiver<Question>) {
        let (questions, asked) = mpsc::unbounded_channel();
        let platform = Self {
            world: Mutex::default(),
            faults: Mutex::default(),
            traffic: Mutex::default(),
            listeners: RwLock::default(),
            questions,
            tasks: TaskTracker::new(),
            stop: CancellationToken::new(),
        };
        (Arc::new(platform), asked)
    }

    /// Reads or changes the world, then tells the listeners of any message that this stored.
    pub(crate) fn with<T>(&self, act: impl FnOnce(&mut World) -> T) -> T {
        let mut world = self.world.lock();
        let result = act(&mut world);
        if world.unannounced.is_empty() {
            return result;
        }

        let listeners = self.listeners.read();
        let watchers = listeners.watchers.clone();
        let mut lines = Vec::new();
        for (room, message) in mem::take(&mut world.unannounced) {
            let message = &world.rooms[room].timeline[message];
            if !watchers.is_empty() {
                lines.push(watch::line(&world.people, &world.rooms[room], message));
            }
            let asked = message.recipients().filter(|agent| listeners.answers.contains_key(agent));
            for agent in asked.filter(|_| !message.is_automatic) {
                // This fails only after a stop, when no answer is due.
                _ = self.questions.send(Question::new(&world.people, room, message, agent));
            }
        }
        drop((listeners, world));

        for line in &lines {
            for watcher in &watchers {
                watcher(line);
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
}
