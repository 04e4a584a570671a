//! The tools of a mounted server, which may change while the engine runs.

use std::sync::Arc;

use crate::{BuildError, Engine, Tool, engine::Shared};

/// A mounted server's entry in an [`Engine`]. Dropping it removes the server's tools.
///
/// Its tools pass the engine's filter, deadline and activity. They get no `chat_id`, pin or resolver.
#[derive(derive_more::Debug)]
#[debug("Mount {{ name: {name:?}, .. }}")]
pub struct Mount {
    shared: Arc<Shared>,
    name: Arc<str>,
}

impl Engine {
    /// Mounts a server, whose tools will be listed as `<server>__<tool>`.
    ///
    /// # Errors
    /// If a server of that name is mounted already.
    pub fn mount(&self, server: &str) -> Result<Mount, BuildError> {
        Mount::new(Arc::clone(&self.shared), server)
    }
}

impl Mount {
    fn new(shared: Arc<Shared>, name: &str) -> Result<Self, BuildError> {
        let name: Arc<str> = name.into();
        if !shared.listing.send_if_modified(|listing| listing.add(&name)) {
            return Err(BuildError::DuplicateServer(name.to_string()));
        }
        let mount = Self { shared, name };
        mount.report(false);
        Ok(mount)
    }

    /// The server is up, and these are its tools, under the names that it gave them.
    pub fn up(&self, tools: Vec<Tool>) {
        self.shared
            .listing
            .send_modify(|listing| listing.set_up(&self.name, tools, &self.shared.filter));
        self.report(true);
    }

    /// What the server says about its tools as a whole. It joins the engine's own instructions for as
    /// long as any of those tools is listed.
    pub fn set_instructions(&self, text: &str) {
        self.shared.listing.send_modify(|listing| listing.set_instructions(&self.name, text));
    }

    /// The server does not answer. Its tools stay listed, so that a call can say so.
    pub fn down(&self) {
        self.shared.listing.send_modify(|listing| listing.set_down(&self.name));
        self.report(false);
    }

    /// Keeps a secret that this server is told out of the activity, like [`EngineBuilder::redact`](crate::EngineBuilder::redact).
    pub fn redact(&self, secret: &str) {
        self.shared.activity.redact(secret);
    }

    fn report(&self, up: bool) {
        metrics::gauge!("band_mcp_upstream_up", "server" => Arc::clone(&self.name))
            .set(u8::from(up));
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        self.shared.listing.send_modify(|listing| listing.remove(&self.name, &self.shared.filter));
        self.report(false);
    }
}
