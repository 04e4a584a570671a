//! Who is in a room, remembered so that a send is one request.

use std::{sync::Arc, time::Duration};

use band_mcp_api::Error;
use band_mcp_engine::Binding;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::Instant;

use crate::{Outcome, Scope, band::Cached, caller::Caller, failure::Failure, people::Person};

/// How long Band's roster may lag behind an addition that it has accepted.
const LAG: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(crate) struct Roster {
    people: Cached<Arc<[Person]>>,
    newcomers: Mutex<Vec<(Instant, Person)>>,
    /// Held by the one who reads the roster for all that can share it.
    reading: tokio::sync::Mutex<()>,
}

impl Roster {
    pub(crate) fn cached(&self) -> Option<Arc<[Person]>> {
        let people = self.people.get();
        let result = if people.is_some() { "hit" } else { "miss" };
        metrics::counter!("band_mcp_roster_cache_total", "result" => result).increment(1);
        people
    }

    /// Counts `person` in until Band's roster has caught up.
    pub(crate) fn welcome(&self, person: Person) {
        let mut newcomers = self.newcomers.lock();
        newcomers.retain(|(_, known)| known.id != person.id);
        newcomers.push((Instant::now(), person));
        self.people.set(None);
    }

    pub(crate) fn forget(&self) {
        self.newcomers.lock().clear();
        self.people.set(None);
    }

    /// Remembers what Band has just listed.
    pub(crate) fn replace(&self, records: &[Value]) -> Arc<[Person]> {
        let mut people = Person::all(records);
        let mut newcomers = self.newcomers.lock();
        newcomers
            .retain(|(added, new)| added.elapsed() < LAG && people.iter().all(|p| p.id != new.id));
        people.extend(newcomers.iter().map(|(_, person)| person.clone()));
        let people: Arc<[Person]> = people.into();
        self.people.set(Some(Arc::clone(&people)));
        people
    }
}

impl<B: Binding> Caller<'_, B> {
    /// Band's records of everyone in the room. They become the cached roster; a failure discards it.
    pub(crate) async fn participants(&self) -> Outcome<(Vec<Value>, Arc<[Person]>)> {
        let request = self.get(self.chat()? / "participants");
        let records = match self.scope {
            Scope::Human => self.gather(request.query(&[("limit", 100)])).await,
            Scope::Agent => {
                self.read(request).await.map_err(Into::into).and_then(|body| match body.data() {
                    Value::Array(records) => Ok(records),
                    _ => Err(Failure::of_read(Error::NoList).into()),
                })
            }
        };
        let roster = &self.seat().roster;
        let records = records.inspect_err(|_| roster.people.set(None))?;
        let people = roster.replace(&records);
        Ok((records, people))
    }

    pub(crate) async fn fresh_roster(&self) -> Outcome<Arc<[Person]>> {
        Ok(self.participants().await?.1)
    }

    /// A roster that comes from now on. Callers that want one at the same time share a request.
    pub(crate) async fn shared_roster(&self) -> Outcome<Arc<[Person]>> {
        let (roster, asked) = (&self.seat().roster, Instant::now());
        let _reading = roster.reading.lock().await;
        match roster.people.since(asked) {
            Some(people) => Ok(people),
            None => self.fresh_roster().await,
        }
    }
}
