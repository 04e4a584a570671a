//! What a sandbox holds, and who may reach it.

use band_mcp_sandbox::WorldFile;

use super::{
    sources::{Origin, Sources},
    table::{ALLOWED_HOSTS, WORLD},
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
