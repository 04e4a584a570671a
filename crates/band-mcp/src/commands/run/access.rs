//! Getting a team onto its platform: the address, and a key for each agent.

use band_mcp_api::{BaseUrl, Client, Key};
use band_mcp_sandbox::Sandbox;
use band_mcp_sanitize::Secret;
use band_mcp_tools::{Band, Caller, Scope};
use futures::FutureExt;

use super::{
    Stop,
    keys::{self, by_hand, stored_key},
};
use crate::{
    failure::{Failure, Problem},
    sandbox::RunningSandbox,
    settings::{Member, Team, TeamPlatform},
};

/// The platform that the team is on, and its keys there.
pub(super) struct Access {
    pub(super) base_url: BaseUrl,
    pub(super) user: Option<Caller>,
    /// One for each member.
    pub(super) keys: Vec<Key>,
    _hidden: Vec<Secret>,
    _sandbox: Option<Sandbox>,
}

impl Access {
    /// `None` if the command was stopped meanwhile.
    pub(super) async fn get(team: &Team, stop: &Stop) -> Result<Option<Self>, Failure> {
        match &team.platform {
            TeamPlatform::Live { base_url, user_key } => {
                Self::live(team, base_url, user_key.as_ref(), stop).await
            }
            TeamPlatform::Sandbox(settings) => {
                let RunningSandbox { band, agent, .. } = RunningSandbox::start(settings).await?;
                tracing::info!(
                    "Open that page and mention @{} to talk to the team",
                    agent.handle()
                );
                Self::in_sandbox(team, band).map(Some).map_err(Failure::Other)
            }
        }
    }

    fn in_sandbox(team: &Team, sandbox: Sandbox) -> Result<Self, String> {
        let (mut keys, mut hidden) = (Vec::new(), Vec::new());
        for handle in team.members.iter().map(Member::handle_in_sandbox) {
            let account =
                sandbox.find_account(&handle).ok_or(format!("the sandbox lacks {handle}"))?;
            keys.push(Key::new(account.key()).map_err(|error| error.to_string())?);
            hidden.push(Secret::new(account.key()));
        }
        let base_url = sandbox.url().parse::<BaseUrl>().map_err(|error| error.to_string())?;
        Ok(Self { base_url, user: None, keys, _hidden: hidden, _sandbox: Some(sandbox) })
    }

    async fn live(
        team: &Team,
        base_url: &BaseUrl,
        user_key: Option<&Key>,
        stop: &Stop,
    ) -> Result<Option<Self>, Failure> {
        let user =
            user_key.map(|key| caller_of(Scope::Human, Client::new(base_url.clone(), key.clone())));
        let user = user.transpose()?;
        let unregistered = unregistered(team, user.is_some())?;
        if let Some(user) = &user {
            for member in unregistered {
                if stop.clone().now_or_never().is_some() {
                    return Ok(None);
                }
                keys::register(member, user).await?;
            }
        }
        let (mut keys, mut hidden) = (Vec::new(), Vec::new());
        for member in &team.members {
            let (key, secret) = stored_key(member)?.ok_or_else(|| no_key(member))?;
            keys.push(key);
            hidden.push(secret);
        }
        Ok(Some(Self { base_url: base_url.clone(), user, keys, _hidden: hidden, _sandbox: None }))
    }
}

/// The members that have no key yet. The error names all whose keys cannot be had.
fn unregistered(team: &Team, can_register: bool) -> Result<Vec<&Member>, Failure> {
    let (mut members, mut problems) = (Vec::new(), Vec::new());
    for member in &team.members {
        match stored_key(member) {
            Ok(Some(_)) => {}
            Ok(None) if can_register => members.push(member),
            Ok(None) => problems.push(no_key(member)),
            Err(problem) => problems.push(problem),
        }
    }
    if problems.is_empty() { Ok(members) } else { Err(Failure::Usage(problems)) }
}

pub(crate) fn no_key(member: &Member) -> Problem {
    let hint = format!(
        "set BAND_USER_KEY to have it registered, or {}. --sandbox needs no key",
        by_hand(member)
    );
    Problem::new(format!("{} has no key", member.name), hint)
}

pub(super) fn caller_of(scope: Scope, client: Client) -> Result<Caller, Failure> {
    Band::new([(scope, client)])
        .no_room()
        .acting_as(scope)
        .map_err(|error| Failure::Other(error.to_string()))
}
