//! The official conformance suite. It fails on a failure that `xtask/interop/conformance` does not
//! list, and on a listed one that no longer fails.

use anyhow::Result;

use crate::interop::{
    band::FrontDoor,
    harness::{Harness, asset},
    install::Node,
};

pub(super) fn run(harness: &Harness) -> Result<()> {
    let node = Node::install(harness)?;
    let mut fixture = harness.example("conformance_fixture")?;
    let fixture = FrontDoor::start(harness, "fixture", &mut fixture)?;
    for version in ["2025-11-25", "2026-07-28"] {
        harness.check(version, || {
            let mut suite = node.bin(harness, "conformance");
            suite.args(["server", "--suite", "all", "--spec-version", version]);
            suite.args(["--url", fixture.url()]).arg("--output-dir").arg(harness.folder(version)?);
            suite.arg("--expected-failures").arg(asset(format!("conformance/{version}.yml")));
            harness.run("conformance", &mut suite).map(drop)
        });
    }
    Ok(())
}
