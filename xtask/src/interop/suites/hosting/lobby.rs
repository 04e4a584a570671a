//! Talking to a hosted program as its owner.

use std::{fs, path::PathBuf, process::Command};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::{
    interop::{
        band::{self, Sandbox},
        harness::Harness,
        namespace::Namespace,
        process::{Process, TIMEOUT, poll},
    },
    workspace,
};

pub(super) const QUESTION: &str = "[band-mcp] May I do this?";
const WORLD: &str = r#"
users = [{ handle = "dana" }]
agents = [{ handle = "dana/scout", name = "Scout" }, { handle = "dana/ivy" }]
rooms = [{ id = "lobby", title = "Lobby", members = ["dana", "dana/scout", "dana/ivy"] }]
"#;

/// A room in a sandbox of its own, and the program that is hosted there.
pub(super) struct Lobby<'a> {
    pub(super) harness: &'a Harness<'a>,
    network: &'a Namespace,
    sandbox: Sandbox,
    /// The program's word in its recipe.
    pub(super) name: &'a str,
    agent: Command,
    pub(super) folder: PathBuf,
}

impl<'a> Lobby<'a> {
    pub(super) fn new(
        harness: &'a Harness<'a>,
        network: &'a Namespace,
        name: &'a str,
        agent: Command,
    ) -> Result<Self> {
        let world = harness.folder("world")?.join("world.toml");
        fs::write(&world, WORLD)?;
        let mut sandbox = band::command(harness, &["sandbox", "--world"])?;
        let sandbox = Sandbox::spawn(harness, &mut network.enter(sandbox.arg(world)))?;
        let folder = agent.get_current_dir().context("the agent has no folder")?.to_owned();
        Ok(Self { harness, network, sandbox, name, agent, folder })
    }

    /// Runs the program's recipe, with `more_flags`.
    pub(super) fn host(&self, more_flags: &[&str]) -> Result<Process> {
        let (name, agent) = (self.name, &self.agent);
        let manual = fs::read_to_string(workspace::root().join("docs/hosting.md"))?;
        let recipes =
            manual.lines().filter_map(|line| line.strip_prefix("band-mcp ")?.split_once(" -- "));
        let mut recipes =
            recipes.filter_map(|(flags, program)| Some((flags, shlex::split(program)?)));
        let recipe =
            recipes.find(|(_, words)| words.first().is_some_and(|program| program == name));
        let (flags, words) = recipe.with_context(|| format!("{name} has no recipe"))?;

        let mut host = band::command(self.harness, &flags.split_whitespace().collect::<Vec<_>>())?;
        host.args(more_flags).arg("--").arg(agent.get_program()).args(agent.get_args());
        host.args(&words[1..]).envs(&self.sandbox.variables);
        host.envs(agent.get_envs().filter_map(|(name, value)| Some((name, value?))));
        host.current_dir(&self.folder);
        self.harness.spawn(name, &mut self.network.enter(&host))
    }

    /// The agent's next message must hold `expected`.
    pub(super) fn expect_answer(&self, host: &Process, text: &str, expected: &str) -> Result<()> {
        let answer = self.ask(text)?;
        ensure!(answer.contains(expected), "it said {answer:?}\n{}", host.stderr()?);
        Ok(())
    }

    /// The owner mentions the agent. Returns its next message.
    pub(super) fn ask(&self, text: &str) -> Result<String> {
        let question = json!({"content": text, "mentions": "scout", "timeout_seconds": 100});
        let result = self.call("band_ask_in_my_chat", &question)?;
        Ok(result["messages"][0]["content"].as_str().unwrap_or("nothing").into())
    }

    /// All that the agent has posted, oldest first.
    pub(super) fn said(&self) -> Result<Vec<String>> {
        let page = self
            .call("band_list_my_chat_messages", &json!({"limit": 100, "message_type": "text"}))?;
        let newest_first = page["data"].as_array().context("the room has no messages")?;
        let agents = newest_first.iter().rev().filter(|message| message["sender_name"] == "Scout");
        Ok(agents.filter_map(|message| Some(message["content"].as_str()?.to_owned())).collect())
    }

    /// The owner mentions the agent, and does not wait.
    pub(super) fn tell(&self, text: &str) -> Result<()> {
        self.call("band_send_my_chat_message", &json!({"content": text, "recipients": "scout"}))
            .map(drop)
    }

    /// Returns the agent's next message once `send` has run.
    pub(super) fn next_message(&self, send: impl FnOnce() -> Result<()>) -> Result<String> {
        let before = self.said()?.len();
        send()?;
        poll(TIMEOUT, || Ok(self.said()?.into_iter().nth(before)))
    }

    /// Calls a tool as the owner.
    pub(super) fn call(&self, tool: &str, arguments: &Value) -> Result<Value> {
        self.call_as("human", "band_a_unused", tool, arguments)
    }

    /// Calls a tool as the owner's agent with this name.
    pub(super) fn call_as_agent(&self, name: &str, tool: &str, arguments: &Value) -> Result<Value> {
        self.call_as("agent", &format!("band_a_sandbox_dana_{name}"), tool, arguments)
    }

    fn call_as(
        &self,
        scope: &str,
        agent_key: &str,
        tool: &str,
        arguments: &Value,
    ) -> Result<Value> {
        let flags =
            format!("--scope {scope} --tools inbox,files --timeout 110 --room-id lobby call");
        let mut call = band::command(self.harness, &flags.split(' ').collect::<Vec<_>>())?;
        call.args([tool, &arguments.to_string()]).envs(&self.sandbox.variables);
        call.env("BAND_AGENT_KEY", agent_key);
        let result = self.harness.run(tool, &mut self.network.enter(&call))?;
        Ok(serde_json::from_str(&result).unwrap_or_else(|_| result.into()))
    }
}
