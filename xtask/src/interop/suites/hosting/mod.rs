//! The recipes of `docs/hosting.md`, as they stand there: coding agents with a scripted model, and a script.

mod colleague;
mod lobby;
mod safeguards;

use std::fs;

use anyhow::{Context, Result};

use self::lobby::Lobby;
use crate::{
    interop::{
        agent_clis::{self, ScriptedModel},
        harness::Harness,
        install::Node,
        namespace::Namespace,
    },
    workspace,
};

/// The agents that say that they support steering.
const STEERED: [&str; 2] = ["claude-agent-acp", "codex-acp"];

pub(super) fn run(harness: &Harness) -> Result<()> {
    let (node, network) = (Node::install(harness)?, Namespace::new(harness)?);
    let limit_file = harness.folder("provider")?.join("usage-limit");
    let mut script = node.script(harness, "hosted-model.ts");
    let mut model = harness.spawn("model", &mut network.enter(script.arg(&limit_file)))?;
    let url = model.read_json()?["url"].as_str().context("the model has no URL")?.to_owned();
    let model = ScriptedModel(&url);

    let role = harness.folder("role")?.join("role.md");
    fs::write(&role, colleague::ROLE)?;

    let acp_agents = [
        ("claude-agent-acp", model.for_claude_code(agent_clis::claude_acp(harness, &node)?)),
        ("codex-acp", agent_clis::codex_acp(harness, &node, &model.codex_config())?),
        ("opencode", model.for_opencode(agent_clis::opencode(harness, &node, "{}")?)),
        ("gemini", model.for_gemini(agent_clis::gemini(harness, &node, "{}")?)),
    ];
    for (name, agent) in acp_agents {
        let lobby = Lobby::new(harness, &network, name, agent)?;
        let mut host = lobby.host(&["--instructions", &role.to_string_lossy()])?;
        lobby.check_a_tool(&host);
        lobby.check_approvals(&host);
        lobby.check_the_role(&host);
        lobby.check_files(&host);
        if STEERED.contains(&name) {
            lobby.check_a_correction(&host);
        }
        lobby.check_a_usage_limit(&host, &limit_file);
        lobby.expect_answer(&host, "Remember brabuhr", "My call gave")?;
        host.signal("TERM")?;
        host.finish()?;

        let host = lobby.host(&["--approve", "none"])?;
        harness.check(format!("{name} remembers a fact after a restart of the host"), || {
            lobby.expect_answer(&host, "Recall it", "The word is rhubarb")
        });
        lobby.check_refusals(&host);
        lobby.check_another_model(&host);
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
