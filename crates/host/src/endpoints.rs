//! A room's endpoint, which is open only while a turn or a session uses it.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use band_mcp_local_server::{
    Endpoint, LocalServer,
    engine::{Engine, RoomId},
    tools::{Caller, Participant, Senders, Supervision},
};
use parking_lot::Mutex;

use crate::{
    files::Depot, reports::Reporter, role::Role, supervisor::RoomSupervisor, workspace::Workspace,
};

pub(crate) struct Endpoints {
    pub(crate) engine: Engine,
    pub(crate) me: Participant,
    pub(crate) role: Role,
    pub(crate) depot: Depot,
    pub(crate) workspace: Workspace,
    senders: Senders,
    server: LocalServer,
    open: Mutex<HashMap<RoomId, Weak<Lease>>>,
}

/// Keeps a room's endpoint open. When it goes, the token is revoked.
pub(crate) struct Lease {
    pub(crate) endpoint: Endpoint,
    pub(crate) supervisor: Arc<RoomSupervisor>,
    /// It is supervised like the endpoint's calls.
    pub(crate) caller: Caller,
    pub(crate) endpoints: Arc<Endpoints>,
}

impl Endpoints {
    pub(crate) fn new(
        server: LocalServer,
        engine: Engine,
        me: Participant,
        senders: Senders,
        role: Role,
        depot: Depot,
        workspace: Workspace,
    ) -> Arc<Self> {
        Arc::new(Self {
            engine,
            me,
            role,
            depot,
            workspace,
            senders,
            server,
            open: Mutex::default(),
        })
    }

    /// The endpoint that the room has, or else a new one with a new token.
    pub(crate) fn lease(self: &Arc<Self>, reporter: Reporter, caller: Caller) -> Arc<Lease> {
        let room = reporter.room.clone();
        let mut open = self.open.lock();
        if let Some(lease) = open.get(&room).and_then(Weak::upgrade) {
            return lease;
        }
        // Its last lease may be in the middle of being dropped, on another thread.
        self.server.close_room(&room);
        let supervisor = Arc::new(RoomSupervisor::new(
            reporter,
            self.me.clone(),
            self.senders.clone(),
            caller.clone(),
        ));
        let supervision = Supervision::new(Arc::clone(&supervisor));
        let lease = Arc::new(Lease {
            endpoint: self.server.open_room_with(&room, &supervision.over(&self.engine)),
            caller: caller.supervised(&supervision),
            endpoints: Arc::clone(self),
            supervisor,
        });
        open.insert(room, Arc::downgrade(&lease));
        lease
    }

    pub(crate) async fn shutdown(&self) {
        self.server.shutdown().await;
    }
}

impl Lease {
    pub(crate) fn reporter(&self) -> &Reporter {
        &self.supervisor.reporter
    }

    pub(crate) fn depot(&self) -> &Depot {
        &self.endpoints.depot
    }

    pub(crate) fn engine(&self) -> &Engine {
        &self.endpoints.engine
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.supervisor.close();
        let room = &self.reporter().room;
        let mut open = self.endpoints.open.lock();
        if open.get(room).is_some_and(|lease| lease.strong_count() == 0) {
            open.remove(room);
            self.endpoints.server.close_room(room);
        }
    }
}
