//! The sandbox as the settings describe it.

use std::net::Ipv4Addr;

use band_mcp_sandbox::{Account, Sandbox};

use crate::{
    failure::Problem,
    settings::{Port, SandboxSettings},
};

pub(crate) struct RunningSandbox {
    pub(crate) band: Sandbox,
    /// Those whom we act as.
    pub(crate) user: Account,
    pub(crate) agent: Account,
}

impl RunningSandbox {
    pub(crate) async fn start(settings: &SandboxSettings) -> Result<Self, Problem> {
        let band = bind(settings.port).await?;
        for pattern in &settings.allowed_hosts {
            band.allow_host(pattern).map_err(|error| {
                Problem::new(format!("in ALLOWED_HOSTS, {error}"), "correct it, or leave it out")
            })?;
        }
        let (user, agent) = if let Some(file) = &settings.world {
            let world = band.load(file);
            (world.user, world.agent)
        } else {
            let demo = band.demo();
            (demo.user, demo.agent)
        };
        band.watch(|line| tracing::info!("{line}"));
        tracing::info!("Watch the sandbox at {}/", band.url());
        Ok(Self { band, user, agent })
    }
}

async fn bind(port: Port) -> Result<Sandbox, Problem> {
    let bind_to = |port: u16| Sandbox::bind((Ipv4Addr::LOCALHOST, port).into());
    let port = match port {
        Port::Any => 0,
        Port::Exactly(port) => port,
        Port::Preferably(port) => match bind_to(port).await {
            Ok(sandbox) => return Ok(sandbox),
            Err(_) => 0,
        },
    };
    bind_to(port).await.map_err(|error| {
        let hint = "give --port a free number from 1 to 65535, or leave it out";
        Problem::new(format!("cannot listen on port {port}: {error}"), hint)
    })
}

/// What a newcomer, person or model, needs to know of the world.
pub(crate) fn introduction(settings: &SandboxSettings) -> &'static str {
    match settings.world {
        Some(_) => "This is a sandbox.",
        None => {
            "This is a sandbox. Its room has the id `lobby`, where @dana/echo answers when mentioned."
        }
    }
}
