//! The servers that this program runs as its own children, so that each is measured alone.

pub(crate) mod adapter;
pub(crate) mod agent;
pub(crate) mod asker;

use std::{future::pending, path::PathBuf};

use anyhow::Result;
use band_mcp_local_server::Endpoint;
use serde::Serialize;

use crate::client::Address;

#[derive(Clone, clap::Subcommand)]
pub(crate) enum Role {
    /// Band's tools in an embedded server, with these rooms open
    Adapter { rooms: Vec<String> },
    /// One turn of a hosted program
    Agent { folder: PathBuf },
    /// One turn that asks a teammate
    Asker,
    /// What a hosted program leaves behind
    Child { folder: PathBuf },
}

impl Role {
    pub(crate) async fn serve(self) -> Result<()> {
        match self {
            Self::Adapter { rooms } => adapter::serve(&rooms).await,
            Self::Agent { folder } => agent::take_turn(&folder).await,
            Self::Asker => asker::take_turn().await,
            Self::Child { .. } => pending().await,
        }
    }
}

/// Tells the parent where to connect, and waits to be killed.
async fn announce(ready: &impl Serialize) -> Result<()> {
    println!("{}", serde_json::to_string(ready)?);
    pending().await
}

impl From<Endpoint> for Address {
    fn from(endpoint: Endpoint) -> Self {
        let token = endpoint.token().map(Into::into);
        Self { url: endpoint.url().into(), sse_url: endpoint.sse_url().into(), token }
    }
}
