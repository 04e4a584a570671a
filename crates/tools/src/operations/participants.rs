//! Reading who is in a room.

use std::sync::Arc;

use band_mcp_api::Error as ApiError;
use serde_json::Value;
use tokio::time::Instant;

use crate::{
    caller::Caller,
    error::{Error, Result},
    people::Participant,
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
