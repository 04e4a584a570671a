//! Claude Code and Gemini CLI connect, from the configuration that we render. Neither calls a model.

use std::{collections::BTreeMap, process::Command};

use anyhow::{Result, ensure};

use crate::interop::{
    agent_clis::{claude_code, gemini},
    band::{self, FrontDoor, Sandbox},
    harness::Harness,
    http::{TOKEN, free_port},
    install::Node,
};

type Prepare = fn(&Harness, &Node, &str) -> Result<Command>;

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
        let rendered =
            |command: &mut Command| harness.run("config", command.args(["config", client]));
        let expect = |connected: bool, config: String, secrets: BTreeMap<&str, &str>| {
            let mut list = prepare(harness, &node, &config)?;
            list.args(["mcp", "list"]).envs(secrets);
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
            expect(true, embedded.ready[sdk].to_string(), [].into())
        });
    }
    Ok(())
}
