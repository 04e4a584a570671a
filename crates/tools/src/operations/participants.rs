//! Reading who is in a room, and finding one of them or a peer.

use std::{collections::HashSet, sync::Arc};

use band_mcp_api::Error as ApiError;
use serde_json::Value;
use tokio::time::Instant;

use crate::{
    caller::{Caller, MAX_GATHERED},
    error::{Error, ErrorKind, Result},
    people::{Directory, Participant, labels, quoted},
    scope::Scope,
};

impl Caller {
    /// Asks Band who is in the room now.
    ///
    /// # Errors
    /// [`NotFound`](crate::ErrorKind::NotFound) if the caller is not in it, or if Band cannot be read.
    pub async fn roster(&self) -> Result<Vec<Participant>> {
        Ok(self.participants().await?.1.to_vec())
    }

    /// Band's records of everyone in the room. They become the cached roster; a failure discards it.
    pub(crate) async fn participants(&self) -> Result<(Vec<Value>, Arc<[Participant]>)> {
        let request = self.get(self.chat()? / "participants");
        let records = match self.scope {
            Scope::Human => self.gather(request.query(&[("limit", 100)])).await,
            Scope::Agent => self.read(request).await.and_then(|body| match body.data() {
                Value::Array(records) => Ok(records),
                _ => Err(Error::of_read(ApiError::NoList)),
            }),
        };
        let roster = &self.cache().roster;
        let records = records.inspect_err(|_| roster.people.set(None))?;
        let people = roster.replace(&records);
        Ok((records, people))
    }

    /// The participant that an id, a handle or a name means.
    pub(crate) async fn find_participant(&self, wanted: &str) -> Result<Participant> {
        let roster = self.roster().await?;
        Directory(&roster).find(wanted)?.cloned().ok_or_else(|| {
            let (wanted, present) = (quoted(wanted), labels(roster.iter()));
            let text = format!("{wanted} is not in this room. It holds: {present}.");
            Error::new(ErrorKind::Misaddressed, text)
        })
    }

    /// Looks in `roster` and among the peers. A name is trusted only once all who may share it are seen.
    pub(crate) async fn find_peer(
        &self,
        roster: &[Participant],
        wanted: &str,
    ) -> Result<Participant> {
        let mut known: HashSet<_> = roster.iter().map(|person| person.id.clone()).collect();
        let (mut people, mut searched) = (roster.to_vec(), 0);
        let mut peers = self.get("peers").query(&[("page_size", 100)]).pages();
        while Directory(&people[searched..]).by_id_or_handle(wanted).is_none()
            && people.len() < MAX_GATHERED
        {
            let Some(page) = self.page(&mut peers).await? else { break };
            searched = people.len();
            let new =
                Participant::all(&page).into_iter().filter(|peer| known.insert(peer.id.clone()));
            people.extend(new);
        }
        Directory(&people).find(wanted)?.cloned().ok_or_else(|| {
            let tool =
                if self.scope == Scope::Agent { "band_lookup_peers" } else { "band_list_my_peers" };
            let text = format!(
                "{} is not among your peers. See {tool}; anyone else must first become a contact.",
                quoted(wanted)
            );
            Error::new(ErrorKind::Misaddressed, text)
        })
    }

    /// Like [`roster`](Self::roster), but callers that ask at the same time share a request.
    pub(crate) async fn shared_roster(&self) -> Result<Arc<[Participant]>> {
        let (roster, asked) = (&self.cache().roster, Instant::now());
        let _reading = roster.reading.lock().await;
        match roster.people.since(asked) {
            Some(people) => Ok(people),
            None => Ok(self.participants().await?.1),
        }
    }
}
