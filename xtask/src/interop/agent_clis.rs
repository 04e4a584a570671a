//! Other vendors' coding agents. Each function writes a configuration of ours into a new home folder,
//! and returns the agent's command, which runs there.

use std::{env::consts, fs, path::Path, process::Command};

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

pub(super) fn codex(harness: &Harness, node: &Node, config: &str) -> Result<Command> {
    let home = harness.folder("home")?;
    write(&home, ".codex/config.toml", config)?;
    Ok(at_home(node.bin(harness, "codex"), &home))
}

pub(super) fn gemini(harness: &Harness, node: &Node, config: &str) -> Result<Command> {
    let home = harness.folder("home")?.canonicalize()?;
    let mut config: Value = serde_json::from_str(config)?;
    config["general"] = json!({"enableAutoUpdate": false, "enableAutoUpdateNotification": false});
    config["privacy"] = json!({"usageStatisticsEnabled": false});
    config["security"] = json!({"auth": {"selectedType": "gemini-api-key"}});
    config["telemetry"] = json!({"enabled": false});
    write(&home, ".gemini/settings.json", &config.to_string())?;
    let trust = json!({home.display().to_string(): "TRUST_FOLDER"});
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
