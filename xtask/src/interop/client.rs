//! A real MCP client in another language, driven as `xtask/interop/python/bridge.py` describes.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{harness::Harness, process::Process};

pub(super) struct Client {
    pub(super) process: Process,
    /// The version that it agreed on, if it tells.
    pub(super) protocol: Option<String>,
    pub(super) tools: Vec<String>,
}

impl Client {
    pub(super) fn connect(
        harness: &Harness,
        mut script: Command,
        connection: &Value,
    ) -> Result<Self> {
        let mut process = harness.spawn("client", script.arg(connection.to_string()))?;
        let mut greeting = process.read_json()?;
        let protocol = greeting["protocol"].as_str().map(String::from);
        Ok(Self { process, protocol, tools: serde_json::from_value(greeting["tools"].take())? })
    }

    /// The whole result of a tool, which must be listed.
    pub(super) fn result(&mut self, tool: &str, arguments: &Value) -> Result<Value> {
        ensure!(self.tools.iter().any(|listed| listed == tool), "{tool} is not listed");
        self.process.write_line(&json!({"name": tool, "arguments": arguments}).to_string())?;
        self.process.read_json()
    }

    /// Calls a tool, which must succeed, and returns the text of its result.
    pub(super) fn call(&mut self, tool: &str, arguments: &Value) -> Result<String> {
        result_text(&self.result(tool, arguments)?).context(tool.to_owned())
    }

    /// Disconnects, which must go without an error.
    pub(super) fn close(mut self) -> Result<()> {
        self.process.finish().map(drop)
    }
}

pub(super) fn result_text(result: &Value) -> Result<String> {
    let text =
        result["content"][0]["text"].as_str().with_context(|| format!("no text: {result}"))?;
    ensure!(result["isError"] != true, "{text}");
    Ok(text.into())
}
