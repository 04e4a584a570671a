use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
};

use crate::{
    Account, Fault, Feature, Room,
    answers::{Script, USUAL_DELAY},
    guard::{Guard, InvalidHost},
    platform::Platform,
    server, socket, timers,
    world::Role,
};

/// A Band platform that lives in memory and serves its REST API and its socket.
///
/// It starts empty and runs on the caller's Tokio runtime. Dropping it stops it.
#[derive(derive_more::Debug)]
#[debug("Sandbox {{ url: {url:?}, .. }}")]
pub struct Sandbox {
    pub(crate) platform: Arc<Platform>,
    url: String,
}

impl Sandbox {
    /// Starts on a free loopback port.
    ///
    /// # Errors
    ///
    /// If no socket can be opened.
    pub async fn start() -> io::Result<Self> {
        Self::bind((Ipv4Addr::LOCALHOST, 0).into()).await
    }

    /// Starts on the given address. It is listening when this returns.
    ///
    /// # Errors
    ///
    /// If the address is taken or cannot be bound.
    #[expect(clippy::unused_async, reason = "being async ensures that there is a runtime")]
    pub async fn bind(address: SocketAddr) -> io::Result<Self> {
        let listener = server::listen(address)?;
        let url = format!("http://{}", listener.local_addr()?);
        let (platform, due) = Platform::new(Guard::bound_to(address.ip()));
        platform.spawn(server::accept(Arc::clone(&platform), listener));
        platform.spawn(timers::run(Arc::clone(&platform), due));
        Ok(Self { platform, url })
    }

    /// The base URL, such as `http://127.0.0.1:40123`: no trailing slash and no `/api/v1`.
    /// On loopback it is also the address of the page.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The socket's URL, such as `ws://127.0.0.1:40123/api/v1/socket/websocket`.
    pub fn socket_url(&self) -> String {
        self.url.replacen("http", "ws", 1) + socket::PATH
    }

    /// Lets requests carry this name in `Host` and `Origin`, beside the loopback names.
    ///
    /// The pattern is `name`, `name:port`, `name:*` for any port or none, or `*`.
    /// Whoever reaches the sandbox under that name can read every user's key from its page.
    ///
    /// # Errors
    ///
    /// If the pattern has none of these forms.
    pub fn allow_host(&self, pattern: &str) -> Result<(), InvalidHost> {
        self.platform.guard.write().allow(pattern)
    }

    /// Stops serving, and returns once the port is free and every connection is closed.
    ///
    /// Requests in flight are cut off. The world can still be inspected afterwards.
    pub async fn shutdown(&self) {
        self.platform.stop();
        self.platform.stopped().await;
    }

    /// The user with this handle, created if need be and named after it: `dana` is "Dana".
    pub fn user(&self, handle: &str) -> Account {
        let user = self.platform.with(|world| world.user(handle));
        Account::new(&self.platform, user)
    }

    /// The agent `owner/slug`, created if need be and named after its slug.
    pub fn agent(&self, slug: &str, owner: &Account) -> Account {
        let owner = owner.within(&self.platform);
        let agent = self.platform.with(|world| world.agent(slug, owner));
        Account::new(&self.platform, agent)
    }

    /// The user or agent with this handle, such as one that a client registered.
    pub fn find_account(&self, handle: &str) -> Option<Account> {
        let person = self.platform.with(|world| world.people.by_handle(handle))?;
        Some(Account::new(&self.platform, person))
    }

    /// Makes two accounts contacts, so that each may add the other to rooms.
    pub fn connect(&self, one: &Account, other: &Account) {
        let (one, other) = (one.within(&self.platform), other.within(&self.platform));
        self.platform.with(|world| world.connect(one, other));
    }

    /// Creates a room. The first member is its owner.
    pub fn room<'a>(&self, title: &str, members: impl IntoIterator<Item = &'a Account>) -> Room {
        self.open_room(uuid::Uuid::new_v4().to_string(), title, members)
    }

    /// The room with this id, such as one that a client created.
    pub fn find_room(&self, id: &str) -> Option<Room> {
        let room = self.platform.with(|world| world.rooms.find(id))?;
        Some(Room::new(&self.platform, room))
    }

    /// Has `agent` answer whoever mentions it, about 150 ms later, with a mention of the sender.
    ///
    /// `answer` gets the text without its mention markers. An answer is never answered in turn,
    /// so two such agents cannot loop. An agent that has left stays silent, and one that is stopped
    /// answers once it is resumed.
    /// Like a real agent, it marks the message and shows the working indicator.
    pub fn answer_with(
        &self,
        agent: &Account,
        answer: impl Fn(&str) -> String + Send + Sync + 'static,
    ) {
        let answer = Arc::new(answer);
        self.script(agent, Script { answer, delay: USUAL_DELAY, hears_mentions: false });
    }

    /// Tells the agent's socket to cancel the turns that it is running, in every room.
    pub fn interrupt(&self, agent: &Account) {
        let agent = agent.within(&self.platform);
        self.platform.with(|world| world.interrupt(agent, None));
    }

    /// The topics that the account's sockets have joined, such as `chat_room:lobby`.
    pub fn topics(&self, account: &Account) -> Vec<String> {
        let person = account.within(&self.platform);
        self.platform.with_sockets(|_, sockets| {
            sockets.of(person).into_iter().flat_map(|id| sockets.topics(id)).cloned().collect()
        })
    }

    /// Cuts the account's sockets without a close frame, as a network failure would.
    pub fn drop_sockets(&self, account: &Account) {
        let person = account.within(&self.platform);
        self.platform.with_sockets(|_, sockets| {
            for id in sockets.of(person) {
                sockets.disconnect(id);
            }
        });
    }

    /// Turns a feature on or off, for every account.
    pub fn set_feature(&self, feature: Feature, on: bool) {
        self.platform.with(|world| world.set_feature(feature, on));
    }

    /// Applies a fault to the requests or pushes that come from now on, beside any already active.
    pub fn inject(&self, fault: Fault) {
        self.platform.faults.lock().add(fault);
    }

    /// Ends every fault. Requests that are already delayed or held stay so.
    pub fn clear_faults(&self) {
        self.platform.faults.lock().clear();
    }

    /// How many requests have come with this method (`"*"` for any) and this text in their path.
    ///
    /// The query is not part of the path. Refused and faulted requests count too. After 100,000
    /// distinct paths, new ones are counted without the UUIDs in them, to keep memory bounded.
    pub fn requests(&self, method: &str, path_contains: &str) -> usize {
        self.platform.traffic.lock().count(method, path_contains)
    }

    /// Calls `watcher` with a line for each message or event stored from now on.
    ///
    /// A line reads `[Lobby] dana/scout: @dana/echo hello` and is safe to print: control
    /// characters are escaped and long text is cut. The watcher may use the sandbox.
    pub fn watch(&self, watcher: impl Fn(&str) + Send + Sync + 'static) {
        self.platform.listeners.write().watchers.push(Arc::new(watcher));
    }

    pub(crate) fn script(&self, agent: &Account, script: Script) {
        let agent = agent.within(&self.platform);
        self.platform.listeners.write().scripts.insert(agent, script);
        self.platform.with(|world| world.set_scripted(agent));
    }

    pub(crate) fn open_room<'a>(
        &self,
        id: String,
        title: &str,
        members: impl IntoIterator<Item = &'a Account>,
    ) -> Room {
        let members = Account::all_within(members, &self.platform);
        let room = self.platform.with(|world| {
            let room = world.open_room(id, Some(title.to_owned()));
            for (place, member) in members.into_iter().enumerate() {
                world.join(room, member, if place == 0 { Role::Owner } else { Role::Member });
            }
            room
        });
        Room::new(&self.platform, room)
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.platform.stop();
    }
}
