//! A person uses the sandbox's page, in each browser. The checks are in `xtask/interop/node/page`.

use std::{collections::BTreeMap, ffi::OsStr, process::Command};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::interop::{
    agent_clis::{self, ScriptedModel},
    browser::Browser,
    harness::Harness,
    install::Node,
    namespace::Namespace,
    process::Process,
};

pub(super) fn run(harness: &Harness) -> Result<()> {
    let node = Node::install(harness)?;
    // A browser spends much of its time waiting, so both run at once.
    let mut visits = Vec::new();
    for browser in Browser::ALL {
        visits.push(Visit::start(harness, &node, browser)?);
    }
    visits.into_iter().try_for_each(|visit| visit.report(harness))
}

/// One browser's run through the checks. Its network has only loopback, since both the browser and
/// the coding agent would otherwise call their makers.
struct Visit {
    browser: Browser,
    checks: Process,
    _model: Process,
    _network: Namespace,
}

impl Visit {
    fn start(harness: &Harness, node: &Node, browser: Browser) -> Result<Self> {
        let network = Namespace::new(harness)?;
        let model_script = node.script(harness, "page/model.ts");
        let mut model = harness.spawn("model", &mut network.enter(&model_script))?;
        let url = model.read_json()?["url"].as_str().context("the model has no URL")?.to_owned();
        let agent = ScriptedModel(&url).for_claude_code(agent_clis::claude_acp(harness, node)?);

        let mut script = browser.script(harness, node, "checks.ts")?;
        script.arg(describe(&agent).to_string());
        let checks = harness.spawn(browser.name(), &mut network.enter(&script))?;
        Ok(Self { browser, checks, _model: model, _network: network })
    }

    fn report(mut self, harness: &Harness) -> Result<()> {
        let outcomes = self.checks.finish_slow_work()?;
        ensure!(!outcomes.is_empty(), "no check ran");
        for line in outcomes.lines() {
            let outcome: Value = serde_json::from_str(line)?;
            let name = outcome["name"].as_str().context("a check has no name")?;
            let faults: Vec<String> = serde_json::from_value(outcome["faults"].clone())?;
            harness.check(format!("in {}, {name}", self.browser.name()), || {
                ensure!(faults.is_empty(), faults.join("\n"));
                Ok(())
            });
        }
        Ok(())
    }
}

/// The command as `coding-agent.ts` reads it.
fn describe(command: &Command) -> Value {
    let text = |word: &OsStr| word.to_string_lossy().into_owned();
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let variables = command.get_envs().filter_map(|(name, value)| Some((text(name), text(value?))));
    json!({
        "words": words.map(text).collect::<Vec<_>>(),
        "variables": variables.collect::<BTreeMap<_, _>>(),
        "folder": command.get_current_dir(),
    })
}
