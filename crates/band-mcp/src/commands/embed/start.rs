//! The parameters of `start`, and the engine that they describe.

use std::{env, net::IpAddr, time::Duration};

use band_mcp_api::{BaseUrl, Client, Key};
use band_mcp_engine::{BuildError, Engine};
use band_mcp_local_server::CachingResolver;
use band_mcp_tools::{Band, Catalogue, Group, Options, Scope};
use serde::Deserialize;

use super::{
    adapter_tools::Declaration,
    pipe::{Pipe, RpcError},
};

/// Unknown fields are refused, since one from a later release might have narrowed what is served.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[expect(clippy::struct_excessive_bools, reason = "each is a field of the protocol")]
pub(super) struct Start {
    #[serde(rename = "protocol")]
    _protocol: u64,
    name: Option<String>,
    agent_key: Option<String>,
    user_key: Option<String>,
    base_url: Option<String>,
    groups: Vec<String>,
    deny: Vec<String>,
    push: bool,
    timeout_seconds: Option<f64>,
    pub(super) tools: Vec<Declaration>,
    pub(super) narrate: bool,
    pub(super) activity: bool,
    pub(super) host: Option<IpAddr>,
    pub(super) ports: Option<Vec<(u16, u16)>>,
    pub(super) advertise: Option<String>,
    pub(super) tokens_in_urls: bool,
}

impl Start {
    pub(super) fn band(&self) -> Result<Band, RpcError> {
        if self.agent_key.is_none() && self.narrate {
            return Err(RpcError::invalid("narration needs the agent's key"));
        }
        if self.keys().next().is_none() && !self.groups.is_empty() {
            return Err(RpcError::invalid(
                "groups of Band's tools need an agent's or a user's key",
            ));
        }
        let client = |(scope, key): (Scope, &str)| {
            let key = Key::new(key).map_err(|error| {
                RpcError::invalid(format!(
                    "the {} scope's key cannot be used: {error}",
                    scope.name()
                ))
            })?;
            Ok((scope, Client::new(self.base_url()?, key)))
        };
        let clients: Vec<_> = self.keys().map(client).collect::<Result<_, _>>()?;
        Ok(Band::with_options(clients, Options::default().push(self.push)))
    }

    /// Takes the declared tools out of `self`.
    pub(super) fn engine(&mut self, band: &Band, pipe: &Pipe) -> Result<Engine, RpcError> {
        let groups: Vec<_> =
            self.groups.iter().map(|name| group(name)).collect::<Result<_, _>>()?;
        let scopes = self.keys().map(|(scope, _)| scope);
        let catalogue = Catalogue::embedded().scopes(scopes).groups(groups);
        let offered = catalogue.tools().len();
        for pattern in &self.deny {
            if catalogue.clone().deny([pattern]).tools().len() == offered {
                tracing::warn!("`{}` in `deny` hides none of Band's tools", pattern.trim());
            }
        }

        let name = self.name.as_deref().unwrap_or("band");
        let mut builder = catalogue
            .deny(&self.deny)
            .engine(name, CachingResolver::new(band.clone()))
            .version(env!("CARGO_PKG_VERSION"))
            .tools(self.tools.drain(..).map(|declared| declared.into_tool(pipe)));
        if let Some(seconds) = self.timeout_seconds {
            let timeout = Duration::try_from_secs_f64(seconds).ok().filter(|it| !it.is_zero());
            let timeout =
                timeout.ok_or_else(|| RpcError::invalid("the timeout must be above 0"))?;
            builder = builder.timeout(timeout);
        }
        for (_, key) in self.keys() {
            builder = builder.redact(key.trim());
        }
        builder.build().map_err(|error| match error {
            // The engine's own advice is for Rust.
            BuildError::ReservedArgument(tool) => RpcError::invalid(format!(
                "{tool:?} declares `chat_id`: leave it out, since each call comes with its room"
            )),
            error => RpcError::invalid(error),
        })
    }

    fn keys(&self) -> impl Iterator<Item = (Scope, &str)> {
        let keys = [(Scope::Agent, &self.agent_key), (Scope::Human, &self.user_key)];
        keys.into_iter().filter_map(|(scope, key)| Some((scope, key.as_deref()?)))
    }

    fn base_url(&self) -> Result<BaseUrl, RpcError> {
        let from_variable = || env::var("BAND_BASE_URL").ok().filter(|url| !url.trim().is_empty());
        let Some(url) = self.base_url.clone().or_else(from_variable) else {
            return Ok(BaseUrl::default());
        };
        url.parse()
            .map_err(|error| RpcError::invalid(format!("the base URL cannot be used: {error}")))
    }
}

fn group(name: &str) -> Result<Group, RpcError> {
    let group = Group::ALL.iter().find(|group| group.name().eq_ignore_ascii_case(name.trim()));
    group.copied().ok_or_else(|| {
        let names: Vec<_> = Group::ALL.iter().map(|group| group.name()).collect();
        RpcError::invalid(format!("there is no group {name:?}; choose from {}", names.join(", ")))
    })
}
