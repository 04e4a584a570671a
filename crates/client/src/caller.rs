//! Making requests to Band as one scope, within a deadline and a cancellation.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use band_mcp_api::{BaseUrl, Error as ApiError, Id, Path, Request, Response};
use band_mcp_engine::{Context, RoomId, WriteTracker};
use futures::FutureExt;
use serde_json::json;

use crate::{
    account::Account,
    band::Room,
    bounds::{Bounds, WriteGuard},
    cache::RoomCache,
    error::{Cause, Error, ErrorKind, Result},
    records::{Body, Feature},
    scope::Scope,
    supervisor::Supervision,
};

/// An agent or a person, acting in one room. It comes from [`Room::acting_as`], and is cheap to clone.
///
/// A read is retried while time is left. A write is repeated only where Band cannot have stored it.
/// Without a [deadline](Self::deadline), each request gets 30 seconds.
#[derive(derive_more::Debug, Clone)]
#[must_use]
#[debug("Caller {{ scope: {scope:?}, room: {:?}, .. }}", self.room.id())]
pub struct Caller {
    pub(crate) scope: Scope,
    pub(crate) room: Room,
    pub(crate) bounds: Bounds,
    pub(crate) account: Arc<Account>,
    pub(crate) feature: Option<Feature>,
}

impl Room {
    /// Acts in this room as the agent or as the person. It makes no request.
    ///
    /// # Errors
    /// [`ErrorKind::Misconfigured`], if the [`Band`](crate::Band) has no client for `scope`.
    pub fn acting_as(&self, scope: Scope) -> Result<Caller> {
        let band = self.band();
        let account = band.account(scope).cloned().ok_or_else(|| band.no_key(scope))?;
        Ok(Caller { scope, room: self.clone(), bounds: Bounds::default(), account, feature: None })
    }
}

/// Choosing where and within which bounds it acts.
impl Caller {
    /// Ends every operation by `deadline`.
    pub fn deadline(mut self, deadline: Instant) -> Self {
        self.bounds.deadline = Some(deadline.into());
        self
    }

    /// Ends every operation with [`ErrorKind::Cancelled`] once `signal` completes. A write that is on
    /// its way still finishes and reports its outcome, which dropping its future would lose.
    pub fn cancel_on(mut self, signal: impl Future<Output = ()> + Send + 'static) -> Self {
        self.bounds.cancel = Some(signal.boxed().shared());
        self
    }

    /// Acts as part of an engine's call: within its deadline and cancellation, and with each write
    /// taking its [turn](Context::turn), which the tool must not hold itself.
    /// A message that the call, or one that it overlaps, has already sent is not posted again.
    pub fn in_call<S, B>(mut self, cx: &Context<S, B>) -> Self {
        self.bounds.call = Arc::new(cx.without_state());
        self.bounds.arrived = Some(cx.arrived());
        self.bounds.deadline = Some(tokio::time::Instant::now() + cx.time_left());
        match cx.extension::<Supervision>() {
            Some(supervision) => self.supervised(supervision),
            None => self,
        }
    }

    /// Reports each of its writes to `tracker`.
    pub fn tracking(mut self, tracker: WriteTracker) -> Self {
        self.bounds.writes = tracker;
        self
    }

    /// Has a supervisor see its operations, and decide about them.
    pub fn supervised(mut self, supervision: &Supervision) -> Self {
        self.bounds.supervise(supervision.clone());
        self
    }

    /// Has a 404 checked against the plan, which may lack `feature`.
    pub fn needing(self, feature: Feature) -> Self {
        Self { feature: Some(feature), ..self }
    }

    /// The same caller, in another room.
    pub fn in_room(&self, room: &RoomId) -> Self {
        Self { room: self.room.band().room(room), ..self.clone() }
    }

    /// Whom it acts as.
    pub fn scope(&self) -> Scope {
        self.scope
    }

    /// Where its requests go.
    pub fn base_url(&self) -> &BaseUrl {
        self.account.client.base_url()
    }

    /// The same caller without its bounds, for work that others depend on too.
    pub(crate) fn unbounded(&self) -> Self {
        Self { bounds: Bounds::default(), ..self.clone() }
    }

    pub(crate) fn require_agent(&self, to: &str) -> Result<()> {
        match self.scope {
            Scope::Agent => Ok(()),
            Scope::Human => {
                Err(Error::new(ErrorKind::InvalidInput, format!("Only an agent can {to}.")))
            }
        }
    }

    pub(crate) fn cache(&self) -> &RoomCache {
        self.room.cache(self.scope)
    }

    /// The room's id, once it is known to be valid.
    pub(crate) fn room_id(&self) -> Result<&RoomId> {
        self.chat_id()?;
        self.room.id().ok_or_else(|| Error::invalid("chat_id", "is required"))
    }
}

/// Making a request of one's own. Every path is relative to the scope's part of Band's API.
impl Caller {
    /// The room's id, checked for use in a URL.
    pub fn chat_id(&self) -> Result<Id> {
        let id = checked_id("chat_id", self.room.id().map_or("", RoomId::as_str));
        id.map_err(|error| error.because(Cause::InvalidRoomId(self.scope)))
    }

    /// The room's path.
    pub fn chat(&self) -> Result<Path> {
        Ok(Path::from("chats") / &self.chat_id()?)
    }

    /// A `GET` of `path`.
    pub fn get(&self, path: impl Into<Path>) -> Request {
        self.bounds.traced(self.account.client.get(self.root() / path.into()))
    }

    /// A `POST` to `path`.
    pub fn post(&self, path: impl Into<Path>) -> Request {
        self.bounds.traced(self.account.client.post(self.root() / path.into()))
    }

    /// A `PUT` to `path`.
    pub fn put(&self, path: impl Into<Path>) -> Request {
        self.bounds.traced(self.account.client.put(self.root() / path.into()))
    }

    /// A `PATCH` of `path`.
    pub fn patch(&self, path: impl Into<Path>) -> Request {
        self.bounds.traced(self.account.client.patch(self.root() / path.into()))
    }

    /// A `DELETE` of `path`.
    pub fn delete(&self, path: impl Into<Path>) -> Request {
        self.bounds.traced(self.account.client.delete(self.root() / path.into()))
    }

    /// The time that the next request may take.
    pub fn time_left(&self) -> Duration {
        self.bounds.time_left()
    }

    /// Sends a request that changes nothing.
    pub async fn fetch(&self, request: Request) -> Result<Response> {
        // Boxed, or each of thousands of waits would keep the room for this large future all the while.
        let sending = Box::pin(async {
            let sent = request.send(self.time_left()).await;
            self.outcome(sent, Error::of_read).await
        });
        self.bounds.unless_cancelled(sending).await
    }

    /// Like [`fetch`](Self::fetch), for a reply in JSON.
    pub async fn read(&self, request: Request) -> Result<Body> {
        self.fetch(request).await?.json().map(Body).map_err(Error::of_read)
    }

    /// Waits until it may write to the room. Hold the guard over writes that must keep their order.
    pub async fn write_guard(&self) -> Result<WriteGuard> {
        self.bounds.write_guard().await
    }

    /// Sends a write, and sees it through even if the caller cancels meanwhile.
    pub async fn commit(&self, request: Request) -> Result<Response> {
        let request = self.bounds.tracked(request);
        let sending = request.send_unless(self.time_left(), self.bounds.cancelled());
        let sent = self.bounds.call.uninterrupted(Box::pin(sending)).await;
        self.outcome(sent, Error::of_write).await
    }

    /// Like [`commit`](Self::commit), for a receipt in JSON. One that cannot be read never fails a
    /// stored write.
    pub async fn write(&self, request: Request) -> Result<Body> {
        let receipt = self.commit(request).await?.json().unwrap_or_else(|_| {
            self.bounds.note("receipt", "Band accepted this without a receipt. Do not repeat it.");
            json!({"data": {"success": true}})
        });
        Ok(Body(receipt))
    }

    /// A single write that keeps its order among the room's others.
    pub async fn write_in_turn(&self, request: Request) -> Result<Body> {
        let _guard = self.write_guard().await?;
        self.write(request).await
    }

    fn root(&self) -> Path {
        Path::from(if self.scope == Scope::Agent { "agent" } else { "me" })
    }

    async fn outcome(
        &self,
        sent: Result<Response, ApiError>,
        describe: fn(ApiError) -> Error,
    ) -> Result<Response> {
        let failure = match sent {
            Ok(response) => {
                self.bounds.record_request_id(response.request_id());
                if response.was_filtered() {
                    self.bounds.note_filtering();
                }
                return Ok(response);
            }
            Err(failure) => failure,
        };
        if let Some(feature) = self.feature.filter(|_| failure.status() == Some(404))
            && let Err(missing) = self.profile().require(feature).await
        {
            self.bounds.record_failure(&failure);
            return Err(with_request_id(missing, failure));
        }
        Err(self.failure(failure, describe))
    }

    pub(crate) fn failure(&self, failure: ApiError, describe: fn(ApiError) -> Error) -> Error {
        self.bounds.record_failure(&failure);
        let error = describe(failure);
        let may_be_the_room = error.kind() == ErrorKind::NotFound && self.room.id().is_some();
        if may_be_the_room { error.because(Cause::NotFoundInRoom(self.scope)) } else { error }
    }
}

fn with_request_id(mut error: Error, request: ApiError) -> Error {
    if let Some(id) = request.refusal().and_then(|refusal| refusal.request_id.as_ref()) {
        error = error.suffixed(&format!("(request {id})"));
    }
    error.with_request(request)
}

pub(crate) fn checked_id(name: &str, id: &str) -> Result<Id> {
    id.parse().map_err(|rule| Error::invalid(name, &format!("is not valid: {rule}")))
}
