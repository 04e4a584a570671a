//! Who a key belongs to, and what its plan includes.

use band_mcp_api::Error as ApiError;
use futures::{FutureExt, future::BoxFuture};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    caller::Caller,
    error::{Cause, Error, ErrorKind, Result},
    records::{Feature, Identity, Participant},
    scope::Scope,
};

/// Whose key it is, and what its plan includes. None of this needs a room.
#[derive(Debug, Clone, Copy)]
pub struct Profile<'a>(&'a Caller);

/// Whether an account's plan includes a [`Feature`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Availability {
    /// It does.
    Included,
    /// It does not; the text says how that shows.
    Missing(String),
}

impl Caller {
    /// The agent or the person whom the key belongs to. It needs no room.
    pub async fn identity(&self) -> Result<Participant> {
        let (_, identity) = self.profile().read().await?;
        identity.map(|identity| identity.me).ok_or_else(|| Error::of_read(ApiError::NotJson(200)))
    }

    /// The key's account.
    pub fn profile(&self) -> Profile<'_> {
        Profile(self)
    }
}

impl<'a> Profile<'a> {
    /// Asks Band for its record of the account, and gives it both whole and parsed.
    pub async fn read(self) -> Result<(Value, Option<Identity>)> {
        // Without a feature, since a 404 would have it looked up here again.
        let caller = Caller { feature: None, ..self.0.clone() };
        let request = caller.get(if caller.scope == Scope::Agent { "me" } else { "profile" });
        let record = caller.read(request).await?.data();
        let identity = Identity::deserialize(&record).ok();
        caller.account.identity.set(identity.clone());
        Ok((record, identity))
    }

    /// The id of the person who owns the agent, if Band names one.
    pub async fn owner_id(self) -> Result<Option<String>> {
        Ok(self.cached().await?.and_then(|identity| identity.owner_id))
    }

    /// Asks Band whether the plan includes `feature`.
    pub async fn availability(self, feature: Feature) -> Result<Availability> {
        let Some(flag) = feature.flag() else { return self.availability_of_memories().await };
        Ok(match self.has_flag(flag).await? {
            Some(true) => Availability::Included,
            _ => Availability::Missing(format!("its feature {flag} is off")),
        })
    }

    /// Fails only if Band says that the plan lacks `feature`. Boxed, since any request may lead here.
    pub fn require(self, feature: Feature) -> BoxFuture<'a, Result<()>> {
        let checking = async move {
            let Some(flag) = feature.flag() else { return Ok(()) };
            if !matches!(self.has_flag(flag).await, Ok(Some(false))) {
                return Ok(());
            }
            let name = feature.name();
            let text = format!(
                "This agent's Band plan does not include {name} (the feature `{flag}` is off)."
            );
            Err(Error::new(ErrorKind::NotInPlan, text).because(Cause::FeatureOff))
        };
        checking.boxed()
    }

    pub(crate) async fn own_id(self) -> Result<Option<String>> {
        Ok(self.cached().await?.map(|identity| identity.me.id))
    }

    /// A person's timeline holds their own messages too, which a wait leaves out.
    pub(crate) async fn own_id_if_human(self) -> Result<Option<String>> {
        if self.0.scope == Scope::Human { self.own_id().await } else { Ok(None) }
    }

    async fn cached(self) -> Result<Option<Identity>> {
        match self.0.account.identity.get() {
            Some(identity) => Ok(Some(identity)),
            None => Ok(self.read().await?.1),
        }
    }

    async fn has_flag(self, flag: &str) -> Result<Option<bool>> {
        let (_, identity) = self.read().await?;
        Ok(identity.and_then(|identity| identity.has_flag(flag)))
    }

    /// Memory has no flag, so only its route tells.
    async fn availability_of_memories(self) -> Result<Availability> {
        match self.0.fetch(self.0.get("memories")).await {
            Ok(_) => Ok(Availability::Included),
            Err(error) if error.status() == Some(403) => Ok(Availability::Missing(error.reason())),
            Err(error) => Err(error),
        }
    }
}
