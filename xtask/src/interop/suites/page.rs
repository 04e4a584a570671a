//! A person uses the sandbox's page, in Chromium. The checks are in `xtask/interop/node/page`.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::interop::{browser, harness::Harness};

pub(super) fn run(harness: &Harness) -> Result<()> {
    let mut script = harness.spawn("page", &mut browser::script(harness, "checks.ts")?)?;
    let outcomes = script.finish_slow_work()?;
    ensure!(!outcomes.is_empty(), "no check ran");
    for line in outcomes.lines() {
        let outcome: Value = serde_json::from_str(line)?;
        let name = outcome["name"].as_str().context("a check has no name")?;
        let faults: Vec<String> = serde_json::from_value(outcome["faults"].clone())?;
        harness.check(name, || {
            ensure!(faults.is_empty(), faults.join("\n"));
            Ok(())
        });
    }
    Ok(())
}
