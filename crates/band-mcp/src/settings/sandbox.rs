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
        Self { world, allowed_hosts: hosts.map(|given| given.list()).unwrap_or_default() }
    }
}

/// The few settings of `band-mcp sandbox`.
pub(crate) struct SandboxCommand {
    pub(crate) sandbox: SandboxSettings,
    /// 0 for a free one.
    pub(crate) port: u16,
    pub(crate) log: LogSettings,
}

impl SandboxCommand {
    pub(crate) const PORT_HINT: &str = "give --port a free number from 1 to 65535, or leave it out";

    pub(super) fn read(sources: &mut Sources, log: LogSettings) -> Self {
        // The variable `PORT` is meant for an MCP server.
        let port = sources.flag(PORT).map_or(Ok(0), |given| given.text().parse());
        if port.is_err() {
            sources.refuse("--port is not a port", Self::PORT_HINT);
        }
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
        Self { sandbox: SandboxSettings::read(sources), port: port.unwrap_or_default(), log }
    }
}
