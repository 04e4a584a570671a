//! Making requests to Band as one scope, within a deadline and a cancellation.

mod pages;

use std::{sync::Arc, time::Instant};

use band_mcp_api::{BaseUrl, Error as ApiError, Id, Path, Request, Response};
use band_mcp_engine::{Context, RoomId};
use futures::{FutureExt, future::BoxFuture};
use serde::Deserialize;
use serde_json::{Value, json};

pub(crate) use self::pages::{MAX_GATHERED, shrinking};
use crate::{
    account::{Account, Identity},
    band::{Room, RoomCache},
    body::Body,
    call_context::CallContext,
    error::{Error, ErrorKind, Result},
    plan::Feature,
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
    pub(crate) context: CallContext,
    pub(crate) account: Arc<Account>,
    feature: Option<Feature>,
}

impl Room {
    /// Acts in this room as the agent or as the person. It makes no request.
    ///
    /// # Errors
    /// [`ErrorKind::Misconfigured`], if the [`Band`](crate::Band) has no client for `scope`.
    pub fn acting_as(&self, scope: Scope) -> Result<Caller> {
        let account =
            self.band().account(scope).cloned().ok_or_else(|| self.band().no_key(scope))?;
        let context = CallContext::default();
        Ok(Caller { scope, room: self.clone(), context, account, feature: None })
    }
}

impl Caller {
    /// Ends every operation by `deadline`.
    pub fn deadline(mut self, deadline: Instant) -> Self {
        self.context.deadline = Some(deadline.into());
        self
    }

    /// Ends every operation with [`ErrorKind::Cancelled`] once `signal` completes. A write that is on
    /// its way still finishes and reports its outcome, which dropping its future would lose.
    pub fn cancel_on(mut self, signal: impl Future<Output = ()> + Send + 'static) -> Self {
        self.context.cancel = Some(signal.boxed().shared());
        self
    }

    /// Acts as part of a tool call, as Band's own tools do: within its deadline and cancellation, and
    /// with each write taking its [turn](Context::turn), which the tool must not hold itself.
    /// A message that the call, or one that it overlaps, has already sent is not posted again.
    pub fn in_call<S, B>(mut self, cx: &Context<S, B>) -> Self {
        self.context.tool = Some(Arc::new(cx.without_state()));
        if let Some(supervision) = cx.extension::<Supervision>() {
            self.context.supervise(supervision.clone());
        }
        self.deadline(tokio::time::Instant::now().into_std() + cx.time_left())
    }

    /// Has a supervisor see its operations, and decide about them.
    pub fn supervised(mut self, supervision: &Supervision) -> Self {
        self.context.supervise(supervision.clone());
        self
    }

    /// Where its requests go.
    pub fn base_url(&self) -> &BaseUrl {
        self.account.client.base_url()
    }

    /// Has a 404 checked against the plan, which may lack `feature`.
    pub(crate) fn needing(self, feature: Feature) -> Self {
        Self { feature: Some(feature), ..self }
    }

    /// The same caller, in another room.
    pub fn in_room(&self, room: &RoomId) -> Self {
        Self { room: self.room.band().room(room), ..self.clone() }
    }

    pub(crate) fn require_agent(&self, to: &str) -> Result<()> {
        let refusal = || Error::new(ErrorKind::InvalidInput, format!("Only an agent can {to}."));
        (self.scope == Scope::Agent).then_some(()).ok_or_else(refusal)
    }

    pub(crate) fn cache(&self) -> &RoomCache {
        self.room.cache(self.scope)
    }

    /// The room's id, once it is known to be valid.
    pub(crate) fn room_id(&self) -> Result<&RoomId> {
        self.chat_id()?;
        self.room.id().ok_or_else(|| Error::invalid("chat_id", &"is required"))
    }

    /// The room's id, checked for use in a URL.
    pub(crate) fn chat_id(&self) -> Result<Id> {
        let id = checked_id("chat_id", self.room.id().map_or("", RoomId::as_str));
        id.map_err(|error| error.suffixed(self.how_to_find_rooms()))
    }

    fn how_to_find_rooms(&self) -> &'static str {
        match self.scope {
            Scope::Agent => "band_list_chats gives the ids of your rooms.",
            Scope::Human => "band_list_my_chats gives the ids of the user's rooms.",
        }
    }

    /// Band answers 404 for all of a room that the caller is not in.
    fn with_room_advice(&self, error: Error) -> Error {
        let may_be_the_room = error.kind() == ErrorKind::NotFound && self.room.id().is_some();
        if may_be_the_room && self.context.tool.is_some() {
            error.suffixed(self.how_to_find_rooms())
        } else {
            error
        }
    }

    /// The room's path. Like every path here, it is relative to the scope's part of the API.
    pub(crate) fn chat(&self) -> Result<Path> {
        Ok(Path::from("chats") / &self.chat_id()?)
    }

    pub(crate) fn get(&self, path: impl Into<Path>) -> Request {
        self.context.traced(self.account.client.get(self.root() / path.into()))
    }

    pub(crate) fn post(&self, path: impl Into<Path>) -> Request {
        self.context.traced(self.account.client.post(self.root() / path.into()))
    }

    pub(crate) fn put(&self, path: impl Into<Path>) -> Request {
        self.context.traced(self.account.client.put(self.root() / path.into()))
    }

    pub(crate) fn patch(&self, path: impl Into<Path>) -> Request {
        self.context.traced(self.account.client.patch(self.root() / path.into()))
    }

    pub(crate) fn delete(&self, path: impl Into<Path>) -> Request {
        self.context.traced(self.account.client.delete(self.root() / path.into()))
    }

    fn root(&self) -> Path {
        Path::from(if self.scope == Scope::Agent { "agent" } else { "me" })
    }

    /// Sends a request that changes nothing.
    pub(crate) async fn fetch(&self, request: Request) -> Result<Response> {
        // Boxed, or each of thousands of waits would keep the room for this large future all the while.
        let sending = Box::pin(async {
            self.check(request.send(self.context.time_left()).await, Error::of_read).await
        });
        self.context.unless_cancelled(sending).await
    }

    pub(crate) async fn read(&self, request: Request) -> Result<Body> {
        self.fetch(request).await?.json().map(Body).map_err(Error::of_read)
    }

    /// Sends a write, and sees it through even if the caller cancels meanwhile.
    /// `check` says how to find out whether it was stored, should Band not confirm it.
    pub(crate) async fn commit(&self, request: Request, check: &str) -> Result<Response> {
        let request = self.context.tracked(request);
        let sending = request.send_unless(self.context.time_left(), self.context.cancelled());
        let sent = self.context.uninterrupted(Box::pin(sending)).await;
        // `check` names tools, which a program does not have.
        let check = if self.context.tool.is_some() { check } else { "look in the room first" };
        self.check(sent, |error| Error::of_write(error, check)).await
    }

    /// Like [`commit`](Self::commit). A receipt that cannot be read never fails a stored write.
    pub(crate) async fn write(&self, request: Request, check: &str) -> Result<Body> {
        let response = self.commit(request, check).await?;
        Ok(Body(response.json().unwrap_or_else(|_| {
            let note = format!("Band accepted this without a receipt. Do not repeat it: {check}.");
            self.context.note(note);
            json!({"data": {"success": true}})
        })))
    }

    /// A single write that keeps its order among the room's others.
    pub(crate) async fn write_in_turn(&self, request: Request, check: &str) -> Result<Body> {
        let _guard = self.context.write_guard().await?;
        self.write(request, check).await
    }

    /// Band's record of the key's owner.
    pub(crate) async fn profile(&self) -> Result<Value> {
        let request = self.get(if self.scope == Scope::Agent { "me" } else { "profile" });
        // Without a feature, since a 404 would have it looked up here again.
        let profile = Self { feature: None, ..self.clone() }.read(request).await?.data();
        self.account.identity.set(Identity::deserialize(&profile).ok());
        Ok(profile)
    }

    /// The id of the key's owner.
    pub(crate) async fn own_id(&self) -> Result<Option<String>> {
        if self.account.identity.get().is_none() {
            self.profile().await?;
        }
        Ok(self.account.identity.get().map(|identity| identity.me.id))
    }

    /// The feature that this caller needs, if Band says that the plan lacks it.
    pub(crate) fn missing_feature(&self) -> BoxFuture<'_, Option<Feature>> {
        Box::pin(async {
            let feature = self.feature?;
            (!feature.is_on(&self.profile().await.ok()?)?).then_some(feature)
        })
    }

    async fn check(
        &self,
        sent: Result<Response, ApiError>,
        describe: impl FnOnce(ApiError) -> Error,
    ) -> Result<Response> {
        let missing = match &sent {
            Err(error) if error.status() == Some(404) => self.missing_feature().await,
            _ => None,
        };
        if let Ok(response) = &sent {
            self.context.record_request_id(response.request_id());
            if response.was_filtered() {
                self.context.note_filtering();
            }
        }
        sent.inspect_err(|error| self.context.record_failure(error)).map_err(
            |error| match missing {
                Some(feature) => feature.missing(Some(error)),
                None => self.with_room_advice(describe(error)),
            },
        )
    }
}

pub(crate) fn checked_id(name: &str, id: &str) -> Result<Id> {
    id.parse().map_err(|rule| Error::invalid(name, &format!("is not valid: {rule}")))
}
