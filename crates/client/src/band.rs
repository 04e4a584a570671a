//! A Band platform, and what is cached about its rooms.

use std::sync::{Arc, Weak};

use band_mcp_api::Client;
use band_mcp_engine::{RoomId, Tenant};
use dashmap::DashMap;

use crate::{
    account::Account,
    cache::RoomCache,
    error::{Error, ErrorKind},
    options::Options,
    polling::backlogs::Backlogs,
    scope::Scope,
};

/// A Band platform, with a client for each scope in use. Cheap to clone.
#[derive(derive_more::Debug, Clone)]
#[debug("Band {{ rooms: {:?}, .. }}", self.0.live.len())]
pub struct Band(pub(crate) Arc<Platform>);

pub(crate) struct Platform {
    accounts: PerScope<Option<Arc<Account>>>,
    /// Every room that is in use, so that a room has one state even after a resolver has evicted it.
    live: DashMap<RoomId, Weak<RoomState>>,
    tenancy: Option<Tenancy>,
}

/// Every tenant that is in use, so that it has one state even after a resolver has evicted it.
pub(crate) type LiveTenants = Arc<DashMap<Tenant, Weak<Platform>>>;

/// A tenant's entry among the live ones, which ends with its [`Band`].
pub(crate) struct Tenancy {
    pub(crate) live: LiveTenants,
    pub(crate) tenant: Tenant,
}

impl Drop for Tenancy {
    fn drop(&mut self) {
        self.live.remove_if(&self.tenant, |_, band| band.strong_count() == 0);
    }
}

impl Band {
    /// The platform that these clients talk to. A scope without a client cannot be acted as.
    pub fn new(clients: impl IntoIterator<Item = (Scope, Client)>) -> Self {
        Self::with_options(clients, Options::default())
    }

    /// Like [`new`](Self::new), and chooses how it learns of new messages.
    pub fn with_options(
        clients: impl IntoIterator<Item = (Scope, Client)>,
        options: Options,
    ) -> Self {
        let account =
            |(scope, client)| (scope, Account::new(scope, client, options, Backlogs::default()));
        Self::of_accounts(clients.into_iter().map(account), None)
    }

    pub(crate) fn of_accounts(
        given: impl Iterator<Item = (Scope, Account)>,
        tenancy: Option<Tenancy>,
    ) -> Self {
        let mut accounts = PerScope::<Option<Arc<Account>>>::default();
        for (scope, account) in given {
            accounts.0[scope as usize] = Some(Arc::new(account));
        }
        // By default the shards grow with the cores, and each of thousands of tenants has this map.
        Self(Arc::new(Platform { accounts, live: DashMap::with_shard_amount(4), tenancy }))
    }

    /// Whether Band has accepted one of its keys, and not refused it since.
    pub fn is_accepted(&self) -> bool {
        self.0.accounts.0.iter().flatten().any(|account| account.client.is_accepted())
    }

    /// The state of a room. It makes no request, and lasts as long as a clone of it is kept.
    pub fn room(&self, id: &RoomId) -> Room {
        let mut live = self.0.live.entry(id.clone()).or_default();
        Room(live.upgrade().unwrap_or_else(|| {
            let state = self.state(Some(id.clone()));
            *live = Arc::downgrade(&state);
            state
        }))
    }

    /// The state for calls without a room.
    pub fn no_room(&self) -> Room {
        Room(self.state(None))
    }

    pub(crate) fn account(&self, scope: Scope) -> Option<&Arc<Account>> {
        self.0.accounts.of(scope).as_ref()
    }

    pub(crate) fn no_key(&self, scope: Scope) -> Error {
        let text = match self.0.tenancy {
            Some(_) => format!(
                "This request brings no {} key, which is needed in `X-API-Key`.",
                scope.name()
            ),
            None => format!("This server has no {} key.", scope.name()),
        };
        Error::new(ErrorKind::Misconfigured, text)
    }

    fn state(&self, id: Option<RoomId>) -> Arc<RoomState> {
        Arc::new(RoomState { band: self.clone(), id, caches: PerScope::default() })
    }
}

/// What is known about one room: its roster, and the poll that its waiters share. Cheap to clone.
#[derive(derive_more::Debug, Clone)]
#[debug("Room {{ id: {:?}, .. }}", self.0.id)]
pub struct Room(Arc<RoomState>);

struct RoomState {
    band: Band,
    id: Option<RoomId>,
    caches: PerScope<RoomCache>,
}

impl Room {
    pub(crate) fn band(&self) -> &Band {
        &self.0.band
    }

    pub(crate) fn id(&self) -> Option<&RoomId> {
        self.0.id.as_ref()
    }

    pub(crate) fn cache(&self, scope: Scope) -> &RoomCache {
        self.0.caches.of(scope)
    }
}

impl Drop for RoomState {
    fn drop(&mut self) {
        if let Some(id) = &self.id {
            self.band.0.live.remove_if(id, |_, state| state.strong_count() == 0);
        }
    }
}

#[derive(Default)]
struct PerScope<T>([T; 2]);

impl<T> PerScope<T> {
    fn of(&self, scope: Scope) -> &T {
        &self.0[scope as usize]
    }
}
