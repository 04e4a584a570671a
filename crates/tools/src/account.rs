//! What one key shares over all its rooms.

use std::{collections::HashMap, sync::Arc};

use band_mcp_api::Client;
use band_mcp_engine::RoomId;
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::{sync::broadcast, time::Instant};

use crate::{
    cached::Cached,
    control::Control,
    options::Options,
    people::Participant,
    polling::{
        backlogs::Backlogs,
        budget::Budget,
        feed::Feed,
        signals::{Signal, Subscription, Topic},
        waiter::Schedule,
    },
    push::{Push, PushedMessage},
    room_list::RoomList,
    scope::Scope,
};

pub(crate) struct Account {
    scope: Scope,
    pub(crate) client: Client,
    pub(crate) options: Options,
    pub(crate) identity: Cached<Identity>,
    pub(crate) budget: Budget,
    pub(crate) backlogs: Backlogs,
    /// The feed of each room's inbox. Unlike a room's other state, it outlasts any cache.
    pub(crate) inboxes: Mutex<HashMap<RoomId, Arc<Feed>>>,
    /// The rooms as last listed, with the time and the socket's signal from just before.
    pub(crate) rooms: Mutex<Option<(Instant, Signal, RoomList)>>,
    push: Push,
}

/// Whom a key belongs to.
#[derive(Clone, Deserialize)]
pub(crate) struct Identity {
    #[serde(flatten)]
    pub(crate) me: Participant,
    #[serde(rename = "owner_uuid")]
    pub(crate) owner_id: Option<String>,
}

impl Identity {
    /// An agent's handle is `owner/agent`, and a person is their own owner.
    pub(crate) fn owner_handle(&self) -> Option<&str> {
        self.me.bare_handle()?.split('/').next()
    }
}

impl Account {
    pub(crate) fn new(scope: Scope, client: Client, options: Options, backlogs: Backlogs) -> Self {
        Self {
            scope,
            client,
            options,
            identity: Cached::default(),
            budget: Budget::new(options.poll_interval),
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

    pub(crate) fn schedule(&self, room: &RoomId) -> Schedule<'_> {
        let subscription = self.subscribe(Topic::Room(room.as_str().to_ascii_lowercase()));
        Schedule { budget: &self.budget, subscription, sweep: self.options.sweep }
    }
}
