//! Who is in a room, remembered so that a send is one request.

use std::{collections::HashSet, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::time::Instant;

use super::cached::Cached;
use crate::records::Participant;

/// How long Band's roster may lag behind an addition that it has accepted.
const LAG: Duration = Duration::from_secs(30);
const MAX_FORMER_MEMBERS: usize = 100;

#[derive(Default)]
pub(crate) struct Roster {
    pub(crate) people: Cached<Arc<[Participant]>>,
    newcomers: Mutex<Vec<(Instant, Participant)>>,
    /// What Band listed last, even if that has been discarded since.
    last_listed: Mutex<Arc<[Participant]>>,
    /// The latest who have left. Their messages stay, and should keep their handles.
    former: Mutex<Vec<Participant>>,
    /// Held while one caller reads the roster for all who wait for it.
    pub(crate) reading: tokio::sync::Mutex<()>,
}

impl Roster {
    pub(crate) fn cached(&self) -> Option<Arc<[Participant]>> {
        let people = self.people.get();
        let result = if people.is_some() { "hit" } else { "miss" };
        metrics::counter!("band_mcp_roster_cache_total", "result" => result).increment(1);
        people
    }

    /// Lists `person` until Band's own roster has caught up.
    pub(crate) fn add(&self, person: Participant) {
        let mut newcomers = self.newcomers.lock();
        newcomers.retain(|(_, known)| known.id != person.id);
        newcomers.push((Instant::now(), person));
        self.people.set(None);
    }

    pub(crate) fn clear(&self) {
        self.newcomers.lock().clear();
        self.people.set(None);
    }

    /// Remembers what Band has just listed.
    pub(crate) fn replace(&self, mut people: Vec<Participant>) -> Arc<[Participant]> {
        let mut newcomers = self.newcomers.lock();
        newcomers
            .retain(|(added, new)| added.elapsed() < LAG && people.iter().all(|p| p.id != new.id));
        people.extend(newcomers.iter().map(|(_, person)| person.clone()));
        let people: Arc<[Participant]> = people.into();
        self.people.set(Some(Arc::clone(&people)));
        self.note_leavers(&people);
        people
    }

    pub(crate) fn former_members(&self) -> Vec<Participant> {
        self.former.lock().clone()
    }

    fn note_leavers(&self, present: &Arc<[Participant]>) {
        let before = std::mem::replace(&mut *self.last_listed.lock(), Arc::clone(present));
        let ids: HashSet<_> = present.iter().map(|person| &person.id).collect();
        let mut former = self.former.lock();
        former.retain(|person| !ids.contains(&person.id));
        former.extend(before.iter().filter(|person| !ids.contains(&person.id)).cloned());
        let excess = former.len().saturating_sub(MAX_FORMER_MEMBERS);
        former.drain(..excess);
    }
}
