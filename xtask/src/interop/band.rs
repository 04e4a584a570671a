//! Our own side: the sandbox, and the two front doors.

use std::{collections::BTreeMap, process::Command};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{
    http::{Http, TOKEN},
    lab::Lab,
    process::Process,
};

/// `band-mcp sandbox`, whose transcript is on its stderr.
pub(super) struct Sandbox {
    pub(super) process: Process,
    /// The variables that point a Band client at it.
    pub(super) variables: BTreeMap<String, String>,
}

impl Sandbox {
    pub(super) fn start(lab: &Lab) -> Result<Self> {
        let mut process = lab.spawn("sandbox", &mut command(lab, &["sandbox"])?)?;
        let mut variables = BTreeMap::new();
        while variables.len() < 3 {
            let line = process.read_line()?;
            let pair = line.strip_prefix("export ").and_then(|pair| pair.split_once('='));
            let (name, value) = pair.with_context(|| format!("the sandbox printed {line:?}"))?;
            variables.insert(name.into(), value.into());
        }
        Ok(Self { process, variables })
    }
}

/// Either front door, listening.
pub(super) struct Door {
    pub(super) process: Process,
    /// The line that it printed once it listened.
    pub(super) ready: Value,
}

impl Door {
    /// Starts what [`serve`] gave.
    pub(super) fn start(lab: &Lab, name: &str, command: &mut Command) -> Result<Self> {
        let mut process = lab.spawn(name, command)?;
        let ready = process.read_json()?;
        Ok(Self { process, ready })
    }

    /// `local-server` with Band's tools, and the endpoint of the room `lobby`.
    pub(super) fn embedded(lab: &Lab, sandbox: &Sandbox) -> Result<Self> {
        let mut fixture = lab.example("embedded_fixture")?;
        Self::start(lab, "embedded", fixture.envs(&sandbox.variables))
    }

    pub(super) fn url(&self) -> &str {
        self.ready["url"].as_str().unwrap_or_default()
    }

    pub(super) fn http(&self) -> Http {
        Http::new(self.url().trim_end_matches("/mcp")).with_token()
    }

    /// How a [client](super::client) connects over `transport`, which is `http` or `sse`.
    pub(super) fn connection(&self, transport: &str) -> Value {
        let url = &self.ready[if transport == "sse" { "sse_url" } else { "url" }];
        let bearer = format!("Bearer {}", self.ready["token"].as_str().unwrap_or(TOKEN));
        json!({"type": transport, "url": url, "headers": {"Authorization": bearer}})
    }
}

pub(super) fn command(lab: &Lab, arguments: &[&str]) -> Result<Command> {
    let mut command = lab.command(lab.band_mcp()?);
    command.args(arguments);
    Ok(command)
}

/// The command on HTTP, behind the token.
pub(super) fn serve(lab: &Lab, port: u16) -> Result<Command> {
    let mut command = command(lab, &["--transport", "http", "--port", &port.to_string()])?;
    command.env("BAND_MCP_TOKEN", TOKEN);
    Ok(command)
}
