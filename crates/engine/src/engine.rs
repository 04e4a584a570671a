//! The handle that front doors hold.

use std::{fmt, sync::Arc, time::Duration};

use futures::{Stream, stream};
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::{
    BuildError, Builder, Call, Mount, MountStatus, Reply, Resolver, RoomId, ToolInfo,
    activity::{Hub, Subscription},
    catalog::Catalog,
    dispatch,
    order::Lines,
    record::Backlog,
    room::RoomPolicy,
    slots::Slots,
};

/// A set of tools, ready to be listed and called. Clones share everything, the cap on calls too.
#[derive(Clone)]
pub struct Engine {
    pub(crate) shared: Arc<Shared>,
    pub(crate) policy: RoomPolicy,
}

pub(crate) type Filter = Box<dyn Fn(&ToolInfo) -> bool + Send + Sync>;
pub(crate) type Instructions = Box<dyn Fn(&Engine) -> String + Send + Sync>;

pub(crate) struct Shared {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) instructions: Option<Instructions>,
    pub(crate) catalog: watch::Sender<Catalog>,
    pub(crate) filter: Filter,
    pub(crate) timeout: Duration,
    pub(crate) slots: Arc<Slots>,
    pub(crate) backlog: Mutex<Backlog>,
    pub(crate) lines: Lines,
    pub(crate) activity: Hub,
}

impl Engine {
    /// Starts an engine that clients know as `name`, whose tools run against what `resolver` supplies.
    pub fn builder<R: Resolver>(name: &str, resolver: R) -> Builder<R::State> {
        Builder::new(name, resolver)
    }

    /// The same engine with every call bound to `room`: `chat_id` is hidden, and overridden if sent.
    #[must_use]
    pub fn pinned(&self, room: RoomId) -> Self {
        Self { shared: Arc::clone(&self.shared), policy: RoomPolicy::Pinned(room) }
    }

    /// The same engine asking for `chat_id` on every tool but the mounted ones. A pin stays.
    #[must_use]
    pub fn with_room_on_every_tool(&self) -> Self {
        match self.policy {
            RoomPolicy::Pinned(_) => self.clone(),
            _ => Self { shared: Arc::clone(&self.shared), policy: RoomPolicy::EveryTool },
        }
    }

    /// The room that this handle is pinned to.
    pub fn pin(&self) -> Option<&RoomId> {
        match &self.policy {
            RoomPolicy::Pinned(room) => Some(room),
            _ => None,
        }
    }

    /// The name that clients know the server by.
    pub fn name(&self) -> &str {
        &self.shared.name
    }

    /// The version that clients are told.
    pub fn version(&self) -> &str {
        &self.shared.version
    }

    /// How long a call may take.
    pub fn timeout(&self) -> Duration {
        self.shared.timeout
    }

    /// What the model is told about the tools as a whole.
    pub fn instructions(&self) -> Option<String> {
        self.shared.instructions.as_ref().map(|write| write(self)).filter(|text| !text.is_empty())
    }

    /// The tools on offer now. Await [`settled`](Self::settled) first to include mounted ones.
    pub fn tools(&self) -> Vec<Arc<ToolInfo>> {
        let catalog = self.shared.catalog.borrow();
        catalog.registry.listed.iter().map(|tool| tool.info(&self.policy)).collect()
    }

    /// The tool on offer under `name`.
    pub fn tool(&self, name: &str) -> Option<Arc<ToolInfo>> {
        self.shared.catalog.borrow().registry.find(name).map(|tool| tool.info(&self.policy))
    }

    /// Runs a call and answers it, whatever happens: a refusal, a panic, a cancellation or the
    /// deadline each become a [`Reply`] with `is_error`.
    ///
    /// The call arrives, and takes its place in its room's line, here and not when the future is first
    /// polled. Cancel with [`Call::cancel_on`]: dropping the future also drops a write on its way.
    pub fn call(&self, call: Call) -> impl Future<Output = Reply> + Send + use<> {
        dispatch::arrive(self, call)
    }

    /// Listens to every call from now on.
    pub fn activity(&self) -> Subscription {
        self.shared.activity.subscribe()
    }

    /// Makes room for the tools of another server, listed as `<server>__<tool>`.
    ///
    /// # Errors
    /// If a server of that name is mounted already.
    pub fn mount(&self, server: &str) -> Result<Mount, BuildError> {
        Mount::new(Arc::clone(&self.shared), server)
    }

    /// The mounted servers, and whether each is up.
    pub fn mounts(&self) -> Vec<MountStatus> {
        self.shared.catalog.borrow().statuses()
    }

    /// Waits until every mounted server has first been heard from, for at most 10 seconds from its
    /// mounting.
    pub async fn settled(&self) {
        self.heard_from(None).await;
    }

    /// Like [`settled`](Self::settled), but with a `tool` only for the servers that it could belong to.
    pub(crate) async fn heard_from(&self, tool: Option<&str>) {
        let mut catalog = self.shared.catalog.subscribe();
        loop {
            let Some(until) = catalog.borrow_and_update().awaited_until(tool) else { return };
            let _ = tokio::time::timeout_at(until, catalog.changed()).await;
        }
    }

    /// Yields whenever the listing has changed.
    pub fn tool_changes(&self) -> impl Stream<Item = ()> + Send + use<> {
        let catalog = self.shared.catalog.subscribe();
        let seen = catalog.borrow().edition;
        stream::unfold((catalog, seen), |(mut catalog, seen)| async move {
            let edition = catalog.wait_for(|now| now.edition != seen).await.ok()?.edition;
            Some(((), (catalog, edition)))
        })
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut engine = f.debug_struct("Engine");
        engine.field("name", &self.name()).field("pin", &self.pin()).finish_non_exhaustive()
    }
}
