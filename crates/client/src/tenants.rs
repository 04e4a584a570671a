//! One Band platform as each of many keys sees it.

use std::sync::Arc;

use band_mcp_api::{BaseUrl, Connections, Key};
use band_mcp_engine::Tenant;
use band_mcp_sanitize::{AGENT_KEY_PREFIXES, USER_KEY_PREFIXES};

use crate::{
    account::Account,
    band::{Band, LiveTenants, Tenancy},
    error::{Error, ErrorKind, Result},
    options::Options,
    polling::backlogs::Backlogs,
    scope::Scope,
};

/// Makes the [`Band`] of each tenant, whose credential is its Band key. Cheap to clone.
///
/// They share their connections, and nothing that Band has told one of them.
#[derive(derive_more::Debug, Clone)]
#[debug("Tenants {{ live: {:?}, .. }}", self.0.live.len())]
pub struct Tenants(Arc<Registry>);

struct Registry {
    connections: Connections,
    scopes: Vec<Scope>,
    options: Options,
    backlogs: Backlogs,
    live: LiveTenants,
}

impl Tenants {
    /// A key acts in those of `scopes` that its prefix allows. No socket is opened, whatever `options`
    /// say: it would shut out an agent's own runtime long after the agent's last request.
    pub fn new(
        base_url: BaseUrl,
        scopes: impl IntoIterator<Item = Scope>,
        options: Options,
    ) -> Self {
        Self(Arc::new(Registry {
            connections: Connections::new(base_url),
            scopes: scopes.into_iter().collect(),
            options: options.push(false),
            backlogs: Backlogs::default(),
            live: LiveTenants::default(),
        }))
    }

    /// The state of a tenant. It makes no request, and lasts as long as a clone of it, or a room, is kept.
    ///
    /// # Errors
    /// [`ErrorKind::Unauthorized`], if the credential cannot be a key.
    pub fn band(&self, tenant: &Tenant) -> Result<Band> {
        let Registry { connections, scopes, options, backlogs, live } = &*self.0;
        let key = Key::new(tenant.credential()).map_err(|rule| {
            Error::new(ErrorKind::Unauthorized, format!("The key is not valid: {rule}."))
        })?;
        let mut entry = live.entry(tenant.clone()).or_default();
        if let Some(platform) = entry.upgrade() {
            return Ok(Band(platform));
        }
        let client = connections.client(key);
        let accounts = scopes.iter().filter(|&&scope| may_act_as(tenant, scope)).map(|&scope| {
            (scope, Account::new(scope, client.clone(), *options, backlogs.sibling()))
        });
        let tenancy = Tenancy { live: Arc::clone(live), tenant: tenant.clone() };
        let band = Band::of_accounts(accounts, Some(tenancy));
        *entry = Arc::downgrade(&band.0);
        Ok(band)
    }
}

fn may_act_as(tenant: &Tenant, scope: Scope) -> bool {
    let foreign = if scope == Scope::Agent { USER_KEY_PREFIXES } else { AGENT_KEY_PREFIXES };
    !foreign.iter().any(|prefix| tenant.credential().starts_with(prefix))
}
