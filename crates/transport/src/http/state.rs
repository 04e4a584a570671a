//! The state that all requests to a server share.

use std::sync::Arc;

use band_mcp_engine::{Engine, RoomId};
use dashmap::DashMap;

use super::{
    allow::Allowed,
    config::{Metrics, SettingNames},
    endpoint::Endpoint,
    keys::Keys,
    usage::Capacity,
};
use crate::lifetime::Lifetime;

pub(super) struct ServerState {
    pub(super) root: Arc<Endpoint>,
    pub(super) rooms: DashMap<RoomId, Arc<Endpoint>>,
    pub(super) allowed: Allowed,
    pub(super) keys: Keys,
    pub(super) capacity: Arc<Capacity>,
    pub(super) metrics: Option<Metrics>,
    pub(super) setting_names: SettingNames,
}

impl ServerState {
    pub(super) fn engine(&self) -> &Engine {
        &self.root.handler.engine
    }

    pub(super) fn open_room(&self, room: &RoomId, engine: &Engine) -> Arc<Endpoint> {
        let open = || self.root.for_room(room, engine);
        Arc::clone(&self.rooms.entry(room.clone()).or_insert_with(open))
    }

    pub(super) fn lifetime(&self) -> &Lifetime {
        &self.root.handler.lifetime
    }
}
