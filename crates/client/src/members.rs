//! Who is in a room: reading that, finding one of them or a peer, and changing it.

use std::{collections::HashSet, sync::Arc, time::Duration};

use band_mcp_api::{Error as ApiError, Id, Request};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::{
    caller::Caller,
    directory::{Directory, labels, quoted},
    error::{Cause, Error, ErrorKind, Result},
    list::{MAX_GATHERED, MAX_PAGE, next_page},
    records::Participant,
    scope::Scope,
};

/// The participants of a room. Hold the [write guard](Caller::write_guard) to change them in order.
#[derive(Debug, Clone, Copy)]
pub struct Members<'a>(&'a Caller);

impl Caller {
    /// Asks Band who is in the room now.
    ///
    /// # Errors
    /// [`NotFound`](crate::ErrorKind::NotFound) if the caller is not in it, or if Band cannot be read.
    pub async fn roster(&self) -> Result<Vec<Participant>> {
        Ok(self.members().read().await?.roster.to_vec())
    }

    /// The room's participants.
    pub fn members(&self) -> Members<'_> {
        Members(self)
    }
}

/// One answer of Band's to who is in a room.
struct Listing {
    records: Vec<Value>,
    /// Those of `records`, and any newcomer whom Band does not list yet.
    roster: Arc<[Participant]>,
}

impl Members<'_> {
    /// Band's whole records of everyone in the room.
    pub async fn records(self) -> Result<Vec<Value>> {
        Ok(self.read().await?.records)
    }

    /// The participant whom an id, a handle or a name means.
    pub async fn find(self, wanted: &str) -> Result<Participant> {
        find_in(&self.read().await?.roster, wanted).cloned()
    }

    /// The participant or peer whom an id, a handle or a name means.
    pub async fn find_peer(self, wanted: &str) -> Result<Participant> {
        self.search_peers(&self.read().await?.roster, wanted).await
    }

    /// Adds a peer to the room as `role`. Also returns whether they were not in it yet.
    pub async fn add(self, wanted: &str, role: &str) -> Result<(Participant, bool)> {
        let Listing { records, roster } = self.read().await?;
        let mut person = self.search_peers(&roster, wanted).await?;
        // Not `roster`, which counts in a newcomer who may have left again.
        if Participant::all(&records).iter().any(|listed| listed.id == person.id) {
            return Ok((person, false));
        }
        let is_new = match self.0.commit(self.addition(&person.id, role)?).await {
            Ok(_) => true,
            Err(failure) if failure.status() == Some(409) => false,
            Err(failure) => return Err(failure),
        };
        person.role = is_new.then(|| role.into());
        self.0.cache().roster.add(person.clone());
        Ok((person, is_new))
    }

    /// Adds someone as `role` in one request, which Band refuses if they are in the room already.
    pub async fn add_by_id(self, id: &Id, role: &str) -> Result<()> {
        let receipt = self.0.write(self.addition(id.as_str(), role)?).await?;
        if let Ok(person) = Participant::deserialize(receipt.data()) {
            self.0.cache().roster.add(person);
        }
        Ok(())
    }

    /// Takes someone out of the room.
    pub async fn remove(self, id: &Id) -> Result<()> {
        let caller = self.0;
        let removal = caller.commit(caller.delete(caller.chat()? / "participants" / id)).await;
        caller.cache().roster.clear();
        removal.map(drop)
    }

    /// The participants that ids, handles or names mean, once each.
    pub(crate) async fn find_all(self, wanted: &[String]) -> Result<Vec<Participant>> {
        let roster = self.read().await?.roster;
        let mut found = Vec::new();
        for wanted in wanted {
            let person = find_in(&roster, wanted)?;
            if !found.contains(person) {
                found.push(person.clone());
            }
        }
        Ok(found)
    }

    /// Like [`Caller::roster`], but callers that ask at the same time share a request.
    pub(crate) async fn shared(self) -> Result<Arc<[Participant]>> {
        let (roster, asked) = (&self.0.cache().roster, Instant::now());
        let _reading = roster.reading.lock().await;
        match roster.people.since(asked) {
            Some(people) => Ok(people),
            None => Ok(self.read().await?.roster),
        }
    }

    /// What it reads becomes the cached roster, and a failure discards that.
    async fn read(self) -> Result<Listing> {
        let caller = self.0;
        let request = caller.get(caller.chat()? / "participants");
        let records = match caller.scope {
            Scope::Human => caller.gather(request.query(&[("limit", MAX_PAGE)])).await,
            Scope::Agent => caller.read(request).await.and_then(|body| match body.data() {
                Value::Array(records) => Ok(records),
                _ => Err(Error::of_read(ApiError::NoList)),
            }),
        };
        let cached = &caller.cache().roster;
        let records = records.inspect_err(|_| cached.people.set(None))?;
        Ok(Listing { roster: cached.replace(Participant::all(&records)), records })
    }

    fn addition(self, id: &str, role: &str) -> Result<Request> {
        let participant = json!({"participant": {"participant_id": id, "role": role}});
        Ok(self.0.post(self.0.chat()? / "participants").json(&participant))
    }

    /// Looks in `roster` and among the peers. A name is trusted only once all who may share it are seen.
    async fn search_peers(self, roster: &[Participant], wanted: &str) -> Result<Participant> {
        let mut known: HashSet<_> = roster.iter().map(|person| person.id.clone()).collect();
        let (mut people, mut searched) = (roster.to_vec(), 0);
        let mut peers = self.0.get("peers").query(&[("page_size", MAX_PAGE)]).pages();
        while Directory(&people[searched..]).by_id_or_handle(wanted).is_none()
            && people.len() < MAX_GATHERED
        {
            let Some(page) = next_page(self.0, &mut peers, Duration::MAX).await? else { break };
            searched = people.len();
            let page = Participant::all(&page);
            people.extend(page.into_iter().filter(|peer| known.insert(peer.id.clone())));
        }
        Directory(&people).find(wanted)?.cloned().ok_or_else(|| {
            let text = format!("{} is not among your peers.", quoted(wanted));
            Error::new(ErrorKind::Misaddressed, text).because(Cause::NotAPeer(self.0.scope))
        })
    }
}

fn find_in<'a>(roster: &'a [Participant], wanted: &str) -> Result<&'a Participant> {
    Directory(roster).find(wanted)?.ok_or_else(|| {
        let text = format!("{} is not in this room. It holds: {}.", quoted(wanted), labels(roster));
        Error::new(ErrorKind::Misaddressed, text)
    })
}
