//! The handle that front doors hold.

use std::{any::Any, sync::Arc, time::Duration};

use futures::{Stream, stream};
use tokio::sync::watch;

use crate::{
    MountStatus, RoomId, Tenant, ToolInfo,
    activity::{Publisher, Subscription},
    backlog::Backlog,
    listing::{Filter, Listing},
    order::RoomQueues,
    room::RoomPolicy,
    slots::Slots,
};

/// A set of tools, ready to be listed and called. Clones share everything, the limit on calls too.
#[derive(derive_more::Debug, Clone)]
#[debug("Engine {{ name: {:?}, pin: {:?}, .. }}", self.name(), self.pin())]
pub struct Engine {
    pub(crate) shared: Arc<Shared>,
    pub(crate) policy: RoomPolicy,
    pub(crate) tenant: Option<Tenant>,
    pub(crate) extension: Option<Arc<dyn Any + Send + Sync>>,
}

pub(crate) type ExplainHidden = Box<dyn Fn(&str) -> Option<String> + Send + Sync>;
pub(crate) type Instructions = Box<dyn Fn(&Engine) -> String + Send + Sync>;

pub(crate) struct Shared {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) instructions: Option<Instructions>,
    pub(crate) listing: watch::Sender<Listing>,
    pub(crate) filter: Filter,
    pub(crate) explain_hidden: ExplainHidden,
    pub(crate) timeout: Duration,
    pub(crate) slots: Arc<Slots>,
    pub(crate) backlog: Backlog,
    pub(crate) queues: RoomQueues,
    pub(crate) activity: Publisher,
    /// The span in which it was built. Its calls are logged there, whichever task serves them.
    pub(crate) span: tracing::Span,
}

impl Engine {
    /// The same engine with every call bound to `room`: `chat_id` is hidden, and overridden if sent.
    #[must_use]
    pub fn pinned(&self, room: RoomId) -> Self {
        Self { policy: RoomPolicy::Pinned(room), ..self.clone() }
    }

    /// The same engine asking for `chat_id` on every tool but the mounted ones. A pin stays.
    #[must_use]
    pub fn with_room_on_every_tool(&self) -> Self {
        match self.policy {
            RoomPolicy::Pinned(_) => self.clone(),
            _ => Self { policy: RoomPolicy::EveryTool, ..self.clone() },
        }
    }

    /// The same engine with every call made for `tenant`, which the [resolver](crate::Resolver::resolve_for) sees.
    /// It has queues of its own, and only a share of each limit on calls.
    ///
    /// Mounted tools have no resolver, so every tenant can call them.
    #[must_use]
    pub fn for_tenant(&self, tenant: Tenant) -> Self {
        Self { tenant: Some(tenant), ..self.clone() }
    }

    /// The same engine with `value` on every call, where a tool finds it by
    /// [its type](crate::Context::extension). So one endpoint's calls can be told from another's.
    #[must_use]
    pub fn with_extension(&self, value: impl Any + Send + Sync) -> Self {
        Self { extension: Some(Arc::new(value)), ..self.clone() }
    }

    /// The tenant that this handle makes its calls for.
    pub fn tenant(&self) -> Option<&Tenant> {
        self.tenant.as_ref()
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

    /// What the model is told about the tools as a whole: the engine's own words, then each mounted
    /// server's.
    pub fn instructions(&self) -> Option<String> {
        let own = self.shared.instructions.as_ref().map(|write| write(self));
        let mounted = self.mounts().into_iter().filter_map(|server| server.instructions);
        let parts = own.into_iter().filter(|text| !text.is_empty()).chain(mounted);
        parts.reduce(|text, part| text + "\n\n" + &part)
    }

    /// The tools on offer now. Await [`settled`](Self::settled) first to include mounted ones.
    pub fn tools(&self) -> Vec<Arc<ToolInfo>> {
        let listing = self.shared.listing.borrow();
        listing.registry.listed.iter().map(|tool| tool.info(&self.policy)).collect()
    }

    /// The tool on offer under `name`.
    pub fn tool(&self, name: &str) -> Option<Arc<ToolInfo>> {
        self.shared.listing.borrow().registry.find(name).map(|tool| tool.info(&self.policy))
    }

    /// Listens to every call from now on or, on a [tenant's handle](Self::for_tenant), to that tenant's.
    pub fn activity(&self) -> Subscription {
        self.shared.activity.subscribe(self.tenant().cloned())
    }

    /// The mounted servers, and whether each is up.
    pub fn mounts(&self) -> Vec<MountStatus> {
        self.shared.listing.borrow().statuses()
    }

    /// Waits until every mounted server has first listed its tools or failed, for at most 10 seconds from its
    /// mounting.
    pub async fn settled(&self) {
        self.wait_for_first_listing(None).await;
    }

    /// Like [`settled`](Self::settled), but given a `tool`, waits only for servers that could have it.
    pub(crate) async fn wait_for_first_listing(&self, tool: Option<&str>) {
        let mut listing = self.shared.listing.subscribe();
        loop {
            let Some(until) = listing.borrow_and_update().awaited_until(tool) else { return };
            let _ = tokio::time::timeout_at(until, listing.changed()).await;
        }
    }

    /// Yields whenever the listing has changed.
    pub fn tool_changes(&self) -> impl Stream<Item = ()> + Send + use<> {
        let listing = self.shared.listing.subscribe();
        let seen = listing.borrow().revision;
        stream::unfold((listing, seen), |(mut listing, seen)| async move {
            let revision = listing.wait_for(|now| now.revision != seen).await.ok()?.revision;
            Some(((), (listing, revision)))
        })
    }
}
