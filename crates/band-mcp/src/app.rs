//! An engine as the settings describe it, with all that runs beside it.

use std::io;

use band_mcp_api::{BaseUrl, Client, Key};
use band_mcp_engine::{Engine, Resolver};
use band_mcp_local_server::{CachingResolver, Reporter, TenantResolver};
use band_mcp_mount::Mounts;
use band_mcp_sandbox::Sandbox;
use band_mcp_tools::{Band, Room, Scope, Tenants};
use futures::future::join_all;

use crate::{
    failure::{Failure, Problem},
    sandbox::{RunningSandbox, introduction},
    settings::{Platform, Purpose, SandboxSettings, Settings},
};

/// The name that the Python server gave itself, which clients may have stored.
const SERVER_NAME: &str = "band-mcp-server";
/// A hosted agent puts it before each tool's name, as in `mcp__band__band_ask`.
const HOSTED_SERVER_NAME: &str = "band";

pub(crate) struct App {
    pub(crate) engine: Engine,
    /// With a key per request, it has no client.
    pub(crate) band: Band,
    pub(crate) base_url: BaseUrl,
    pub(crate) mounts: Mounts,
    reporters: Vec<Reporter>,
    _sandbox: Option<Sandbox>,
}

impl App {
    pub(crate) async fn start(settings: &Settings) -> Result<Self, Failure> {
        let (sandbox, base_url, clients) = match &settings.platform {
            Platform::Live { base_url, keys } => {
                let client = |key: &Key| Client::new(base_url.clone(), key.clone());
                let clients = keys.iter().map(|(scope, key)| (*scope, client(key)));
                (None, base_url.clone(), clients.collect())
            }
            Platform::Sandbox(sandbox) => {
                let scopes =
                    if settings.key_per_request { &[] } else { &*settings.selection.scopes };
                let (sandbox, base_url, clients) = start_sandbox(sandbox, scopes).await?;
                (Some(sandbox), base_url, clients)
            }
        };
        let app = Self::with_clients(settings, base_url, clients)?;
        Ok(Self { _sandbox: sandbox, ..app })
    }

    /// Like [`start`](Self::start), on a platform that is there already.
    pub(crate) fn with_clients(
        settings: &Settings,
        base_url: BaseUrl,
        clients: Vec<(Scope, Client)>,
    ) -> Result<Self, Failure> {
        let band = Band::with_options(clients, settings.hearing);
        let tenants = settings.key_per_request.then(|| {
            Tenants::new(base_url.clone(), settings.selection.scopes.clone(), settings.hearing)
        });
        let engine = match &tenants {
            Some(tenants) => build_engine(settings, TenantResolver::new(tenants.clone())),
            None => build_engine(settings, CachingResolver::new(band.clone())),
        }?;

        let mut reporters = Vec::new();
        if let Some(path) = &settings.activity_log {
            let log = Reporter::activity_log(&engine, path).map_err(|error| {
                Problem::new(
                    format!("the activity log {} cannot be opened: {error}", path.display()),
                    "give --activity-log or BAND_MCP_ACTIVITY_LOG a file in a folder that exists and is writable",
                )
            })?;
            reporters.push(log);
        }
        if settings.narrate {
            reporters.push(match &tenants {
                Some(tenants) => Reporter::narration_by_tenant(&engine, tenants),
                None => Reporter::narration(&engine, &band),
            });
        }
        // Last, so that nothing can fail once a child process runs.
        let mounts =
            Mounts::start(&engine, settings.mounted_servers.upstreams()).map_err(|error| {
                Problem::new(
                    format!("{}: {error}", settings.mounted_servers.setting),
                    "correct that entry, or remove it",
                )
            })?;
        Ok(Self { engine, band, base_url, mounts, reporters, _sandbox: None })
    }

    pub(crate) fn reopen_activity_log(&self) -> io::Result<()> {
        self.reporters.iter().try_for_each(Reporter::reopen)
    }

    /// The pinned room, or none.
    pub(crate) fn room(&self) -> Room {
        self.engine.pin().map_or_else(|| self.band.no_room(), |id| self.band.room(id))
    }

    pub(crate) async fn close(self) {
        let reporters = self.reporters.into_iter().map(Reporter::shutdown);
        tokio::join!(self.mounts.close(), join_all(reporters));
    }
}

fn build_engine(
    settings: &Settings,
    resolver: impl Resolver<State = Room>,
) -> Result<Engine, Failure> {
    let selection = settings.selection.clone();
    let tour = match &settings.platform {
        Platform::Sandbox(sandbox) => format!("\n{}", introduction(sandbox)),
        Platform::Live { .. } => String::new(),
    };
    let (name, instructions): (_, fn(&Engine) -> String) = match settings.purpose {
        Purpose::Run => (HOSTED_SERVER_NAME, band_mcp_host::instructions),
        _ => (SERVER_NAME, band_mcp_tools::instructions),
    };
    let mut builder = selection
        .catalogue()
        .engine(name, resolver)
        .version(env!("CARGO_PKG_VERSION"))
        .explain_hidden(move |tool| selection.why_hidden(tool))
        .timeout(settings.timeout)
        .instructions(move |engine| instructions(engine) + &tour);
    for secret in &settings.secrets {
        builder = builder.redact(secret);
    }
    let engine = builder.build().map_err(|error| Failure::Other(error.to_string()))?;
    Ok(match &settings.room {
        Some(room) => engine.pinned(room.clone()),
        None => engine,
    })
}

async fn start_sandbox(
    settings: &SandboxSettings,
    scopes: &[Scope],
) -> Result<(Sandbox, BaseUrl, Vec<(Scope, Client)>), Failure> {
    let RunningSandbox { band: sandbox, user, agent } = RunningSandbox::start(settings).await?;
    let unusable =
        |error: &dyn std::error::Error| Failure::Other(format!("the sandbox is unusable: {error}"));
    let base_url: BaseUrl = sandbox.url().parse().map_err(|error| unusable(&error))?;
    let clients = scopes.iter().map(|&scope| {
        let account = if scope == Scope::Agent { &agent } else { &user };
        let key = Key::new(account.key()).map_err(|error| unusable(&error))?;
        Ok((scope, Client::new(base_url.clone(), key)))
    });
    let clients = clients.collect::<Result<_, Failure>>()?;
    Ok((sandbox, base_url, clients))
}
