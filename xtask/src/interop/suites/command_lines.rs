//! Claude Code and Gemini CLI connect, from the configuration that we render. Neither calls a model.

use std::{collections::BTreeMap, env::consts, fs, path::Path, process::Command};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::interop::{
    band::{self, FrontDoor, Sandbox},
    harness::Harness,
    http::{TOKEN, free_port},
    install::Node,
};

/// Writes a client's files into a home folder, and returns the command that lists its servers.
type Prepare = fn(&Harness, &Node, &Path, &Value) -> Result<Command>;

pub(super) fn run(harness: &Harness) -> Result<()> {
    let node = Node::install(harness)?;
    let sandbox = Sandbox::start(harness)?;
    let embedded = FrontDoor::embedded(harness, &sandbox)?;
    let port = free_port()?;
    let _command =
        FrontDoor::start(harness, "command", band::serve(harness, port)?.arg("--sandbox"))?;
    let key = BTreeMap::from([("BAND_AGENT_KEY", sandbox.variables["BAND_AGENT_KEY"].as_str())]);

    let clients: [(_, _, Prepare); 2] =
        [("claude-code", "claude", claude_code), ("gemini", "gemini", gemini)];
    for (client, sdk, prepare) in clients {
        let rendered = |command: &mut Command| -> Result<Value> {
            Ok(serde_json::from_str(&harness.run("config", command.args(["config", client]))?)?)
        };
        let expect = |connected: bool, config: Value, secrets: BTreeMap<&str, &str>| {
            let home = harness.folder("home")?;
            let mut list = prepare(harness, &node, &home, &config)?;
            list.args(["mcp", "list"]).env("HOME", &home).current_dir(&home).envs(secrets);
            // Both exit with 0 whatever they find, and differ in where they report it.
            let mut list = harness.spawn(client, &mut list)?;
            let report = list.finish()? + &list.stderr()?;
            let status = report.lines().find(|line| line.contains("band:"));
            let found = status.map(|status| status.ends_with(" Connected"));
            ensure!(found == Some(connected), "it reports:\n{report}");
            Ok(())
        };
        harness.check(format!("{client} starts the command"), || {
            expect(
                true,
                rendered(band::command(harness, &[])?.envs(&sandbox.variables))?,
                key.clone(),
            )
        });
        let over_http = || rendered(band::serve(harness, port)?.arg("--sandbox"));
        harness.check(format!("{client} reaches the command over HTTP"), || {
            expect(true, over_http()?, [("BAND_MCP_TOKEN", TOKEN)].into())
        });
        harness.check(format!("{client} is refused with another token"), || {
            expect(false, over_http()?, [("BAND_MCP_TOKEN", "another-token")].into())
        });
        harness.check(format!("{client} reaches an embedded room"), || {
            expect(true, embedded.ready[sdk].clone(), [].into())
        });
    }
    Ok(())
}

fn claude_code(harness: &Harness, node: &Node, home: &Path, config: &Value) -> Result<Command> {
    let project = home.canonicalize()?.display().to_string();
    write(&home.join(".mcp.json"), config)?;
    write(
        &home.join(".claude.json"),
        &json!({"projects": {project: {"hasTrustDialogAccepted": true}}}),
    )?;
    write(&home.join(".claude/settings.json"), &json!({"enabledMcpjsonServers": ["band"]}))?;

    // Its install script, which is not run, would only link to this file.
    let (system, processor) = (
        consts::OS.replace("macos", "darwin"),
        consts::ARCH.replace("x86_", "x").replace("aarch", "arm"),
    );
    let program = format!("node_modules/@anthropic-ai/claude-code-{system}-{processor}/claude");
    let mut claude = harness.command(node.project.join(program));
    claude.env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1").env("DISABLE_AUTOUPDATER", "1");
    Ok(claude)
}

fn gemini(harness: &Harness, node: &Node, home: &Path, config: &Value) -> Result<Command> {
    let mut config = config.clone();
    config["general"] = json!({"enableAutoUpdate": false, "enableAutoUpdateNotification": false});
    config["privacy"] = json!({"usageStatisticsEnabled": false});
    config["telemetry"] = json!({"enabled": false});
    write(&home.join(".gemini/settings.json"), &config)?;
    let project = home.canonicalize()?.display().to_string();
    write(&home.join(".gemini/trustedFolders.json"), &json!({project: "TRUST_FOLDER"}))?;

    let mut gemini = node.bin(harness, "gemini");
    // Else it runs as a child of itself, which would outlive a time-out.
    gemini.env("GEMINI_CLI_NO_RELAUNCH", "true");
    Ok(gemini)
}

fn write(file: &Path, content: &Value) -> Result<()> {
    file.parent().map_or(Ok(()), fs::create_dir_all)?;
    Ok(fs::write(file, content.to_string())?)
}
