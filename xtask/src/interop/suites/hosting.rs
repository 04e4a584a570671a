//! The recipes of `docs/hosting.md`, as they stand there: coding agents with a scripted model, and a script.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::{
    interop::{
        agent_clis::{self, ScriptedModel},
        band::{self, Sandbox},
        harness::Harness,
        install::Node,
        namespace::Namespace,
        process::{Process, TIMEOUT, poll},
    },
    workspace,
};

const QUESTION: &str = "[band-mcp] May I do this?";
/// The model writes a file with its agent's own tool, or with a shell command.
const WAYS_TO_WRITE: [&str; 2] = ["Write", "Touch"];

pub(super) fn run(harness: &Harness) -> Result<()> {
    let (node, network) = (Node::install(harness)?, Namespace::new(harness)?);
    let limit_file = harness.folder("provider")?.join("usage-limit");
    let mut script = node.script(harness, "hosted-model.ts");
    let mut model = harness.spawn("model", &mut network.enter(script.arg(&limit_file)))?;
    let url = model.read_json()?["url"].as_str().context("the model has no URL")?.to_owned();
    let model = ScriptedModel(&url);

    let acp_agents = [
        ("claude-agent-acp", model.for_claude_code(agent_clis::claude_acp(harness, &node)?)),
        ("codex-acp", agent_clis::codex_acp(harness, &node, &model.codex_config())?),
        ("opencode", model.for_opencode(agent_clis::opencode(harness, &node, "{}")?)),
        ("gemini", model.for_gemini(agent_clis::gemini(harness, &node, "{}")?)),
    ];
    for (name, agent) in acp_agents {
        let lobby = Lobby::new(harness, &network, name, agent)?;
        let mut host = lobby.host(&[])?;
        lobby.check_a_tool(&host);
        lobby.check_approvals(&host);
        lobby.check_a_usage_limit(&host, &limit_file);
        lobby.expect_answer(&host, "Remember brabuhr", "My call gave")?;
        host.signal("TERM")?;
        host.finish()?;

        let host = lobby.host(&["--approve", "none"])?;
        harness.check(format!("{name} remembers a fact after a restart of the host"), || {
            lobby.expect_answer(&host, "Recall it", "The word is rhubarb")
        });
        lobby.check_refusals(&host);
    }

    let claude = agent_clis::claude_code(harness, &node, r#"{"mcpServers": {}}"#)?;
    let lobby = Lobby::new(harness, &network, "claude", model.for_claude_code(claude))?;
    lobby.check_a_tool(&lobby.host(&[])?);

    let script = "examples/triage.sh";
    let lobby =
        Lobby::new(harness, &network, script, harness.command(workspace::root().join(script)))?;
    let host = lobby.host(&[])?;
    harness.check(format!("{script} answers a mention"), || {
        lobby.expect_answer(&host, "It crashes", "sounds like a bug")
    });
    Ok(())
}

/// A room in a sandbox of its own, and the program that is hosted there.
struct Lobby<'a> {
    harness: &'a Harness<'a>,
    network: &'a Namespace,
    sandbox: Sandbox,
    /// The program's word in its recipe.
    name: &'a str,
    agent: Command,
    folder: PathBuf,
}

impl<'a> Lobby<'a> {
    fn new(
        harness: &'a Harness<'a>,
        network: &'a Namespace,
        name: &'a str,
        agent: Command,
    ) -> Result<Self> {
        let sandbox =
            Sandbox::spawn(harness, &mut network.enter(&band::command(harness, &["sandbox"])?))?;
        let folder = agent.get_current_dir().context("the agent has no folder")?.to_owned();
        Ok(Self { harness, network, sandbox, name, agent, folder })
    }

    fn check_a_tool(&self, host: &Process) {
        self.harness.check(format!("{} answers a mention, with a tool of Band", self.name), || {
            self.expect_answer(host, "Who is here?", "I see 3 here")?;
            ensure!(host.stderr()?.contains("Calls band_get_participants"), "the log has no call");
            Ok(())
        });
    }

    fn check_approvals(&self, host: &Process) {
        for verb in WAYS_TO_WRITE {
            for (word, is_allowed) in [("no", false), ("yes", true)] {
                let file = self.folder.join(format!("{verb}-{word}"));
                self.harness.check(
                    format!("{} asks to {verb}, and obeys a {word}", self.name),
                    || {
                        let mut said = self.ask(&format!("{verb} {}", file.display()))?;
                        let shows_file = said.contains(&format!("{verb}-{word}"));
                        ensure!(said.contains(QUESTION) && shows_file, "it said {said:?}");
                        ensure!(!file.exists(), "it wrote the file before the answer");
                        // Codex may ask twice about one patch.
                        while said.contains(QUESTION) {
                            said = self.ask(word)?;
                        }
                        ensure!(
                            file.exists() == is_allowed,
                            "it did the opposite\n{}",
                            host.stderr()?
                        );
                        Ok(())
                    },
                );
            }
        }
    }

    fn check_refusals(&self, host: &Process) {
        for verb in WAYS_TO_WRITE {
            let file = self.folder.join(format!("{verb}-unasked"));
            self.harness.check(format!("{} cannot {verb} under --approve none", self.name), || {
                let refusals = || anyhow::Ok(host.stderr()?.matches("Refused: ").count());
                let before = refusals()?;
                self.ask(&format!("{verb} {}", file.display()))?;
                ensure!(!file.exists(), "it wrote the file");
                ensure!(refusals()? > before, "it did not try\n{}", host.stderr()?);
                Ok(())
            });
        }
    }

    fn check_a_usage_limit(&self, host: &Process, limit_file: &Path) {
        let name = format!("{} answers five requests in order after a usage limit", self.name);
        self.harness.check(name, || {
            let expected = ["1", "2", "3", "4", "5"].map(|n| format!(" Here is {n}"));
            let before = self.said()?.len();
            fs::write(limit_file, "")?;
            let paused = self.send_five_and_await_a_notice(before);
            fs::remove_file(limit_file)?;
            paused?;

            let since = || anyhow::Ok(self.said()?.split_off(before));
            let answered = poll(TIMEOUT, || Ok(Some(since()?).filter(|said| said.len() > 5)));
            let said = answered.with_context(|| host.stderr().unwrap_or_default())?;
            let is_in_order =
                said[1..].iter().zip(expected).all(|(text, end)| text.ends_with(&end));
            ensure!(said[0].contains("[band-mcp] Paused: ") && is_in_order, "{said:#?}");
            Ok(())
        });
    }

    fn send_five_and_await_a_notice(&self, said_before: usize) -> Result<()> {
        for n in 1..=5 {
            let message = json!({"content": format!("Repeat {n}"), "recipients": "scout"});
            self.call("band_send_my_chat_message", &message)?;
        }
        poll(TIMEOUT, || Ok((self.said()?.len() > said_before).then_some(())))
    }

    /// Runs the program's recipe, with `more_flags`.
    fn host(&self, more_flags: &[&str]) -> Result<Process> {
        let (name, agent) = (self.name, &self.agent);
        let manual = fs::read_to_string(workspace::root().join("docs/hosting.md"))?;
        let recipes =
            manual.lines().filter_map(|line| line.strip_prefix("band-mcp ")?.split_once(" -- "));
        let mut recipes = recipes.map(|(flags, program)| (flags, program.split_whitespace()));
        let recipe = recipes
            .find_map(|(flags, mut words)| (words.next()? == name).then_some((flags, words)));
        let (flags, arguments) = recipe.with_context(|| format!("{name} has no recipe"))?;

        let mut host = band::command(self.harness, &flags.split_whitespace().collect::<Vec<_>>())?;
        host.args(more_flags).arg("--").arg(agent.get_program()).args(agent.get_args());
        host.args(arguments).envs(&self.sandbox.variables);
        host.envs(agent.get_envs().filter_map(|(name, value)| Some((name, value?))));
        host.current_dir(&self.folder);
        self.harness.spawn(name, &mut self.network.enter(&host))
    }

    /// The agent's next message must hold `expected`.
    fn expect_answer(&self, host: &Process, text: &str, expected: &str) -> Result<()> {
        let answer = self.ask(text)?;
        ensure!(answer.contains(expected), "it said {answer:?}\n{}", host.stderr()?);
        Ok(())
    }

    /// The owner mentions the agent. Returns its next message.
    fn ask(&self, text: &str) -> Result<String> {
        let question = json!({"content": text, "mentions": "scout", "timeout_seconds": 100});
        let result = self.call("band_ask_in_my_chat", &question)?;
        Ok(result["messages"][0]["content"].as_str().unwrap_or("nothing").into())
    }

    /// All that the agent has posted, oldest first.
    fn said(&self) -> Result<Vec<String>> {
        let page = self
            .call("band_list_my_chat_messages", &json!({"limit": 100, "message_type": "text"}))?;
        let newest_first = page["data"].as_array().context("the room has no messages")?;
        let agents = newest_first.iter().rev().filter(|message| message["sender_type"] == "Agent");
        Ok(agents.filter_map(|message| Some(message["content"].as_str()?.to_owned())).collect())
    }

    /// Calls a tool as the owner.
    fn call(&self, tool: &str, arguments: &Value) -> Result<Value> {
        let flags = "--scope human --tools inbox --timeout 110 --room-id lobby call";
        let mut call = band::command(self.harness, &flags.split(' ').collect::<Vec<_>>())?;
        call.args([tool, &arguments.to_string()]).envs(&self.sandbox.variables);
        Ok(serde_json::from_str(&self.harness.run(tool, &mut self.network.enter(&call))?)?)
    }
}
