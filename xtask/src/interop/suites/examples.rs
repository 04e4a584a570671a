//! The examples run, and do what they say.

use anyhow::{Result, ensure};

use crate::{
    interop::{harness::Harness, install::Python},
    workspace,
};

pub(super) fn run(harness: &Harness) -> Result<()> {
    harness.check("crates/local-server/examples/adapter.rs", || {
        let output = harness.run("adapter", &mut harness.example("adapter")?)?;
        shows(&output, r#""notes":["Ship on Friday"]"#)?;
        shows(&output, r#""notes":["Pay on Monday"]"#)?;
        shows(&output, "[Launch] dana/scout: @dana Shipped")?;
        shows(&output, "take_note: 401 Unauthorized")
    });

    // The linters' environment holds no MCP package, as the example needs none.
    let mut adapter = harness.command(Python::install("lint")?.bin.join("python"));
    adapter.arg(workspace::root().join("examples/spawn_adapter.py"));
    harness.check("examples/spawn_adapter.py", || {
        let output = harness.run("spawn_adapter", adapter.arg(harness.band_mcp()?))?;
        shows(&output, "You said: Is anyone there?")
    });
    Ok(())
}

fn shows(output: &str, text: &str) -> Result<()> {
    ensure!(output.contains(text), "it did not print {text}\n{output}");
    Ok(())
}
