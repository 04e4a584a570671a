//! Running a host for Scout, and reading what it has done.

use std::{future::pending, sync::Arc};

use band_mcp_host::{
    Agent, Error, Host, Turn,
    local_server::{
        CachingResolver,
        api::{Client, Key},
        engine::Engine,
        tools::{Band, Catalogue, Group, Scope},
    },
};
use band_mcp_sandbox::{Account, Room};
use band_mcp_tests::{PATIENCE, World, eventually};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::{sync::oneshot, time::timeout};
use tokio_util::task::AbortOnDropHandle;

/// A host with caches of its own, as a process would have.
pub(crate) fn host(world: &World) -> Host {
    host_of(world, &world.scout)
}

pub(crate) fn host_of(world: &World, agent: &Account) -> Host {
    let client = Client::new(world.band.url().parse().unwrap(), Key::new(agent.key()).unwrap());
    let band = Band::new([(Scope::Agent, client)]);
    let tools = Catalogue::embedded().groups([Group::Inbox, Group::Files]).tools();
    let engine = Engine::builder("band", CachingResolver::new(band.clone())).tools(tools).build();
    Host::new(&band, &engine.unwrap())
}

pub(crate) struct Running {
    stop: oneshot::Sender<()>,
    task: AbortOnDropHandle<Result<(), Error>>,
}

pub(crate) fn start(host: Host, agent: impl Agent) -> Running {
    let (stop, stopped) = oneshot::channel();
    let task = tokio::spawn(host.run(agent, async { drop(stopped.await) }));
    Running { stop, task: AbortOnDropHandle::new(task) }
}

impl Running {
    pub(crate) async fn stop(self) {
        self.stop.send(()).unwrap();
        timeout(PATIENCE, self.task).await.unwrap().unwrap().unwrap();
    }

    /// Ends it without a word to Band.
    pub(crate) async fn crash(self) {
        self.task.abort();
        assert!(self.task.await.unwrap_err().is_cancelled());
    }

    pub(crate) async fn failure(self) -> Error {
        timeout(PATIENCE, self.task).await.unwrap().unwrap().unwrap_err()
    }
}

/// The text of each turn that has begun.
#[derive(Clone, Default)]
pub(crate) struct Starts(Arc<Mutex<Vec<String>>>);

impl Starts {
    pub(crate) fn all(&self) -> Vec<String> {
        self.0.lock().clone()
    }

    pub(crate) async fn reach(&self, count: usize) {
        eventually(|| self.all().len() >= count).await;
    }

    /// An agent that repeats what it is told. It fails at "fail", and the first time never ends at "hang".
    /// Given "post to X, then …", it first sends a message to X.
    pub(crate) fn agent(&self) -> impl Agent {
        let starts = self.clone();
        move |turn: Turn| {
            let text = turn.text().to_owned();
            let is_first = !starts.all().contains(&text);
            starts.0.lock().push(text.clone());
            async move {
                let post = text.strip_prefix("post to ").and_then(|it| it.split_once(", then "));
                if let Some((to, _)) = post {
                    let draft = band_mcp_host::local_server::tools::Draft::new("posted", [to]);
                    turn.caller().send(&draft).await?;
                }
                match post.map_or(&*text, |(_, then)| then) {
                    "fail" => Err("it broke".into()),
                    "hang" if is_first => pending().await,
                    _ => Ok(text),
                }
            }
        }
    }
}

/// An MCP client at the turn's endpoint.
pub(crate) async fn tools(turn: &Turn) -> band_mcp_tests::Client {
    band_mcp_tests::Client::over_http(turn.endpoint().url(), turn.endpoint().token()).await
}

/// Has Dana say something to Scout. Returns the message's id.
pub(crate) fn tell(world: &World, room: &Room, text: &str) -> String {
    room.post(&world.dana, text, [&world.scout])
}

/// What Scout has posted.
pub(crate) fn said(room: &Room) -> Vec<String> {
    let lines = room.transcript().into_iter();
    lines.filter_map(|line| Some(line.strip_prefix("dana/scout: ")?.to_owned())).collect()
}

/// What the host has said in its own name.
pub(crate) fn notices(room: &Room) -> Vec<String> {
    let body = |text: &String| Some(text.split_once("[band-mcp] ")?.1.to_owned());
    said(room).iter().filter_map(body).collect()
}

/// The content of each event of this kind.
pub(crate) fn events(room: &Room, kind: &str) -> Vec<String> {
    room.messages().into_iter().filter(|it| it.kind == kind).map(|it| it.content).collect()
}

/// The status of each of Scout's attempts at a message.
pub(crate) fn attempts(world: &World, room: &Room, id: &str) -> Vec<String> {
    let message = room.messages().into_iter().find(|message| message.id == id).unwrap();
    let attempts = &message.metadata["delivery_status"][world.scout.id()]["attempts"];
    let status = |attempt: &Value| attempt["status"].as_str().unwrap().to_owned();
    attempts.as_array().into_iter().flatten().map(status).collect()
}

pub(crate) async fn processed(world: &World, room: &Room, id: &str) {
    eventually(|| attempts(world, room, id).last().is_some_and(|last| last == "success")).await;
}

/// Tells Scout something in Launch, and waits until that is processed. Turns go in order, so all that came
/// before has been dealt with too.
pub(crate) async fn exchange(world: &World, text: &str) -> String {
    let id = tell(world, &world.launch, text);
    processed(world, &world.launch, &id).await;
    id
}

/// Has Dana send Scout a file in Launch, and waits until that is processed.
#[cfg(unix)]
pub(crate) async fn share(world: &World, name: &str, bytes: &[u8]) {
    world.launch.share_file(&world.dana, name, bytes.into(), [&world.scout]);
    let message = world.launch.messages().into_iter().rfind(|it| it.sender == "dana").unwrap();
    processed(world, &world.launch, &message.id).await;
}
