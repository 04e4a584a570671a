use band_mcp_api::Key;
use band_mcp_sandbox::{Account, Room, Sandbox};
use band_mcp_tools::{Band, Options, Scope};

use crate::{Client, Server, eventually};

/// A sandbox in which a user and two of her agents share a room.
#[derive(Debug)]
pub struct World {
    /// The platform.
    pub band: Sandbox,
    /// `dana`, whom the human scope acts as.
    pub dana: Account,
    /// `dana/scout`, whom the agent scope acts as.
    pub scout: Account,
    /// `dana/ivy`, who says nothing by itself.
    pub ivy: Account,
    /// "Launch", which Scout owns and all three are in.
    pub launch: Room,
}

impl World {
    /// Starts the sandbox on the test's runtime.
    pub async fn new() -> Self {
        let band = Sandbox::start().await.unwrap();
        let dana = band.user("dana");
        let (scout, ivy) = (band.agent("scout", &dana), band.agent("ivy", &dana));
        let launch = band.room("Launch", [&scout, &dana, &ivy]);
        Self { band, dana, scout, ivy, launch }
    }

    /// Another room with all three in it.
    pub fn room(&self, title: &str) -> Room {
        self.band.room(title, [&self.scout, &self.dana, &self.ivy])
    }

    /// What the tools run against, with Scout's key and Dana's.
    pub fn platform(&self) -> Band {
        self.platform_with(Options::default())
    }

    /// Like [`platform`](Self::platform), listening as `options` say.
    pub fn platform_with(&self, options: Options) -> Band {
        self.platform_of(&self.scout, &self.dana, options)
    }

    /// Like [`server`](Self::server), listening as `options` say.
    pub fn server_with(&self, options: Options) -> Server {
        Server::new(self.platform_with(options))
    }

    /// A server with every tool, for Scout and Dana. Each has state of its own, as a process would.
    pub fn server(&self) -> Server {
        Server::new(self.platform())
    }

    /// A server with every tool, for others.
    pub fn server_of(&self, agent: &Account, user: &Account) -> Server {
        Server::new(self.platform_of(agent, user, Options::default()))
    }

    /// A client of a new [`server`](Self::server), for the tools that need no room.
    pub async fn client(&self) -> Client {
        self.server().connect().await
    }

    /// A client of a new [`server`](Self::server), whose calls go to Launch.
    pub async fn client_in_launch(&self) -> Client {
        self.client().await.in_room(&self.launch)
    }

    /// Has Ivy say something to Scout in Launch. Returns the message's id.
    pub fn ivy_says(&self, text: &str) -> String {
        self.launch.post(&self.ivy, text, [&self.scout])
    }

    /// How many pages of messages were asked for.
    pub fn polls(&self) -> usize {
        self.band.requests("GET", "/messages")
    }

    /// How many attempts were made to post a message.
    pub fn posts(&self) -> usize {
        self.band.requests("POST", "/messages")
    }

    /// How many times a roster was asked for.
    pub fn roster_reads(&self) -> usize {
        self.band.requests("GET", "/participants")
    }

    /// Waits until Band gets another request for messages.
    pub async fn next_poll(&self) {
        let before = self.polls();
        eventually(|| self.polls() > before).await;
    }

    fn platform_of(&self, agent: &Account, user: &Account, options: Options) -> Band {
        let clients = [(Scope::Agent, agent), (Scope::Human, user)].map(|(scope, account)| {
            let (url, key) = (self.band.url().parse().unwrap(), Key::new(account.key()).unwrap());
            (scope, band_mcp_api::Client::new(url, key))
        });
        Band::with_options(clients, options)
    }
}
