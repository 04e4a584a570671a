//! Compiles every Rust example in the docs and the READMEs, since they are what users are promised.
//!
//! The examples of one page share a function, so a later one can use what an earlier one has made.

#![expect(dead_code, unused_variables, reason = "the examples are compiled, and not run")]
#![expect(
    clippy::pedantic,
    clippy::print_stdout,
    clippy::print_stderr,
    clippy::needless_borrow,
    reason = "they are written for readers"
)]

use std::{collections::HashMap, error::Error, future::Pending, sync::Arc, time::Duration};

use band_mcp_local_server::{
    CachingResolver, LocalServer, Reporter, Sdk,
    api::{BaseUrl, Client, Key},
    engine::{Context, EmbeddedResolver, Engine, InRoom, Reply, RoomId, Tool, ToolError},
    tools::{self, Band, Catalogue, Group, Scope},
};
use band_mcp_sandbox::{Fault, Sandbox};
use parking_lot::Mutex;
use serde_json::Value;

type Outcome = Result<(), Box<dyn Error>>;

struct Given<'a> {
    agent_key: String,
    key: &'a str,
    token: String,
    room: &'a str,
    room_id: RoomId,
    band: Band,
    engine: Engine,
    my_tools: Vec<Tool>,
    ctrl_c: Pending<()>,
}

async fn run_agent(_config: Value) {}

async fn run_my_agent(_config: Value) -> Outcome {
    Ok(())
}

async fn run_my_client(_url: &str, _key: &str, _room: &str) -> Outcome {
    Ok(())
}

include!(concat!(env!("OUT_DIR"), "/examples.rs"));
