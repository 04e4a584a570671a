//! What a sandbox holds, and who may reach it.

use band_mcp_sandbox::WorldFile;

use super::{
    log::LogSettings,
    sources::{Origin, Sources},
    table::{ALLOWED_HOSTS, HOST, PORT, TRANSPORT, WORLD},
};

pub(crate) struct SandboxSettings {
    /// `None` for the demo world.
    pub(crate) world: Option<WorldFile>,
    pub(crate) allowed_hosts: Vec<String>,
    pub(crate) port: Port,
}

#[derive(Clone, Copy)]
pub(crate) enum Port {
    Any,
    /// This one if it is free, and else any.
    Preferably(u16),
    Exactly(u16),
}

impl SandboxSettings {
    pub(super) fn read(sources: &mut Sources) -> Self {
        let world = sources.get(WORLD).and_then(|given| {
            let path = given.path();
            let refuse = |error| {
                sources.refuse(
                    format!("the world {} cannot be used: {error}", path.display()),
                    format!("correct it, or leave out {given} for the demo world"),
                );
            };
            WorldFile::read(&path).map_err(refuse).ok()
        });
        let mut hosts = sources.get(ALLOWED_HOSTS);
        // No token guards the sandbox, so this would open it to the web page of a stranger.
        if let Some(given) = hosts.take_if(|given| given.origin == Origin::ImplicitFile) {
            sources.warnings.push(format!(
                "{given} does not apply to the sandbox; pass --env-file .env to trust it"
            ));
        }
        Self {
            world,
            allowed_hosts: hosts.map(|given| given.list()).unwrap_or_default(),
            port: Port::Any,
        }
    }

    /// For a command that serves nothing else on HTTP. The variable `PORT` is meant for a server that does.
    pub(super) fn read_port(&mut self, sources: &mut Sources, otherwise: Port) {
        self.port = otherwise;
        if sources.flag(PORT).is_some() {
            let port = sources.parsed(PORT, "a number from 0 to 65535", |port| port.parse().ok());
            self.port = port.map_or(otherwise, Port::Exactly);
        }
    }
}

/// The few settings of `band-mcp sandbox`.
pub(crate) struct SandboxCommand {
    pub(crate) sandbox: SandboxSettings,
    pub(crate) log: LogSettings,
}

impl SandboxCommand {
    pub(super) fn read(sources: &mut Sources, log: LogSettings) -> Self {
        let mut sandbox = SandboxSettings::read(sources);
        sandbox.read_port(sources, Port::Any);
        if sources.flag(TRANSPORT).is_some() {
            sources.refuse(
                "`band-mcp sandbox` serves Band's API, not MCP",
                "for MCP, write --sandbox",
            );
        }
        if sources.flag(HOST).is_some() {
            let cause = "the sandbox listens on 127.0.0.1 only, as its keys are public";
            sources.refuse(cause, "leave out --host");
        }
        Self { sandbox, log }
    }
}
