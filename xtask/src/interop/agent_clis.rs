//! Other vendors' coding agents. Each function writes a configuration of ours into a new home folder,
//! and returns the agent's command, which runs there.

use std::{
    env::{self, consts},
    ffi::OsString,
    fs,
    path::Path,
    process::Command,
};

use anyhow::Result;
use serde_json::{Value, json};

use super::{harness::Harness, install::Node};

pub(super) fn claude_code(harness: &Harness, node: &Node, config: &str) -> Result<Command> {
    let home = harness.folder("home")?.canonicalize()?;
    write(&home, ".mcp.json", config)?;
    let trust = json!({"projects": {home.display().to_string(): {"hasTrustDialogAccepted": true}}});
    write(&home, ".claude.json", &trust.to_string())?;
    write(&home, ".claude/settings.json", r#"{"enabledMcpjsonServers": ["band"]}"#)?;

    // Its install script, which is not run, would only link to this file.
    let program = format!("node_modules/@anthropic-ai/claude-code-{}/claude", platform());
    let mut claude = harness.command(node.project.join(program));
    claude.env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1").env("DISABLE_AUTOUPDATER", "1");
    Ok(at_home(claude, &home))
}

/// Claude Code behind its adapter for ACP.
pub(super) fn claude_acp(harness: &Harness, node: &Node) -> Result<Command> {
    let mut claude = node.bin(harness, "claude-agent-acp");
    claude.env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1").env("DISABLE_AUTOUPDATER", "1");
    Ok(at_home(claude, &harness.folder("home")?))
}

pub(super) fn codex(harness: &Harness, node: &Node, config: &str) -> Result<Command> {
    let home = harness.folder("home")?;
    write(&home, ".codex/config.toml", config)?;
    Ok(at_home(node.bin(harness, "codex"), &home))
}

/// Codex behind its adapter for ACP.
pub(super) fn codex_acp(harness: &Harness, node: &Node, config: &str) -> Result<Command> {
    let home = harness.folder("home")?;
    write(&home, ".codex/config.toml", config)?;
    Ok(at_home(node.bin(harness, "codex-acp"), &home))
}

pub(super) fn gemini(harness: &Harness, node: &Node, config: &str) -> Result<Command> {
    let home = harness.folder("home")?.canonicalize()?;
    let mut config: Value = serde_json::from_str(config)?;
    config["general"] = json!({"enableAutoUpdate": false, "enableAutoUpdateNotification": false});
    config["privacy"] = json!({"usageStatisticsEnabled": false});
    config["security"] = json!({"auth": {"selectedType": "gemini-api-key"}});
    config["telemetry"] = json!({"enabled": false});
    write(&home, ".gemini/settings.json", &config.to_string())?;
    let scratch = home.parent().unwrap_or(&home);
    let trust = json!({scratch.display().to_string(): "TRUST_FOLDER"});
    write(&home, ".gemini/trustedFolders.json", &trust.to_string())?;

    let mut gemini = node.bin(harness, "gemini");
    // Else it runs as a child of itself, which would outlive a time-out.
    gemini.env("GEMINI_CLI_NO_RELAUNCH", "true");
    Ok(at_home(gemini, &home))
}

pub(super) fn opencode(harness: &Harness, node: &Node, config: &str) -> Result<Command> {
    let home = harness.folder("home")?;
    write(&home, "opencode.json", config)?;
    let program = format!("node_modules/opencode-{}/bin/opencode", platform());
    let mut opencode = harness.command(node.project.join(program));
    for feature in ["AUTOUPDATE", "DEFAULT_PLUGINS", "MODELS_FETCH"] {
        opencode.env(format!("OPENCODE_DISABLE_{feature}"), "1");
    }
    Ok(at_home(opencode, &home))
}

/// The URL of a model that one of our scripts plays. Each method points an agent at it.
pub(super) struct ScriptedModel<'a>(pub(super) &'a str);

impl ScriptedModel<'_> {
    const KEY: &'static str = "a-key-for-no-provider";

    pub(super) fn for_claude_code(&self, mut claude: Command) -> Command {
        claude.env("ANTHROPIC_BASE_URL", self.0).env("ANTHROPIC_API_KEY", Self::KEY);
        // Else the model would first have to search for each tool.
        claude.env("ENABLE_TOOL_SEARCH", "false");
        claude
    }

    /// Lines for the start of its `config.toml`.
    pub(super) fn codex_config(&self) -> String {
        let provider = format!(r#"{{name="scripted",base_url="{}/v1"}}"#, self.0);
        format!("model_provider=\"scripted\"\nmodel_providers.scripted={provider}\n")
    }

    pub(super) fn for_gemini(&self, mut gemini: Command) -> Command {
        gemini.env("GOOGLE_GEMINI_BASE_URL", self.0).env("GEMINI_API_KEY", Self::KEY);
        gemini.env("GEMINI_MODEL", "gemini-2.5-pro");
        gemini
    }

    pub(super) fn for_opencode(&self, mut opencode: Command) -> Command {
        let options = json!({"baseURL": format!("{}/v1", self.0), "apiKey": Self::KEY});
        let provider = json!({"npm": "@ai-sdk/anthropic", "options": options, "models": {"model": {}, "other": {}}});
        let config = json!({"provider": {"scripted": provider}, "model": "scripted/model"});
        opencode.env("OPENCODE_CONFIG_CONTENT", config.to_string());
        opencode
    }
}

/// A `PATH` on which `band-mcp` and each agent have the names that the manual uses. The agents talk to `model`.
pub(super) fn search_path(
    harness: &Harness,
    node: &Node,
    model: &ScriptedModel,
) -> Result<OsString> {
    let folder = harness.folder("bin")?;
    for (name, command) in [
        ("claude", model.for_claude_code(claude_code(harness, node, r#"{"mcpServers": {}}"#)?)),
        ("claude-agent-acp", model.for_claude_code(claude_acp(harness, node)?)),
        ("codex-acp", codex_acp(harness, node, &model.codex_config())?),
        ("opencode", model.for_opencode(opencode(harness, node, "{}")?)),
        ("gemini", model.for_gemini(gemini(harness, node, "{}")?)),
    ] {
        write(&folder, name, &launcher(&command)?)?;
        harness.run("chmod", harness.command("chmod").arg("+x").arg(folder.join(name)))?;
    }
    let ours = harness.band_mcp()?.with_file_name("");
    let usual = env::var_os("PATH").unwrap_or_default();
    let folders =
        [folder, ours].into_iter().chain(node.search_path()).chain(env::split_paths(&usual));
    Ok(env::join_paths(folders)?)
}

/// A shell script that runs `command` in the caller's folder.
fn launcher(command: &Command) -> Result<String> {
    let variables = command
        .get_envs()
        .map(|(name, value)| format!("{}={}", name.display(), value.unwrap_or_default().display()));
    let program = [command.get_program()].into_iter().chain(command.get_args());
    let words: Vec<_> = variables.chain(program.map(|word| word.display().to_string())).collect();
    let words = shlex::try_join(words.iter().map(String::as_str))?;
    Ok(format!("#!/bin/sh\nexec env {words} \"$@\"\n"))
}

/// As npm's packages name it.
fn platform() -> String {
    let processor = consts::ARCH.replace("x86_", "x").replace("aarch", "arm");
    format!("{}-{processor}", consts::OS.replace("macos", "darwin"))
}

fn at_home(mut command: Command, home: &Path) -> Command {
    command.env("HOME", home).current_dir(home);
    command
}

fn write(home: &Path, file: &str, content: &str) -> Result<()> {
    let file = home.join(file);
    file.parent().map_or(Ok(()), fs::create_dir_all)?;
    Ok(fs::write(file, content)?)
}
