//! The tests of the Python and Node.js packages, against the debug build of the command.

use std::process::Command;

use anyhow::Result;

use crate::{
    interop::{
        harness::Harness,
        install::{Node, Python},
    },
    node_package, workspace,
};

pub(super) fn run(harness: &Harness) -> Result<()> {
    let binary = harness.band_mcp()?;
    let check = |name: &str, command: &mut Command| {
        command.env("BAND_EMBED_BINARY", binary);
        harness.check(name, || harness.spawn(name, command)?.finish_slow_work().map(drop));
    };

    let mut pytest = harness.command(Python::install("embedding")?.bin.join("python"));
    pytest.args(["-m", "pytest", "--quiet", "-p", "no:cacheprovider"]);
    check("pytest", pytest.current_dir(workspace::root().join("packages/python")));

    let project = node_package::build()?;
    for (name, script) in [("Biome and tsc", "lint"), ("node --test", "test")] {
        check(name, harness.command("npm").args(["run", script]).current_dir(&project));
    }

    // The system's Node.js may be too old for `process.execve`, which the launcher prefers.
    let launcher_tests = project.join("test/launcher.test.js");
    let mut recent_node =
        Node::install(harness)?.script(harness, &launcher_tests.to_string_lossy());
    check("the launcher, on a recent Node.js", &mut recent_node);
    Ok(())
}
