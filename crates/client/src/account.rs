//! What one key shares over all its rooms.

use std::{collections::HashMap, sync::Arc};

use band_mcp_api::Client;
use band_mcp_engine::RoomId;
use parking_lot::Mutex;
use tokio::{sync::broadcast, time::Instant};

use crate::{
    cache::Cached,
    options::Options,
    polling::{
        backlogs::Backlogs,
        budget::Budget,
        feed::Feed,
        signals::{Signal, Subscription, Topic},
    },
    push::{Control, Push, PushedMessage},
    records::{Identity, RoomList},
    scope::Scope,
};

pub(crate) struct Account {
    scope: Scope,
    pub(crate) client: Client,
    pub(crate) options: Options,
    pub(crate) identity: Cached<Identity>,
    pub(crate) budget: Arc<Budget>,
    pub(crate) backlogs: Backlogs,
    /// The feed of each room's inbox. Unlike a room's other state, it outlasts any cache.
    pub(crate) inboxes: Mutex<HashMap<RoomId, Arc<Feed>>>,
    /// The rooms as last listed, with the time and the socket's signal from just before.
    pub(crate) rooms: Mutex<Option<(Instant, Signal, RoomList)>>,
    push: Push,
}

impl Account {
    pub(crate) fn new(scope: Scope, client: Client, options: Options, backlogs: Backlogs) -> Self {
        Self {
            scope,
            client,
            options,
            identity: Cached::default(),
            budget: Arc::new(Budget::new(options.poll_interval)),
            backlogs,
            inboxes: Mutex::default(),
            rooms: Mutex::default(),
            push: Push::default(),
        }
    }

    pub(crate) fn subscribe(&self, topic: Topic) -> Subscription {
        if self.uses_push() {
            self.push.subscribe(&self.client, self.scope, topic)
        } else {
            Subscription::default()
        }
    }

    pub(crate) fn control(&self) -> Control {
        self.push.control(&self.client, self.scope)
    }

    /// The messages that the socket brings from now on, if it is in use.
    pub(crate) fn pushed_messages(&self) -> Option<broadcast::Receiver<PushedMessage>> {
        self.uses_push().then(|| self.push.messages(&self.client, self.scope))
    }

    fn uses_push(&self) -> bool {
        self.options.push || self.push.is_started()
    }
}
