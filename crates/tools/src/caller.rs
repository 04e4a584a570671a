//! Talking to Band on behalf of one call: its deadline, its cancellation, its turn.

use std::time::Duration;

use band_mcp_api::{Error, Pages, Path, Request, Response};
use band_mcp_engine::{Binding, InRoom, ToolError, Turn};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Cx, Outcome, Room, Scope,
    band::{Account, Seat},
    body::Body,
    failure::{Failure, Feature, Sent},
    people::Person,
};

/// The most items that are gathered from one list.
pub(crate) const MAX_GATHERED: usize = 10_000;

/// One call, acting as one scope. Paths are relative to that scope's part of the API.
pub(crate) struct Caller<'a, B> {
    pub(crate) cx: &'a Cx<B>,
    pub(crate) scope: Scope,
    pub(crate) room: &'a Room,
    account: &'a Account,
    feature: Option<Feature>,
}

impl<'a, B: Binding> Caller<'a, B> {
    pub(crate) fn new(cx: &'a Cx<B>, scope: Scope) -> Outcome<Self> {
        let room = cx.state();
        Ok(Self { cx, scope, room, account: room.account(scope)?, feature: None })
    }

    pub(crate) fn agent(cx: &'a Cx<B>) -> Outcome<Self> {
        Self::new(cx, Scope::Agent)
    }

    pub(crate) fn human(cx: &'a Cx<B>) -> Outcome<Self> {
        Self::new(cx, Scope::Human)
    }

    /// Has a 404 checked against the plan, which may lack `feature`.
    pub(crate) fn needing(self, feature: Feature) -> Self {
        Self { feature: Some(feature), ..self }
    }

    /// The same call, looking into another room.
    pub(crate) fn visiting<'b>(&'b self, room: &'b Room) -> Caller<'b, B> {
        Caller { room, ..*self }
    }

    pub(crate) fn seat(&self) -> &'a Seat {
        self.room.seat(self.scope)
    }

    pub(crate) fn chat(&self) -> Outcome<Path> {
        self.room.path()
    }

    pub(crate) fn get(&self, path: impl Into<Path>) -> Request {
        self.account.client.get(self.root() / path.into())
    }

    pub(crate) fn post(&self, path: impl Into<Path>) -> Request {
        self.account.client.post(self.root() / path.into())
    }

    pub(crate) fn put(&self, path: impl Into<Path>) -> Request {
        self.account.client.put(self.root() / path.into())
    }

    pub(crate) fn delete(&self, path: impl Into<Path>) -> Request {
        self.account.client.delete(self.root() / path.into())
    }

    fn root(&self) -> Path {
        Path::from(if self.scope == Scope::Agent { "agent" } else { "me" })
    }

    /// Sends a request that changes nothing.
    pub(crate) async fn fetch(&self, request: Request) -> Result<Response, Failure> {
        self.settle(request.send(self.cx.time_left()).await, Sent::Read).await
    }

    pub(crate) async fn read(&self, request: Request) -> Result<Body, Failure> {
        self.fetch(request).await?.json().map(Body).map_err(Failure::of_read)
    }

    /// Sends a write, and sees it through even if the client cancels meanwhile.
    /// `check` tells the model how to find out whether it was stored, should that stay open.
    pub(crate) async fn commit(
        &self,
        request: Request,
        check: &'static str,
    ) -> Result<Response, Failure> {
        let sending = request.send_unless(self.cx.time_left(), self.cx.cancelled());
        self.settle(self.cx.uninterrupted(sending).await, Sent::Write(check)).await
    }

    /// Like [`commit`](Self::commit). A receipt that cannot be read never fails a stored write.
    pub(crate) async fn write(
        &self,
        request: Request,
        check: &'static str,
    ) -> Result<Body, Failure> {
        let response = self.commit(request, check).await?;
        Ok(Body(response.json().unwrap_or_else(|_| {
            self.cx
                .note(format!("Band accepted this without a receipt. Do not repeat it: {check}."));
            json!({"data": {"success": true}})
        })))
    }

    pub(crate) async fn page(&self, pages: &mut Pages) -> Result<Option<Vec<Value>>, Failure> {
        self.page_within(pages, self.cx.time_left()).await
    }

    pub(crate) async fn page_within(
        &self,
        pages: &mut Pages,
        budget: Duration,
    ) -> Result<Option<Vec<Value>>, Failure> {
        pages.next(budget.min(self.cx.time_left())).await.map_err(|error| {
            self.record(error.refusal().and_then(|refusal| refusal.request_id.as_deref()));
            Failure::of_read(error)
        })
    }

    /// The page of `list` at `cursor`, with fewer items than `limit` if that many are too large a reply.
    /// With it comes the way to go on.
    pub(crate) async fn page_at(
        &self,
        list: &Request,
        cursor: Option<&str>,
        mut limit: usize,
    ) -> Result<(Vec<Value>, Pages), Failure> {
        loop {
            let pages = list.clone().query(&[("limit", limit)]).pages();
            let mut pages = pages.starting_at(cursor.map(Into::into));
            match self.page(&mut pages).await {
                Err(Failure { error: Error::TooLarge, .. }) if limit > 1 => {
                    limit = limit.div_ceil(4);
                }
                page => return Ok((page?.unwrap_or_default(), pages)),
            }
        }
    }

    /// Every item of a list.
    pub(crate) async fn gather(&self, request: Request) -> Outcome<Vec<Value>> {
        let (mut pages, mut items) = (request.pages(), Vec::new());
        while let Some(page) = self.page(&mut pages).await? {
            items.extend(page);
            if items.len() > MAX_GATHERED {
                return Err(ToolError::new(format!(
                    "Band's list is longer than the limit of {MAX_GATHERED}."
                )));
            }
        }
        Ok(items)
    }

    /// Band's record of the key's owner.
    pub(crate) async fn profile(&self) -> Result<Value, Failure> {
        let request = self.get(if self.scope == Scope::Agent { "me" } else { "profile" });
        let response = self.noted(request.send(self.cx.time_left()).await);
        let profile = response.and_then(|response| response.json()).map_err(Failure::of_read)?;
        let profile = Body(profile).data();
        self.account.identity.set(Person::deserialize(&profile).ok());
        Ok(profile)
    }

    /// The id of the key's owner.
    pub(crate) async fn own_id(&self) -> Result<Option<String>, Failure> {
        if self.account.identity.get().is_none() {
            self.profile().await?;
        }
        Ok(self.account.identity.get().map(|me| me.id))
    }

    /// The feature that this caller needs, if Band says that the plan lacks it.
    pub(crate) async fn lacking_feature(&self) -> Option<Feature> {
        let feature = self.feature?;
        let profile = self.profile().await.ok()?;
        (profile.get("feature_flags")?[feature.flag()] != true).then_some(feature)
    }

    async fn settle(
        &self,
        result: Result<Response, Error>,
        sent: Sent,
    ) -> Result<Response, Failure> {
        let lacking = match &result {
            Err(error) if error.status() == Some(404) => Box::pin(self.lacking_feature()).await,
            _ => None,
        };
        self.noted(result).map_err(|error| Failure { error, sent, lacking })
    }

    fn noted(&self, result: Result<Response, Error>) -> Result<Response, Error> {
        self.record(match &result {
            Ok(response) => response.request_id(),
            Err(error) => error.refusal().and_then(|refusal| refusal.request_id.as_deref()),
        });
        result
    }

    fn record(&self, request_id: Option<&str>) {
        request_id.inspect(|id| self.cx.record_request_id(id));
    }
}

impl Caller<'_, InRoom> {
    /// Waits until the writes that arrived earlier in this room are done.
    pub(crate) async fn turn(&self) -> Outcome<Turn> {
        tokio::time::timeout(self.cx.time_left(), self.cx.turn()).await.map_err(|_| {
            ToolError::new(
                "Earlier writes to this room took all the time. Nothing was sent; try again.",
            )
        })
    }

    /// A single write that keeps its place among the room's others.
    pub(crate) async fn write_in_turn(
        &self,
        request: Request,
        check: &'static str,
    ) -> Outcome<Body> {
        let _turn = self.turn().await?;
        Ok(self.write(request, check).await?)
    }
}
