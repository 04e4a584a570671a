//! The official conformance suite. It fails on a failure that `xtask/interop/conformance` does not
//! list, and on a listed one that no longer fails.

use anyhow::Result;

use crate::interop::{
    band::Door,
    install::Node,
    lab::{Lab, asset},
};

pub(super) fn run(lab: &Lab) -> Result<()> {
    let node = Node::install(lab)?;
    let mut fixture = lab.example("conformance_fixture")?;
    let fixture = Door::start(lab, "fixture", &mut fixture)?;
    for version in ["2025-11-25", "2026-07-28"] {
        lab.check(version, || {
            let mut suite = node.bin(lab, "conformance");
            suite.args(["server", "--suite", "all", "--spec-version", version]);
            suite.args(["--url", fixture.url()]).arg("--output-dir").arg(lab.folder(version)?);
            suite.arg("--expected-failures").arg(asset(format!("conformance/{version}.yml")));
            lab.run("conformance", &mut suite).map(drop)
        });
    }
    Ok(())
}
